"""The table from a classical method's name to its algorithm, and the options that they share."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sigdoa.batches import Batch, by_count
from sigdoa.errors import InputError
from sigdoa.estimators.counting import information_criterion
from sigdoa.estimators.ml import maximum_likelihood
from sigdoa.estimators.problem import Problem
from sigdoa.estimators.sparse import sbl, spice
from sigdoa.estimators.spectral import SPECTRA
from sigdoa.estimators.subspace import averaged, esprit, on_uniform_line, root_music
from sigdoa.model.coarray import coarray
from sigdoa.peaks import highest_peaks

CLASSICAL: dict[str, Callable[[Problem, int], Batch]] = {
    **SPECTRA,
    "root_music": root_music,
    "esprit": esprit,
    "ml": maximum_likelihood,
    "sbl": sbl,
    "spice": spice,
}
NEED_UNIFORM_LINE = ("root_music", "esprit")
COUNT_RULES = ("mdl", "aic")


@dataclass(frozen=True)
class Classical:
    name: str
    sources: int | None
    forward_backward: bool = False
    subarray: int | None = None
    count_rule: str = "mdl"
    grid: Batch | None = None  # [G, C]; confines a spectral method's peaks to it

    def __call__(self, problem: Problem) -> Batch:
        """Directions [B, K, C]. Without `sources`, K is the largest count in the batch."""
        if self.forward_backward or self.subarray:
            problem = self._averaged(on_uniform_line(problem, self.sources or 0, "averaging"))
        if self.sources is not None:
            return self._locate(problem, self.sources)
        counts = information_criterion(problem.values, problem.snapshots, self.count_rule)
        return by_count(counts, lambda rows, count: [self._locate(problem.select(rows), count)])[0]

    def _averaged(self, problem: Problem) -> Problem:
        subarray = min(self.subarray or problem.sensors, problem.sensors)
        # Averaging acts as more snapshots, which matters to the count when there are few.
        copies = (problem.sensors - subarray + 1) * (1 + self.forward_backward)
        snapshots = max(problem.snapshots, min(problem.snapshots * copies, subarray))
        return replace(averaged(problem, subarray, self.forward_backward), snapshots=snapshots)

    def _locate(self, problem: Problem, sources: int) -> Batch:
        if self.name in NEED_UNIFORM_LINE:
            problem = on_uniform_line(problem, sources, self.name)
        elif sources >= problem.sensors and self.name in ("music", "ml"):
            if self.name == "ml" or coarray(problem.geometry).run <= sources:
                raise InputError(
                    f"{self.name} finds at most {problem.sensors - 1} sources on this array, "
                    f"not {sources}; use auto"
                )
            problem = on_uniform_line(problem, sources, self.name)
        if not sources:
            return problem.no_directions()
        if self.grid is None:
            return CLASSICAL[self.name](problem, sources)
        found = highest_peaks(SPECTRA[self.name].values(problem, sources, self.grid), sources)
        return np.where(found[..., np.newaxis] < 0, np.nan, self.grid[found])
