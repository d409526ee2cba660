"""Score one method of `sigdoa.estimate`, a saved model, or the control."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from sigdoa.api import method_for
from sigdoa.estimators.estimator import Estimator
from sigdoa.estimators.inputs import normalised
from sigdoa.estimators.methods import CLASSICAL, METHODS, Method
from sigdoa.estimators.problem import Request
from sigdoa.estimators.spectral import SPECTRA
from sigdoa.evaluation.trials import Trials
from sigdoa.model.coarray import capacity, coarray
from sigdoa.model.concentrated import ConcentratedLikelihood
from sigdoa.model.conditions import array_manifold
from sigdoa.model.covariance import sample_covariance
from sigdoa.model.manifold import Manifold
from sigdoa.support.batches import Batch, Rows, by_count, pick
from sigdoa.support.errors import InputError
from sigdoa.support.grid import angle_grid
from sigdoa.support.linalg import diagonal
from sigdoa.support.settings import Array
from sigdoa.support.user_code import names_a_function
from stages.shared import params
from stages.shared.scoring import COUNT, Scored, Scoring, describe

_SPLIT = 0.5  # degrees between the control's estimates


class Baseline(Scored):
    method: str
    forward_backward: bool = False
    subarray_share: float | None = Field(None, gt=0, le=1)  # of the sensors, for smoothing
    grid_step: PositiveFloat | None = None  # degrees
    equal_power: bool = False
    counting: bool = False  # the method is not told the number of sources
    count_rule: Literal["mdl", "aic"] = "mdl"

    def files(self) -> list[str]:
        return [self.method.rpartition(":")[0]] if names_a_function(self.method) else []

    @cached_property
    def _method(self) -> Method:
        return METHODS["bartlett"] if self.method == "split_beam" else method_for(self.method)

    def __call__(self, covariance: Batch, trials: Trials) -> dict[str, Batch]:
        manifold, snapshots, sources = trials.manifold, trials.snapshots, trials.scene.sources
        if self.method == "split_beam":
            peak = Estimator(self._method, Request(1))(manifold, covariance, snapshots).angles
            return {"own": peak + _SPLIT * (np.arange(sources) - (sources - 1) / 2)}
        share = self.subarray_share
        request = Request(
            None if self.counting else sources,
            subarray=max(sources + 1, round(share * manifold.sensors)) if share else None,
            **self.model_dump(
                exclude={"method", "counting", "subarray_share", *Scored.model_fields}
            ),
        )
        result = Estimator(self._method, request)(manifold, covariance, snapshots)
        if self.counting:
            angles = strongest(manifold, result.angles, covariance, sources)
            return {"own": angles, COUNT: result.count}
        return {"own": result.angles}

    def suited(self, scoring: Scoring) -> Scoring:
        """Without the scenes that have more sources than the method can find on this array."""
        manifold = array_manifold(scoring.array)
        on_line, by_eigenvectors = coarray(manifold).run - 1, manifold.sensors - 1
        limits = {"ml": by_eigenvectors, "music": max(by_eigenvectors, on_line)}
        most = limits.get(self.method, capacity(manifold))
        if self._method.needs_uniform_line or self.forward_backward or self.subarray_share:
            most = min(most, on_line)
        if self.subarray_share:
            most = min(most, by_eigenvectors)
        return scoring.only(lambda scene: scene.sources <= most)

    def facts(self) -> dict[str, Any]:
        family = "control" if self.method == "split_beam" else self._method.family
        return {"family": "counting" if self.counting and family != "custom" else family}

    @property
    def input(self) -> str:
        return "covariances"


class Saved(Scored):
    """A model in a file."""

    method: str
    code: str | list[str] | None = None
    readout: str | None = None
    counting: bool = False

    def files(self) -> list[str]:
        return [self.method, *([self.code] if isinstance(self.code, str) else self.code or [])]

    @cached_property
    def _model(self) -> Any:
        from sigdoa.learning.prediction import model_in, require_array  # PyTorch is slow to import

        path, *code = map(Path, self.files())
        model = model_in(path, code)
        require_array(model, array_manifold(params.section(Array, "array")))
        return model

    def __call__(self, data: Batch, trials: Trials) -> dict[str, Batch]:
        from sigdoa.learning.prediction import predict

        sources = trials.scene.sources
        told = None if self.counting else sources
        angles = np.sort(predict(self._model, data, told, self.readout))
        if not self.counting:
            return {"own": angles}
        covariance = sample_covariance(data) if self.input == "snapshots" else data
        count = np.isfinite(angles).sum(-1)
        return {"own": strongest(trials.manifold, angles, covariance, sources), COUNT: count}

    def suited(self, scoring: Scoring) -> Scoring:
        return scoring.only(lambda scene: scene.sources in self._model.task.counts)

    def facts(self) -> dict[str, Any]:
        return {"family": "saved", "sources": self._model.task.counts}

    @property
    def input(self) -> str:
        return self._model.network.input


def read_baseline(name: str) -> Baseline | Saved:
    key, names = f"baselines.{name}", ["auto", "split_beam", *CLASSICAL]
    entry = params.parse(dict[str, Any], params.load()["baselines"][name], key)
    if (
        not isinstance(method := entry.get("method"), str)
        or method in names
        or names_a_function(method)
    ):
        return params.parse(Baseline, entry, key)
    if not Path(method).suffix and not Path(method).is_file():
        raise InputError(
            f"{key}.method: must be one of {', '.join(names)}, FILE.py:FUNCTION or a model's file"
        )
    return params.parse(Saved, entry, key)


def strongest(manifold: Manifold, found: Batch, covariance: Batch, sources: int) -> Batch:
    """[B, K] angles, by the powers that best explain the covariance from all the directions."""

    def of_count(rows: Rows, count: int) -> list[Batch]:
        angles = np.pad(found[rows, :count], [(0, 0), (0, sources)], constant_values=np.nan)
        if count <= sources:
            return [angles[:, :sources]]
        directions = manifold.space.from_degrees(found[rows, :count])
        fit = ConcentratedLikelihood.at(manifold, covariance[rows], directions)
        return [pick(angles, np.argsort(-diagonal(fit.source_covariance()))[:, :sources])]

    return by_count(np.isfinite(found).sum(-1), of_count)[0]


def main(name: str, scenes: str, inputs: str, folder: str, estimates: str) -> None:
    baseline = read_baseline(name)
    scoring = baseline.suited(Scoring.load(scenes, inputs))
    scoring.run(name, baseline, "own", Path(folder), Path(estimates), baseline.input)
    describe(Path(folder), **baseline.facts(), scenes=len(scoring.scenes))
    if isinstance(baseline, Baseline) and baseline.grid_step and scoring.scenes:
        from stages.shared.spectra import (
            write_spectra,  # SciPy's import takes as long as a quick method
        )

        trials = scoring.all_trials()[0]
        manifold, spectrum = trials.manifold, SPECTRA[baseline.method]
        grid = angle_grid(trials.array.fov, baseline.grid_step, closed=False)

        def spectra(covariance: Batch) -> Batch:
            problem, _ = normalised(manifold, trials.snapshots, covariance)
            return spectrum.values(problem, trials.scene.sources, manifold.space.from_degrees(grid))

        write_spectra(Path(folder), trials, grid, spectra)


if __name__ == "__main__":
    params.run(main)
