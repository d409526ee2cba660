"""The one estimator behind `estimate`, `locate` and the pipeline: a method and what it is asked."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sigdoa.estimators.artefacts import without_artefacts
from sigdoa.estimators.levels import at_one_level
from sigdoa.estimators.methods import METHODS, Method
from sigdoa.estimators.problem import Problem, Request, Sources
from sigdoa.estimators.result import Estimate
from sigdoa.estimators.running import run
from sigdoa.frontend.observation import Narrowband, Observation, Wideband
from sigdoa.model.coarray import capacity
from sigdoa.model.manifold import Manifold
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError

_OPTIONS = ("equal_power", "forward_backward", "subarray", "grid_step")


@dataclass(frozen=True)
class Estimator:
    method: Method
    request: Request

    def __post_init__(self) -> None:
        for option in _OPTIONS:
            if getattr(self.request, option) and option not in self.method.options:
                names = ", ".join(name for name, own in METHODS.items() if option in own.options)
                raise InputError(f"{option} applies to these methods only: {names}")

    def __call__(self, manifold: Manifold, covariance: Batch, snapshots: int) -> Estimate:
        """Of covariances [..., M, M]."""
        request, find = self.request, self.method.narrowband
        if find is None:
            raise InputError("that method is for real samples, and takes no --frequency")
        if (request.subarray or 0) > manifold.sensors:
            raise InputError(
                f"subarray must be from 2 to {manifold.sensors}, not {request.subarray}"
            )
        most = request.subarray - 1 if request.subarray else capacity(manifold)
        if (request.sources or 0) > most:
            raise InputError(
                f"these {request.subarray or manifold.sensors} sensors separate at most {most} "
                f"sources, not {request.sources}"
            )
        if not covariance.size:
            return Estimate.nothing(manifold, False, covariance.shape[:-2], request.sources or 0)

        def finder(problem: Problem) -> Batch | Sources:
            return find(problem if self.method.models_gains else at_one_level(problem)[0], request)

        return run(finder, manifold, snapshots, covariance, self.method.thread_safe)

    def each(self, observations: Sequence[Observation]) -> list[Estimate]:
        """Those that are alike are estimated in one batch, which is many times faster."""
        found: dict[int, Estimate] = {}
        alike: dict[tuple[Manifold, int], dict[int, Narrowband]] = defaultdict(dict)
        for number, observation in enumerate(observations):
            if isinstance(observation, Narrowband):
                alike[observation.manifold, observation.snapshots][number] = observation
            elif isinstance(observation, Wideband):
                found[number] = self._wideband(observation)
        counting = self.request.sources is None
        for (manifold, snapshots), group in alike.items():
            batch = self(manifold, np.array([own.covariance for own in group.values()]), snapshots)
            for (number, own), row in zip(group.items(), batch.rows(), strict=True):
                found[number] = without_artefacts(row, own) if counting else row
        return [found[n].widened(own.wavelength_error) for n, own in enumerate(observations)]

    def _wideband(self, observation: Wideband) -> Estimate:
        if self.method.wideband is None or self.request.equal_power:
            names = ", ".join(name for name, own in METHODS.items() if own.wideband)
            raise InputError(
                f"without --frequency, the methods are {names}, and there is no --equal-power"
            )
        return self.method.wideband(observation, self.request.sources)
