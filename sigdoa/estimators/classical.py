"""What the classical methods share: averaging, counting by eigenvalues, and a fixed grid."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sigdoa.estimators.auto.estimator import auto
from sigdoa.estimators.counting import information_criterion
from sigdoa.estimators.curvature import curvature_of, leave_subspace
from sigdoa.estimators.problem import Problem, Request
from sigdoa.estimators.spectral import SPECTRA
from sigdoa.estimators.subspace import averaged, on_uniform_line
from sigdoa.model.coarray import uniform_run
from sigdoa.model.near_field import near_field
from sigdoa.support.batches import Batch, by_count
from sigdoa.support.errors import InputError
from sigdoa.support.grid import angle_grid
from sigdoa.support.peaks import highest_peaks

Algorithm = Callable[[Problem, int], Batch]  # gives so many directions, [B, K, C]


@dataclass(frozen=True)
class Classical:
    name: str
    algorithm: Algorithm
    needs_uniform_line: bool
    searches_ranges: bool

    def __call__(self, problem: Problem, request: Request) -> Batch:
        """Without `request.sources`, K is the largest count in the batch."""
        step, sources = request.grid_step, request.sources
        grid = None if step is None else _grid(problem, step)
        if request.forward_backward or request.subarray:
            problem = _averaged(on_uniform_line(problem, sources or 0, "averaging"), request)
        plain = not (request.forward_backward or request.subarray or step)

        def locate(part: Problem, count: int) -> Batch:
            found = self._locate(part, count, grid)
            return self._focused(part, found) if self.searches_ranges and plain else found

        if sources is not None:
            return locate(problem, sources)
        counts = information_criterion(problem.values, problem.snapshots, request.count_rule)
        return by_count(counts, lambda rows, k: [locate(problem.select(rows), k)])[0]

    def _focused(self, problem: Problem, directions: Batch) -> Batch:
        """Where `auto` finds a range, the search is run again in the near field.

        Quicker tests come first. A method's own peaks can also miss because it merges a pair.
        """
        near, count = near_field(problem.manifold), directions.shape[1]
        if near is None or not len(rows := np.flatnonzero(leave_subspace(problem, directions))):
            return directions
        tests: list[Callable[[Problem], Batch]] = [
            lambda part: leave_subspace(part, SPECTRA["music"](part, count)),
            lambda part: curvature_of(part, near, count).better,
            lambda part: np.nansum(auto(part, count).inverse_range, (1, 2)) > 0,
        ]
        for test in tests:
            if not len(rows := rows[test(problem.select(rows))]):
                return directions
        directions[rows] = self.algorithm(problem.select(rows).on(near), count)[..., :-1]
        return directions

    def _locate(self, problem: Problem, sources: int, grid: Batch | None) -> Batch:
        if self.needs_uniform_line:
            problem = on_uniform_line(problem, sources, self.name)
        elif sources >= problem.sensors and self.name in ("music", "ml"):
            if self.name == "ml" or uniform_run(problem.manifold) <= sources:
                raise InputError(
                    f"{self.name} finds at most {problem.sensors - 1} sources on this array, "
                    f"not {sources}; use auto"
                )
            problem = on_uniform_line(problem, sources, self.name)
        if not sources:
            return problem.no_directions()
        if grid is None:
            return self.algorithm(problem, sources)
        found = highest_peaks(SPECTRA[self.name].values(problem, sources, grid), sources)
        return np.where(found[..., np.newaxis] < 0, np.nan, grid[found])


def _averaged(problem: Problem, request: Request) -> Problem:
    subarray = min(request.subarray or problem.sensors, problem.sensors)
    # Averaging acts as more snapshots, which matters to the count when there are few.
    copies = (problem.sensors - subarray + 1) * (1 + request.forward_backward)
    snapshots = max(problem.snapshots, min(problem.snapshots * copies, subarray))
    return replace(averaged(problem, subarray, request.forward_backward), snapshots=snapshots)


def _grid(problem: Problem, step: float) -> Batch:
    space = problem.space
    if space.fov is None or space.dimensions > 1:
        raise InputError("grid_step needs fov, and a line or a fixed elevation")
    low, high = space.fov
    return space.from_degrees(angle_grid((low, high + 360 * (high < low)), step, closed=False))
