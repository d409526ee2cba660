"""The best explanation with a given number of sources."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from sigdoa.chunks import spans
from sigdoa.estimators.auto.examination import examine
from sigdoa.estimators.auto.fitting import fit
from sigdoa.estimators.auto.prior import Prior, imbalance
from sigdoa.estimators.auto.solution import Solution
from sigdoa.estimators.auto.starts import correlated_start, first_directions, uncorrelated_start
from sigdoa.estimators.descent import cheapest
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
_FAINT = 2.0  # nats that a source gains beyond the prior's cost
# A leftover peak is tried as a source if it gains this share of its imbalance, and these nats.
_RESEAT_SHARE, _RESEAT_MARGIN = 0.7, 1.0
# A peak that holds less of a misfit is the trace of sensor errors, not of a missed source.
_MISSED_SOURCE_SHARE = 0.15
_CHUNK_ENTRIES = 2**19  # of covariances or Fisher matrices held at a time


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


def _solve(problem: Problem, prior: Prior, omega: Tensor) -> Solution:
    layout = prior.layout
    start = correlated_start if layout.correlated else uncorrelated_start
    theta, precisions = fit(problem, prior, start(layout, problem.covariance, omega))
    solution = examine(problem, prior, theta, precisions)
    odds = _RICHER_MODEL_COST * (layout.correlated + layout.imperfect)
    return solution._replace(evidence_cost=solution.evidence_cost + odds)


@dataclass(frozen=True)
class Locator:
    problem: Problem
    sources: int
    equal_power: bool

    @property
    def everything(self) -> Tensor:
        return torch.arange(len(self.problem), device=self.problem.values.device)

    def select(self, rows: Tensor) -> "Locator":
        return Locator(self.problem.select(rows), self.sources, self.equal_power)

    def solve(self, *starts: Tensor, correlated: bool = False, imperfect: bool = False) -> Solution:
        """Fit one model from each set of directions, side by side, and keep the best."""
        problem, omega = self.problem, torch.cat(starts)
        if len(starts) > 1:
            problem = problem.select(self.everything.repeat(len(starts)))
        layout = Layout(problem.sensors, self.sources, correlated, imperfect)
        prior = Prior(layout, problem.snapshots, self.equal_power)
        derivatives = layout.size + self.sources * (self.sources + 1)  # with those of score tests
        entries = max(derivatives, problem.sensors) ** 2
        parts = [
            _solve(problem.select(part), prior, omega[part])
            for part in spans(len(omega), entries, _CHUNK_ENTRIES)
        ]
        solution = parts[0]
        if len(parts) > 1:
            solution = Solution._make(map(torch.cat, zip(*parts, strict=True)))
        if len(starts) > 1:
            solution = solution.select(cheapest(solution.cost, len(starts)))
        return solution

    def challenge(self, best: Solution, rows: Tensor, *starts: Tensor, **model: bool) -> Solution:
        """Fit `rows` again from `starts`, and keep whichever solution costs less."""
        if not len(rows):
            return best
        rival = self.select(rows).solve(*starts, **model)
        return best.with_rows(rows, rival, rival.cost < best.cost[rows])

    def plain(self) -> Solution:
        """Uncorrelated sources on a perfect array."""
        if not self.sources:
            return self.solve(self.problem.values[:, :0])
        starts = [first_directions(self.problem, self.sources)]
        if self.problem.snapshots <= SCARCE_SNAPSHOTS:
            starts.append(smoothed_esprit(self.problem, self.sources))
        return self.reseat(self.recall(self.solve(*starts)))

    def recall(self, best: Solution) -> Solution:
        """Where the weakest source is doubtful, try it as half of a close pair instead."""
        problem = self.problem
        strength = problem.sensors * best.power.amin(-1) / best.noise
        faint = problem.snapshots * (strength - strength.log1p()) < best.prior_cost + _FAINT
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
            pays = best.leftover_gain > _RESEAT_SHARE * handicap + _RESEAT_MARGIN
            rows = rows_where(pays & (best.leftover_share > _MISSED_SOURCE_SHARE) & open_rows)
            if not len(rows):
                break
            before, moved = best.cost, best.omega[rows].repeat(self.sources, 1, 1)
            moved.diagonal(dim1=0, dim2=2).copy_(best.leftover_omega[rows, None])
            best = self.challenge(best, rows, *moved)
            open_rows = best.cost < before - _RESEAT_MARGIN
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
