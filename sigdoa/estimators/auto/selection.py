"""Choosing the number of sources by likelihood-ratio tests."""

import math

import torch
from torch import Tensor

from sigdoa.estimators.auto.locating import (
    COHERENT_SNAPSHOTS,
    SCARCE_SNAPSHOTS,
    Locator,
    rows_where,
    split_start,
)
from sigdoa.estimators.auto.solution import Solution
from sigdoa.estimators.counting import evident_rank
from sigdoa.estimators.problem import Problem

MAX_COUNT = 16
LARGE_ERRORS = 0.35  # rms, in radians or log gain: 20 degrees or 3 dB

_FALSE_SOURCE_RATE = 1e-3  # of one found anywhere
_SPLIT_SIGMAS = 2.62  # for one source that is really two; each further one takes more
# Sensor errors cast coherent ghosts of a strong source, so one this faint needs more evidence.
_GHOST_LEVEL = 10 ** (-17 / 10)
_GHOST_FACTOR = 5
# A score test only foretells a likelihood ratio, so it asks for a fit this much earlier.
_GAIN_MARGIN, _SIGMA_MARGIN = 2.0, 0.3
_PATIENCE = 2  # counts tried beyond the best, unless that leaves no doubt
_MAX_PATIENCE = 6


def _count_limit(sensors: int) -> int:
    return min(sensors - 1, MAX_COUNT)


def _new_source_cost(sensors: int) -> float:
    """The gain that the highest noise peak exceeds at the false-source rate (Rice's formula)."""
    return math.log(sensors / math.sqrt(6) / _FALSE_SOURCE_RATE)


def _split_sigmas(solution: Solution) -> Tensor:
    return _SPLIT_SIGMAS + 0.9 * solution.found.double().log()


def _asks_to_split(solution: Solution) -> Tensor:
    return (solution.split_score > _split_sigmas(solution).unsqueeze(-1) - _SIGMA_MARGIN).any(-1)


def _asks_for_more(problem: Problem, solution: Solution) -> Tensor:
    elsewhere = solution.leftover_gain > _new_source_cost(problem.sensors) - _GAIN_MARGIN
    return elsewhere | _asks_to_split(solution)


def count_and_locate(problem: Problem, equal_power: bool) -> Solution:
    """Start from the evident eigenvalues, and add the sources that a score test asks for."""
    if problem.snapshots <= SCARCE_SNAPSHOTS:
        return _count_from_none(problem, equal_power)
    limit = _count_limit(problem.sensors)
    rank = evident_rank(problem.values, problem.snapshots).clamp(max=limit)
    best = None
    for sources in rank.unique().tolist():
        rows = rows_where(rank == sources)
        locator = Locator(problem.select(rows), sources, equal_power)
        part = _grow(locator, locator.plain())
        if len(rows) < len(problem):  # until its turn, a row holds a copy of the first solution
            part = (best or part.select(rank * 0)).with_rows(rows, part)
        best = part
    assert best is not None
    return _revisit(problem, best, equal_power)


def _grow(locator: Locator, best: Solution) -> Solution:
    problem, sources = locator.problem, locator.sources
    best = locator.enrich(best, ~best.unexplained)  # the others will be counted afresh
    rows = rows_where(_asks_for_more(problem, best) & _is_plain(best))
    if not len(rows) or sources == _count_limit(problem.sensors):
        return best
    before = best.select(rows)
    larger = Locator(problem.select(rows), sources + 1, locator.equal_power)
    added = torch.cat([before.omega, before.leftover_omega.unsqueeze(-1)], dim=-1)
    after = larger.solve(added)
    accepted = _is_worth(problem, before, after)
    if sources:
        split = larger.solve(split_start(problem, before))
        gain = before.evidence_cost - split.evidence_cost
        divides = _asks_to_split(before) & (_ghosts(problem, split) == 0)
        divides &= gain > _split_sigmas(before) ** 2 / 2
        after = after.with_rows(
            larger.everything, split, divides & (~accepted | (split.cost < after.cost))
        )
        accepted |= divides
    kept = rows_where(accepted)
    if not len(kept):
        return best
    larger = larger.select(kept)
    return best.with_rows(rows[kept], _grow(larger, larger.reseat(after.select(kept))))


