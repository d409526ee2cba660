"""The table from a classical method's name to its algorithm, and the options that they share."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from sigdoa.estimators.counting import information_criterion
from sigdoa.estimators.ml import averaged, maximum_likelihood
from sigdoa.estimators.problem import Problem
from sigdoa.estimators.spectral import SPECTRA
from sigdoa.estimators.subspace import esprit, root_music
from sigdoa.readouts import peaks

CLASSICAL: dict[str, Callable[[Problem, int], Tensor]] = {
    **SPECTRA,
    "root_music": root_music,
    "esprit": esprit,
    "ml": maximum_likelihood,
}
COUNT_RULES = ("mdl", "aic")


@dataclass(frozen=True)
class Classical:
    name: str
    forward_backward: bool = False
    subarray: int | None = None
    count_rule: str = "mdl"
    grid: Tensor | None = None  # omega; confines a spectral method's peaks to it

    def __call__(self, problem: Problem, sources: int | None) -> Tensor:
        """Omega [B, K]. Without `sources`, K is the largest count in the batch."""
        if self.forward_backward or self.subarray:
            subarray = self.subarray or problem.sensors
            # Averaging acts as more snapshots, which matters to the count when there are few.
            copies = (problem.sensors - subarray + 1) * (1 + self.forward_backward)
            snapshots = max(problem.snapshots, min(problem.snapshots * copies, subarray))
            problem = replace(
                averaged(problem, subarray, self.forward_backward), snapshots=snapshots
            )
        if sources is not None:
            return self._locate(problem, sources)
        counts = information_criterion(problem.values, problem.snapshots, self.count_rule)
        omega = problem.values.new_full((len(problem), int(counts.max())), torch.nan)
        for count in counts.unique().tolist():
            rows = counts == count
            omega[rows, :count] = self._locate(problem.select(rows), count)
        return omega

    def _locate(self, problem: Problem, sources: int) -> Tensor:
        if not sources:
            return problem.values[:, :0]
        if self.grid is None:
            return CLASSICAL[self.name](problem, sources)
        grid = self.grid.to(problem.values.device)
        found = peaks(SPECTRA[self.name].values(problem, sources, grid), sources)
        return grid[found.nan_to_num().long()].masked_fill(found.isnan(), torch.nan)
