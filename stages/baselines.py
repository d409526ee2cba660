"""Score one method of `sigdoa.estimate`."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat

from sigdoa.api import estimate
from sigdoa.batches import Batch, Rows, by_count, pick
from sigdoa.estimators.inputs import normalised
from sigdoa.estimators.result import Estimate
from sigdoa.estimators.spectral import SPECTRA
from sigdoa.evaluation.scenes import SOURCES
from sigdoa.grid import angle_grid
from sigdoa.model.concentrated import ConcentratedLikelihood
from sigdoa.model.geometry import Line
from sigdoa.model.linalg import diagonal
from sigdoa.settings import Array, Settings
from stages import params
from stages.experiment import COUNT, Experiment, describe, write_spectrum


class Baseline(Settings):
    method: str
    forward_backward: bool = False
    subarray_share: float | None = Field(None, gt=0, le=1)  # of the sensors, for smoothing
    grid_step: PositiveFloat | None = None  # degrees
    equal_power: bool = False
    counting: bool = False  # the method is not told the number of sources
    count_rule: Literal["mdl", "aic"] = "mdl"

    def estimate(self, covariance: Batch, snapshots: int, array: Array) -> Estimate:
        share = self.subarray_share
        return estimate(
            covariance,
            snapshots,
            array.spacing,
            None if self.counting else SOURCES,
            fov=array.fov,
            subarray=max(SOURCES + 1, round(share * array.sensors)) if share else None,
            **self.model_dump(exclude={"counting", "subarray_share"}),
        )

    @property
    def family(self) -> str:
        return "counting" if self.counting else "auto" if self.method == "auto" else "classical"


def read_baseline(name: str) -> Baseline:
    return params.parse(Baseline, params.load()["baselines"][name], f"baselines.{name}")


def strongest_pair(result: Estimate, covariance: Batch) -> Batch:
    """[B, 2] angles, by the powers that best explain the covariance from all the directions."""

    def of_count(rows: Rows, count: int) -> list[Batch]:
        angles = np.pad(result.angles[rows, :count], [(0, 0), (0, SOURCES)], constant_values=np.nan)
        if count <= SOURCES:
            return [angles[:, :SOURCES]]
        directions = result.directions[rows, :count]
        fit = ConcentratedLikelihood.at(result.geometry, covariance[rows], directions)
        return [pick(angles, np.argsort(-diagonal(fit.source_covariance()))[:, :SOURCES])]

    return by_count(result.count, of_count)[0]


def main(name: str, scenes: str, folder: str, estimates: str) -> None:
    experiment, baseline = Experiment.load(scenes), read_baseline(name)
    array = experiment.array

    def method(covariance: Batch, snapshots: int) -> dict[str, Batch]:
        result = baseline.estimate(covariance, snapshots, array)
        if baseline.counting:
            return {"own": strongest_pair(result, covariance), COUNT: result.count}
        return {"own": result.angles}

    experiment.run(name, method, "own", Path(folder), Path(estimates))
    describe(Path(folder), family=baseline.family)
    if baseline.grid_step:
        grid = angle_grid(array.fov, baseline.grid_step, closed=False)
        line = Line.uniform(array.sensors, array.spacing)
        problem, _ = normalised(line, array.snapshots, experiment.spectrum_covariance())
        heights = SPECTRA[baseline.method].values(problem, SOURCES, line.directions(grid))
        write_spectrum(Path(folder), grid, heights[0])


if __name__ == "__main__":
    params.run(main)
