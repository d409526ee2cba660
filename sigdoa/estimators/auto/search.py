"""Choosing the number of sources: fit one count after another, and keep the best evidence."""

import math

import numpy as np

from sigdoa.estimators.auto.checks import LARGE_ERROR
from sigdoa.estimators.auto.models import best_fit, ideal_fit
from sigdoa.estimators.counting import dominant_rank, evident_rank, step_rank
from sigdoa.estimators.problem import Problem, Sources
from sigdoa.model.coarray import capacity, coarray
from sigdoa.model.covariance import equalised
from sigdoa.model.noise_field import ambient_step
from sigdoa.support.batches import Batch, Rows, by_count, merged, pick

_FIELD_CONTRAST = 30  # the most by which a noise field's eigenvalues exceed their median
_STEP = 8  # between two eigenvalues; crosstalk makes at most half of that
_PATIENCE, _LONG_PATIENCE = 2, 6  # counts tried beyond the best; one fewer in line of sight
_MARGIN = 1.0  # nats by which a given count must beat every smaller one
_DOUBTFUL_MARGIN = 3.0  # and by which an untrusted fit must beat a simpler untrusted one
_MOST_HIDDEN = 12  # sources sought beyond the sensors, without a uniform coarray to start from


def best_count(
    problem: Problem, sources: int | None, equal_power: bool, start: Batch | None
) -> tuple[Sources, Batch]:
    """The sources, and whether their fit is `adequate`, [B]."""
    rank = evident_rank(problem.values, problem.snapshots)

    counts = rank if sources is None else np.full(len(rank), sources)
    settled, parts = _beyond_a_field(problem, counts) & (rank >= counts), []

    def shortcut(rows: Rows, count: int) -> list[Batch]:
        found = ideal_fit(problem.select(clear[rows]), count, equal_power, [])
        return [*found[:5], found.adequate, found.ideal & ~(found.incomplete & (sources is None))]

    if len(clear := np.flatnonzero(settled)):
        *columns, settled[clear] = by_count(counts[clear], shortcut)
        parts.append((clear, columns))
    if len(rows := np.flatnonzero(~settled)):
        guess = None if start is None else start[rows]
        parts.append((rows, _searched(problem.select(rows), sources, equal_power, guess)))
    return _sources(merged(len(problem), parts))


def _sources(columns: list[Batch]) -> tuple[Sources, Batch]:
    directions, covariance, power, noise, fits, adequate = columns
    return Sources(directions, covariance, power, noise, fits, np.zeros_like(fits)), adequate


def _beyond_a_field(problem: Problem, counts: Batch) -> Batch:
    """Whether the eigenvalues alone show that fewer sources would not do, in any noise field.

    A field's spectrum is smooth, so its eigenvalues have no step: it cannot raise a few of them
    by many times the spread that sampling gives to the flat majority.
    """
    above, below = pick(
        problem.values[:, ::-1], np.column_stack([counts - 1, counts]) % problem.sensors
    ).T
    few = 2 * counts < problem.sensors
    least = np.where(few, 1 + 4 * math.sqrt(problem.sensors / problem.snapshots), _FIELD_CONTRAST)
    return (counts == 0) | (above / below > least)


def _searched(
    problem: Problem, sources: int | None, equal_power: bool, start: Batch | None
) -> list[Batch]:
    """Search up from the eigenvalues' last high step, or else from those that no field can raise.

    The first will do if the best fit is adequate, and has sources for the whole step.
    """
    limit, values = capacity(problem.manifold) if sources is None else sources, problem.values
    levelled = np.linalg.eigvalsh(equalised(problem.covariance))  # a noisy channel is no source
    ranks = [dominant_rank(v, problem.snapshots, _FIELD_CONTRAST) for v in (values, levelled)]
    sure = np.minimum(np.min(ranks, 0), limit)
    step = _STEP * ambient_step(problem.manifold)
    likely = np.clip(step_rank(values, problem.snapshots, step), sure, limit)
    columns = _search(problem, sources, equal_power, likely, start)
    found, adequate = _sources(columns)
    strong = (problem.sensors * found.power > _STEP * found.noise[:, np.newaxis]).sum(-1)
    if not len(rows := np.flatnonzero((likely > sure) & ~(adequate & (strong >= likely)))):
        return columns
    guess = None if start is None else start[rows]
    again = _search(problem.select(rows), sources, equal_power, sure[rows], guess)
    return merged(len(problem), [(slice(None), columns), (rows, again)])


def _search(
    problem: Problem, sources: int | None, equal_power: bool, first: Batch, start: Batch | None
) -> list[Batch]:
    """The first five fields of the best `Fit`, and whether it is `adequate`.

    Each count starts from the one before. With `sources`, fewer only test whether all show.
    """
    limit, batch = capacity(problem.manifold) if sources is None else sources, len(problem)
    rank = evident_rank(problem.values, problem.snapshots)
    # Only the coarray shows sources as many as the sensors, so no fit of fewer leads the way.
    most = capacity(problem.manifold)
    hidden = max(coarray(problem.manifold).run - 1, min(most, _MOST_HIDDEN))
    hidden *= hidden > problem.sensors - 1

    winners: list[tuple[Rows, list[Batch]]] = []
    cost, reach, doubtful = np.full(batch, np.inf), first.copy(), np.ones(batch, bool)
    going, trusted, usual = np.zeros((3, batch), bool)
    starts: list[Batch] = []
    for count in range(first.min(), limit + 1):
        rows = np.flatnonzero(going | (first == count))
        if not len(rows):
            if count > first.max():
                break
            starts = []
            continue
        guesses = starts + ([start] if start is not None and count == sources else [])
        found = best_fit(
            problem.select(rows), count, equal_power, [g[rows] for g in guesses], usual[rows]
        )
        margin = _DOUBTFUL_MARGIN * ~(found.fits | trusted[rows])
        wins = (found.cost + margin < cost[rows]) | (first[rows] == count)
        if count == sources:
            shown = found.cost < cost[rows] - _MARGIN
            return [*found[:4], found.fits & shown & ~found.lacking, found.adequate]
        won = found.select(np.flatnonzero(wins))
        winners.append((rows[wins], [*won[:5], won.adequate]))
        cost[rows[wins]], doubtful[rows[wins]] = won.cost, won.dispersed | ~won.fits
        doubtful[rows[wins]] |= ~won.ideal & (2 * count >= problem.sensors)
        trusted[rows[wins]] = won.fits
        blind = ~won.fits | (won.errors > LARGE_ERROR) | (problem.snapshots < problem.sensors)
        reach[rows[wins]] = count + np.where(blind, _LONG_PATIENCE, _PATIENCE - won.line_of_sight)
        wanted = found.incomplete | (count < rank[rows])
        crowded = doubtful[rows] & (count < hidden)
        going[rows] = (wanted & (count < reach[rows])) | crowded | (sources is not None)
        usual[rows] = found.adequate
        starts = merged(batch, [(rows, [found.added, found.parted])])
    return merged(batch, winners)
