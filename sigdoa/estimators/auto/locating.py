"""The best explanation with a given number of sources."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from sigdoa.estimators.auto.examination import examine
from sigdoa.estimators.auto.fitting import fit
from sigdoa.estimators.auto.prior import Prior, imbalance
from sigdoa.estimators.auto.solution import Solution
from sigdoa.estimators.auto.starts import correlated_start, first_directions, uncorrelated_start
from sigdoa.estimators.ml import maximum_likelihood, smoothed_esprit
from sigdoa.estimators.problem import Problem
from sigdoa.model.band import wrap
from sigdoa.model.likelihood import Layout

# With so few snapshots, sources missing from a model pass for noise, and no test notices them.
SCARCE_SNAPSHOTS = 8
# With so few, all sources are as good as coherent, and sensor errors are just more noise.
COHERENT_SNAPSHOTS = 2

_RICHER_MODEL_COST = 3.0  # nats: the prior odds against correlation or sensor errors
_UNLIKELY = 3.5  # nats of prior cost
_VAGUE = 0.1  # a deviation of omega, times the sensors
_INFORMATION_ENTRIES = 2**19  # of Fisher matrices held at a time


def rows_where(mask: Tensor) -> Tensor:
    return mask.nonzero()[:, 0]


def _differ(first: Tensor, second: Tensor, sensors: int) -> Tensor:
    """Whether two sets of directions are far enough apart to lead to different modes."""
    distances = wrap(first.unsqueeze(-1) - second.unsqueeze(-2)).abs()
    return distances.amin(-1).maximum(distances.amin(-2)).amax(-1) > 0.3 / sensors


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

    def select(self, rows: Tensor | slice) -> "Locator":
        return Locator(self.problem.select(rows), self.sources, self.equal_power)

    def solve(
        self, omega: Tensor, *, correlated: bool = False, imperfect: bool = False
    ) -> Solution:
        """Fit one model from the directions `omega`."""
        problem = self.problem
        layout = Layout(problem.sensors, self.sources, correlated, imperfect)
        size = max(
            1, _INFORMATION_ENTRIES // (layout.size + self.sources * (self.sources + 1)) ** 2
        )
        if len(problem) > size:
            spans = (slice(at, at + size) for at in range(0, len(problem), size))
            model = {"correlated": correlated, "imperfect": imperfect}
            parts = [self.select(span).solve(omega[span], **model) for span in spans]
            return Solution._make(map(torch.cat, zip(*parts, strict=True)))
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
        if not len(rows):
            return best
        rival = self.select(rows).solve(omega, **model)
        return best.with_rows(rows, rival, rival.cost < best.cost[rows])

    def plain(self) -> Solution:
        """Uncorrelated sources on a perfect array."""
        if not self.sources:
            return self.solve(self.problem.values[:, :0])
        best = self.solve(first_directions(self.problem, self.sources))
        if self.problem.snapshots <= SCARCE_SNAPSHOTS:
            best = self.challenge(
                best, self.everything, smoothed_esprit(self.problem, self.sources)
            )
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

    def enrich(self, best: Solution, where: Tensor | bool = True) -> Solution:
        """Where the plain model is suspect, let correlation and sensor errors compete with it."""
        rows = rows_where(best.suspect & where)
        if not len(rows) or self.problem.snapshots <= COHERENT_SNAPSHOTS:
            return best
        return best.with_rows(rows, self.select(rows)._enrich_all(best.select(rows)))

    def _enrich_all(self, best: Solution) -> Solution:
        rows = self.everything
        if not self.sources:
            return self.challenge(best, rows, best.omega, imperfect=True)
        first = first_directions(self.problem, self.sources)
        searched = maximum_likelihood(self.problem, self.sources)
        best = self.challenge(best, rows, searched)
        plain = best.omega
        if self.sources > 1:
            best = self.challenge(best, rows, searched, correlated=True)
        rows = rows_where(best.unexplained | best.hints_errors)
        best = self.challenge(best, rows, first[rows], imperfect=True)
        rows = rows_where(best.unexplained & (_differ(plain, first, self.problem.sensors)))
        best = self.challenge(best, rows, plain[rows], imperfect=True)
        fresh = [
            (searched, rows.new_ones((), dtype=torch.bool)),
            (first, _differ(searched, first, self.problem.sensors)),
        ]
        for start, untried in fresh if self.sources > 1 else []:
            both = torch.where(
                best.correlated, best.hints_errors, best.hints_correlation & (best.error_size > 0)
            )
            rows = rows_where((best.unexplained | both) & untried)
            best = self.challenge(best, rows, start[rows], correlated=True, imperfect=True)
        return best
