"""Score one method of `sigdoa.estimate`, or the control."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat

from sigdoa.api import estimate_on
from sigdoa.batches import Batch, Rows, by_count, pick
from sigdoa.estimators.inputs import normalised
from sigdoa.estimators.methods import NEED_UNIFORM_LINE
from sigdoa.estimators.result import Estimate
from sigdoa.estimators.spectral import SPECTRA
from sigdoa.evaluation.trials import Trials
from sigdoa.grid import angle_grid
from sigdoa.model.coarray import coarray
from sigdoa.model.concentrated import ConcentratedLikelihood
from sigdoa.model.linalg import diagonal
from stages import params
from stages.experiment import COUNT, Experiment, Scored, describe

_SPLIT = 0.5  # degrees between the control's estimates


class Baseline(Scored):
    method: str
    code: str | list[str] | None = None  # for a model's file
    forward_backward: bool = False
    subarray_share: float | None = Field(None, gt=0, le=1)  # of the sensors, for smoothing
    grid_step: PositiveFloat | None = None  # degrees
    equal_power: bool = False
    counting: bool = False  # the method is not told the number of sources
    count_rule: Literal["mdl", "aic"] = "mdl"

    def __call__(self, covariance: Batch, trials: Trials) -> dict[str, Batch]:
        geometry, snapshots, sources = trials.geometry, trials.snapshots, trials.scene.sources
        if self.method == "split_beam":
            peak = estimate_on(geometry, covariance, snapshots, 1, "bartlett").angles
            return {"own": peak + _SPLIT * (np.arange(sources) - (sources - 1) / 2)}
        share = self.subarray_share
        result = estimate_on(
            geometry,
            covariance,
            snapshots,
            None if self.counting else sources,
            subarray=max(sources + 1, round(share * geometry.sensors)) if share else None,
            **self.model_dump(exclude={"counting", "subarray_share", *Scored.model_fields}),
        )
        if self.counting:
            return {"own": strongest(result, covariance, sources), COUNT: result.count}
        return {"own": result.angles}

    def suited(self, experiment: Experiment) -> Experiment:
        """Without the scenes for which the array lacks the uniform line that the method needs."""
        if not (self.method in NEED_UNIFORM_LINE or self.forward_backward or self.subarray_share):
            return experiment
        run = coarray(experiment.all_trials()[0].geometry).run
        scenes = [scene for scene in experiment.scenes if scene.sources < run]
        return experiment.model_copy(update={"scenes": scenes})

    @property
    def family(self) -> str:
        special = {"auto": "auto", "split_beam": "control"}
        return "counting" if self.counting else special.get(self.method, "classical")


def read_baseline(name: str) -> Baseline:
    return params.parse(Baseline, params.load()["baselines"][name], f"baselines.{name}")


def strongest(result: Estimate, covariance: Batch, sources: int) -> Batch:
    """[B, K] angles, by the powers that best explain the covariance from all the directions."""

    def of_count(rows: Rows, count: int) -> list[Batch]:
        angles = np.pad(result.angles[rows, :count], [(0, 0), (0, sources)], constant_values=np.nan)
        if count <= sources:
            return [angles[:, :sources]]
        directions = result.directions[rows, :count]
        fit = ConcentratedLikelihood.at(result.geometry, covariance[rows], directions)
        return [pick(angles, np.argsort(-diagonal(fit.source_covariance()))[:, :sources])]

    return by_count(result.count, of_count)[0]


def main(name: str, scenes: str, inputs: str, folder: str, estimates: str) -> None:
    baseline = read_baseline(name)
    experiment = baseline.suited(Experiment.load(scenes, inputs))
    experiment.run(name, baseline, "own", Path(folder), Path(estimates))
    describe(Path(folder), family=baseline.family, scenes=len(experiment.scenes))
    if baseline.grid_step and experiment.scenes:
        from stages.spectra import write_spectra  # SciPy's import takes as long as a quick method

        trials = experiment.all_trials()[0]
        geometry, spectrum = trials.geometry, SPECTRA[baseline.method]
        grid = angle_grid(trials.array.fov, baseline.grid_step, closed=False)

        def spectra(covariance: Batch) -> Batch:
            problem, _ = normalised(geometry, trials.snapshots, covariance)
            return spectrum.values(problem, trials.scene.sources, geometry.directions(grid))

        write_spectra(Path(folder), trials, grid, spectra)


if __name__ == "__main__":
    params.run(main)
