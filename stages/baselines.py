"""Score one method of `sigdoa.estimate`."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat
from torch import Tensor

from sigdoa.api import estimate
from sigdoa.estimators.inputs import pose
from sigdoa.estimators.result import Estimate
from sigdoa.estimators.spectral import SPECTRA
from sigdoa.hardware import best_device
from sigdoa.model.array import Array, angle_grid, to_omega
from sigdoa.model.band import Band
from sigdoa.readouts import SOURCES
from sigdoa.settings import Settings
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

    def estimate(self, covariance: Tensor, snapshots: int, array: Array) -> Estimate:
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


def strongest_pair(result: Estimate) -> NDArray[np.float64]:
    angles, levels = (
        np.pad(values, ((0, 0), (0, SOURCES)), constant_values=np.nan)
        for values in (result.angles, result.snr_db)
    )
    return np.take_along_axis(angles, np.argsort(-levels)[:, :SOURCES], axis=-1)


def main(name: str, folder: str, estimates: str) -> None:
    experiment, baseline = Experiment.read(), read_baseline(name)
    array = experiment.array

    def method(covariance: Tensor, snapshots: int) -> dict[str, NDArray[Any]]:
        result = baseline.estimate(covariance.to(best_device()), snapshots, array)
        if baseline.counting:
            return {"own": strongest_pair(result), COUNT: result.count}
        return {"own": result.angles}

    experiment.run(name, method, "own", Path(folder), Path(estimates))
    describe(Path(folder), family=baseline.family)
    if baseline.grid_step:
        grid = angle_grid(array.fov, baseline.grid_step, closed=False)
        problem, _ = pose(experiment.spectrum_covariance(), array.snapshots, Band.of(array.spacing))
        heights = SPECTRA[baseline.method].values(problem, SOURCES, to_omega(grid, array.spacing))
        write_spectrum(Path(folder), grid, heights[0])


if __name__ == "__main__":
    params.run(main)