def _is_plain(solution: Solution) -> Tensor:
    return ~(solution.unexplained | solution.correlated) & (solution.error_size == 0)


def _ghosts(problem: Problem, solution: Solution) -> Tensor:
    """How many sources are faint and cannot be shown to be independent of the strong ones."""
    faint = (solution.power < _GHOST_LEVEL * solution.power.amax(-1, True)).sum(-1)
    few = problem.snapshots < problem.sensors
    return faint * (solution.correlated | solution.unexplained | few)


def _is_worth(problem: Problem, before: Solution, after: Solution) -> Tensor:
    """Whether the extra sources of `after` pay for themselves.

    Where `after` does not fit either, its gain is discounted by its misfit, as in an F test.
    """
    gain = before.evidence_cost - after.evidence_cost
    gain = torch.where(after.unexplained, gain / after.misfit, gain)
    extra, ghosts = after.found - before.found, _ghosts(problem, after)
    if problem.snapshots <= COHERENT_SNAPSHOTS:  # a taper can also make one wave look like two
        explained = (before.noise - after.noise) / extra
        ghosts = torch.where(
            explained < _GHOST_LEVEL * after.power.amax(-1), extra.maximum(ghosts), ghosts
        )
    return gain > (extra + (_GHOST_FACTOR - 1) * ghosts) * _new_source_cost(problem.sensors)


def _revisit(problem: Problem, best: Solution, equal_power: bool) -> Solution:
    """Eigenvalues miscount coherent sources and uneven noise, so those rows start afresh."""
    rows = rows_where(~_is_plain(best))
    if not len(rows):
        return best
    return best.with_rows(rows, _count_from_none(problem.select(rows), equal_power))


def _count_from_none(problem: Problem, equal_power: bool) -> Solution:
    locator = Locator(problem, 0, equal_power)
    best = locator.enrich(locator.plain())
    rank = evident_rank(problem.values, problem.snapshots)
    strong = (problem.values > _GHOST_LEVEL * problem.values[:, -1:]).sum(-1).minimum(rank)
    seen = torch.where(2 * rank <= _count_limit(problem.sensors), rank, strong)  # if they flatten
    for sources in range(1, _count_limit(problem.sensors) + 1):
        near = sources <= best.found + _patience(problem, best)
        rows = rows_where(near | (best.unexplained & (sources <= seen)))
        if not len(rows):
            break
        locator = Locator(problem.select(rows), sources, equal_power)
        rival = locator.enrich(locator.plain())
        accepted = _is_believable(problem, rival, strong[rows])
        best = best.with_rows(rows, rival, accepted & _is_worth(problem, best.select(rows), rival))
    return best


def _patience(problem: Problem, best: Solution) -> Tensor:
    """How many counts beyond the best are worth fitting.

    None, if random-looking sensor errors explain the data and no score test asks for more.
    """
    blind = (best.error_size > LARGE_ERRORS) | (problem.snapshots <= SCARCE_SNAPSHOTS)
    settled = ~(best.suspect | best.hints_reflection | _asks_for_more(problem, best))
    imperfect = best.error_size > 0
    patience = torch.where(_is_plain(best) | (settled & ~imperfect), 1, _PATIENCE)
    patience = patience.masked_fill(settled & imperfect & ~best.correlated, 0)
    return patience.masked_fill(blind, _MAX_PATIENCE)


def _is_believable(problem: Problem, solution: Solution, strong: Tensor) -> Tensor:
    """Enough coherent waves add up to any wavefront. More of them than there are strong
    eigenvalues are believed only if they are few, and leave the sensors small errors."""
    sources = solution.omega.shape[-1]
    room = problem.sensors + strong
    few = torch.where(solution.error_size > 0, 3 * sources <= room, 2 * sources < room)
    independent = ~solution.correlated | ((sources <= strong) & ~solution.unexplained)
    return independent | (few & (solution.error_size < LARGE_ERRORS))
