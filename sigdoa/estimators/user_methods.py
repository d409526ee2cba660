"""A user's function as a method. docs/extending.md gives its signature."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sigdoa.estimators.counting import information_criterion
from sigdoa.estimators.problem import Problem, Request
from sigdoa.model.covariance import noise_power
from sigdoa.model.directions import Line, Spatial
from sigdoa.model.manifold import Manifold
from sigdoa.support.batches import Batch, by_count
from sigdoa.support.errors import InputError
from sigdoa.support.user_code import asked_for


@dataclass(frozen=True)
class UserMethod:
    function: Callable[..., Any]
    name: str

    def __call__(self, problem: Problem, request: Request) -> Batch:
        """Directions [B, K, C]. One that must be told the count gets the eigenvalues'."""
        manifold, space, sources = problem.manifold, problem.space, request.sources
        parameter = inspect.signature(self.function).parameters.get("sources")
        must_be_told = parameter is not None and parameter.default is parameter.empty

        def directions(part: Problem, count: int) -> Batch:
            told = count if must_be_told else sources
            if told == 0:
                return part.no_directions()
            noise = noise_power(part.values, count)[:, np.newaxis, np.newaxis]
            angles, _ = self.angles(part.covariance / noise, manifold, part.snapshots, told)
            if space.dimensions > 1:
                return space.from_degrees(angles[..., 0], angles[..., 1])
            return space.from_degrees(angles)

        if sources is not None:
            return directions(problem, sources)
        counts = information_criterion(problem.values, problem.snapshots, request.count_rule)
        return by_count(counts, lambda rows, count: [directions(problem.select(rows), count)])[0]

    def angles(
        self, data: Batch, manifold: Manifold, snapshots: int, sources: int | None
    ) -> tuple[Batch, Batch | None]:
        """Degrees with NaN for those not found, and the function's own counts if it gives any."""
        space, told = manifold.space, {} if sources is None else {"sources": sources}
        asked = asked_for(self.function, positions=getattr(manifold, "given", None), **told)
        if isinstance(space, Line):
            whole = np.rad2deg(np.arcsin(space.limits))
        else:
            assert isinstance(space, Spatial)
            whole = space.sector[0] + space.sector[1] * np.array([-1, 1])
        fov = space.fov or tuple(map(float, whole))
        found = self.function(data, snapshots, manifold.spacing, fov, **asked)
        counts = isinstance(found, tuple) and len(found) == 2
        angles = self._numbers(found[0] if counts else found)
        count = self._counts(found[1], len(data)) if counts else None
        pair = (2,) * (space.dimensions > 1)
        width = angles.shape[1:2] if counts or sources is None else (sources,)
        if angles.ndim < 2 or angles.shape != (len(data), *width, *pair):
            shape = ", ".join(map(str, ["trials", "any" if counts else sources or "any", *pair]))
            hint = "; give the elevation if it returns only azimuths" * bool(pair)
            raise InputError(
                f"{self.name}: must return [{shape}] angles, not {list(angles.shape)}{hint}"
            )
        angles[~np.isfinite(angles)] = np.nan
        if isinstance(space, Line) and (np.abs(angles) > 90).any():
            raise InputError(f"{self.name}: on a line, its angles must lie within -90 to 90")
        if count is None:
            return angles, None
        angles[np.arange(angles.shape[1]) >= count[:, np.newaxis]] = np.nan
        return first_angles(angles, count.max() if sources is None else sources), count

    def _numbers(self, values: Any) -> Batch:
        try:
            return np.array(values, float)
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.name}: must return an array of real numbers") from error

    def _counts(self, values: Any, trials: int) -> Batch:
        count = self._numbers(values)
        if count.shape != (trials,) or not ((count >= 0) & (count % 1 == 0)).all():
            raise InputError(f"{self.name}: its counts must be [trials] whole numbers from 0")
        return count.astype(int)


def first_angles(angles: Batch, count: int) -> Batch:
    """[B, any, ...] -> [B, count, ...], with NaN where there are too few."""
    missing = np.full((len(angles), count, *angles.shape[2:]), np.nan)
    return np.concatenate([angles, missing], axis=1)[:, :count]
