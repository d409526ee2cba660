"""The best explanation with a given number of sources."""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from sigdoa.estimators.auto.examination import examine
from sigdoa.estimators.auto.fitting import fit
from sigdoa.estimators.auto.prior import Prior, imbalance
from sigdoa.estimators.auto.solution import Solution
from sigdoa.estimators.auto.starts import correlated_start, first_directions, uncorrelated_start
from sigdoa.estimators.ml import maximum_likelihood
from sigdoa.estimators.problem import Problem
from sigdoa.model.likelihood import Layout

# With so few snapshots, sources missing from a model pass for noise, and no test notices them.
SCARCE_SNAPSHOTS = 8
# With so few, all sources are as good as coherent, and sensor errors are just more noise.
COHERENT_SNAPSHOTS = 2

_RICHER_MODEL_COST = 3.0  # nats: the prior odds against correlation or sensor errors
_UNLIKELY = 3.5  # nats of prior cost
_VAGUE = 0.1  # a deviation of omega, times the sensors
_SLOW_PATH_ENTRIES = 2**17  # covariance entries fitted at a time with sensor errors


def rows_where(mask: Tensor) -> Tensor:
    return mask.nonzero()[:, 0]


def split_start(problem: Problem, solution: Solution) -> Tensor:
    """The directions with the most doubtful source parted in two, as far as its score says."""
    sensors, snapshots = problem.sensors, problem.snapshots
    score, index = solution.split_score.nan_to_num().max(-1, keepdim=True)
    strength = sensors * solution.power.gather(-1, index) / solution.noise.unsqueeze(-1)
    spread = 12 * score.clamp(min=1) / (strength * math.sqrt(snapshots) * (sensors**2 - 1))
    offset = spread.sqrt().clamp(max=2 / sensors)
    centre = solution.omega.gather(-1, index)
    return torch.cat([solution.omega.scatter(-1, index, centre - offset), centre + offset], dim=-1)


@dataclass(frozen=True)
class Locator:
    problem: Problem
    sources: int
    equal_power: bool

    @property
    def everything(self) -> Tensor:
        return torch.arange(len(self.problem), device=self.problem.values.device)

    @cached_property
    def searched(self) -> Tensor:
        return maximum_likelihood(self.problem, self.sources)

    def select(self, rows: Tensor) -> "Locator":
        return Locator(self.problem.select(rows), self.sources, self.equal_power)

    def solve(
        self, omega: Tensor, *, correlated: bool = False, imperfect: bool = False
    ) -> Solution:
        """Fit one model from the directions `omega`."""
        problem = self.problem
        layout = Layout(problem.sensors, self.sources, correlated, imperfect)
        prior = Prior(layout, problem.snapshots, self.equal_power)
        start = correlated_start if correlated else uncorrelated_start
        solution = examine(
            problem, prior, *fit(problem, prior, start(layout, problem.covariance, omega))
        )
        if correlated or imperfect:
            odds = _RICHER_MODEL_COST * (correlated + imperfect)
            return solution._replace(evidence_cost=solution.evidence_cost + odds)
        return solution

    def challenge(self, best: Solution, rows: Tensor, omega: Tensor, **model: bool) -> Solution:
        """Fit `rows` again from `omega`, and keep whichever solution costs less."""
        size = max(1, _SLOW_PATH_ENTRIES // self.problem.sensors**2)
        for start in range(0, len(rows), size):
            part = rows[start : start + size]
            rival = self.select(part).solve(omega[start : start + size], **model)
            best = best.with_rows(part, rival, rival.cost < best.cost[part])
        return best

    def plain(self) -> Solution:
        """Uncorrelated sources on a perfect array."""
        if not self.sources:
            return self.solve(self.problem.values[:, :0])
        best = self.solve(first_directions(self.problem, self.sources))
        if self.problem.snapshots <= SCARCE_SNAPSHOTS:
            best = self.challenge(best, self.everything, self.searched)
        return self.reseat(self.recall(best))

    def recall(self, best: Solution) -> Solution:
        """Where the weakest source is doubtful, try it as half of a close pair instead."""
        problem = self.problem
        strength = problem.sensors * best.power.amin(-1) / best.noise
        faint = problem.snapshots * (strength - strength.log1p()) < best.prior_cost + 2
        vague = (best.prior_cost > _UNLIKELY) & (best.deviation.amax(-1) * problem.sensors > _VAGUE)
        rows = rows_where(faint | vague)
        if self.sources == 1 or not len(rows):
            return best
        doubtful = best.select(rows)
        stronger = doubtful.power.topk(self.sources - 1).indices
        rest = Solution._make(f.gather(-1, stronger) if f.ndim == 2 else f for f in doubtful)
        return self.challenge(best, rows, split_start(problem, rest))

    def reseat(self, best: Solution) -> Solution:
        """Try each source at the leftover peak, while that peak could pay for its imbalance."""
        open_rows: Tensor | bool = True
        for _ in range(self.sources):
            handicap = imbalance((best.power.amax(-1) / best.leftover_power).log(), 0)
            rows = rows_where((best.leftover_gain > 0.7 * handicap + 1) & open_rows)
            if not len(rows):
                break
            before, omega, peak = best.cost, best.omega[rows], best.leftover_omega[rows]
            for k in range(self.sources):
                moved = omega.clone()
                moved[:, k] = peak
                best = self.challenge(best, rows, moved)
            open_rows = best.cost < before - 1
        return best

    def enrich(self, best: Solution) -> Solution:
        """Where the plain model is suspect, let correlation and sensor errors compete with it."""
        rows = rows_where(best.suspect)
        if not len(rows) or self.problem.snapshots <= COHERENT_SNAPSHOTS:
            return best
        return best.with_rows(rows, self.select(rows)._enrich_all(best.select(rows)))

    def _enrich_all(self, best: Solution) -> Solution:
        rows = self.everything
        if not self.sources:
            return self.challenge(best, rows, best.omega, imperfect=True)
        first, searched = first_directions(self.problem, self.sources), self.searched
        best = self.challenge(best, rows, searched)
        plain = best.omega
        if self.sources > 1:
            best = self.challenge(best, rows, searched, correlated=True)
        attempts = [(first, False), (plain, False), (searched, True), (first, True)]
        for start, correlated in attempts[: 4 if self.sources > 1 else 2]:
            rows = rows_where(best.suspect)
            best = self.challenge(best, rows, start[rows], correlated=correlated, imperfect=True)
        return best
