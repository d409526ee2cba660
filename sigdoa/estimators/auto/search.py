"""Choosing the number of sources: fit one count after another, and keep the best evidence."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sigdoa.estimators.auto.checks import LARGE_ERROR
from sigdoa.estimators.auto.models import Fit, best_fit, ideal_fit
from sigdoa.estimators.counting import dominant_rank, evident_rank, step_rank
from sigdoa.estimators.problem import Problem
from sigdoa.model.coarray import capacity, uniform_run
from sigdoa.model.covariance import equalised
from sigdoa.model.noise_field import ambient_step
from sigdoa.support.batches import Batch, Rows, by_count, merged, pick

_FIELD_CONTRAST = 30  # the most by which a noise field's eigenvalues exceed their median
_STEP = 8  # between two eigenvalues; crosstalk makes at most half of that
_PATIENCE, _LONG_PATIENCE = 2, 6  # counts tried beyond the best; one fewer in line of sight
_MARGIN = 1.0  # nats by which a given count must beat every smaller one
_DOUBTFUL_MARGIN = 3.0  # and by which an untrusted fit must beat a simpler untrusted one
_MOST_HIDDEN = 12  # sources sought beyond the sensors, without a uniform coarray to start from


class Outcome(NamedTuple):
    directions: Batch  # these seven are as in `Sources`
    covariance: Batch
    power: Batch
    noise: Batch
    fits: Batch
    levelled: Batch
    inverse_range: Batch
    cost: Batch  # and these as in `Fit`
    ideal: Batch
    adequate: Batch

    @classmethod
    def of(cls, fit: Fit) -> "Outcome":
        far, as_given = np.full((*fit.power.shape, 2), np.nan), np.zeros_like(fit.fits)
        return cls(*fit[:5], as_given, far, fit.cost, fit.ideal, fit.adequate)

    @classmethod
    def none(cls, problem: Problem) -> "Outcome":
        """It loses to any other."""
        rows, free, no = len(problem), problem.space.dimensions, np.zeros(len(problem), bool)
        sources = problem.no_directions(), np.empty((rows, 0, free, free)), np.empty((rows, 0))
        return cls(
            *sources, np.ones(rows), no, no, np.empty((rows, 0, 2)), np.full(rows, np.inf), no, no
        )

    def with_rows(self, rows: Batch, other: "Outcome", taken: Batch) -> "Outcome":
        """`other` is of those `rows`, and replaces the `taken` ones."""
        if taken.sum() == len(self.cost):
            return other
        parts: list[tuple[Rows, Sequence[Batch]]] = [
            (slice(None), self),
            (rows[taken], [column[taken] for column in other]),
        ]
        return Outcome(*merged(len(self.cost), parts)) if taken.any() else self


def evident_fit(problem: Problem, sources: int | None, equal_power: bool) -> Outcome:
    """Only where the eigenvalues show the count, and an ideal array explains the data."""
    rank = evident_rank(problem.values, problem.snapshots)
    counts = rank if sources is None else np.full(len(rank), sources)

    def shortcut(rows: Rows, count: int) -> list[Batch]:
        found = ideal_fit(problem.select(clear[rows]), count, equal_power, [])
        return [*Outcome.of(found), found.ideal & ~(found.incomplete & (sources is None))]

    if not len(clear := np.flatnonzero(_beyond_a_field(problem, counts) & (rank >= counts))):
        return Outcome.none(problem)
    *columns, settled = by_count(counts[clear], shortcut)
    return Outcome.none(problem).with_rows(clear, Outcome(*columns), settled)


def best_count(
    problem: Problem, sources: int | None, equal_power: bool, start: Batch | None
) -> Outcome:
    found = evident_fit(problem, sources, equal_power)
    if not len(rows := np.flatnonzero(~found.ideal)):
        return found
    guess = None if start is None else start[rows]
    return found.with_rows(
        rows, searched(problem.select(rows), sources, equal_power, guess), rows >= 0
    )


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


def searched(
    problem: Problem, sources: int | None, equal_power: bool, start: Batch | None
) -> Outcome:
    """Search up from the eigenvalues' last high step, or else from those that no field can raise.

    The first will do if the best fit is adequate, and has sources for the whole step.
    """
    limit, values = capacity(problem.manifold) if sources is None else sources, problem.values
    levelled = np.linalg.eigvalsh(equalised(problem.covariance))  # a noisy channel is no source
    ranks = [dominant_rank(v, problem.snapshots, _FIELD_CONTRAST) for v in (values, levelled)]
    sure = np.minimum(np.min(ranks, 0), limit)
    step = _STEP * ambient_step(problem.manifold)
    likely = np.clip(step_rank(values, problem.snapshots, step), sure, limit)
    found = _search(problem, sources, equal_power, likely, start)
    strong = (problem.sensors * found.power > _STEP * found.noise[:, np.newaxis]).sum(-1)
    if not len(rows := np.flatnonzero((likely > sure) & ~(found.adequate & (strong >= likely)))):
        return found
    guess = None if start is None else start[rows]
    again = _search(problem.select(rows), sources, equal_power, sure[rows], guess)
    return found.with_rows(rows, again, rows >= 0)


def _search(
    problem: Problem, sources: int | None, equal_power: bool, first: Batch, start: Batch | None
) -> Outcome:
    """Each count starts from the one before. With `sources`, fewer only test whether all show."""
    limit, batch = capacity(problem.manifold) if sources is None else sources, len(problem)
    rank = evident_rank(problem.values, problem.snapshots)
    # Only the coarray shows sources as many as the sensors, so no fit of fewer leads the way.
    most = capacity(problem.manifold)
    hidden = max(uniform_run(problem.manifold) - 1, min(most, _MOST_HIDDEN))
    hidden *= hidden > problem.sensors - 1

    winners: list[tuple[Rows, Outcome]] = []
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
            return Outcome.of(found)._replace(fits=found.fits & shown & ~found.lacking)
        won = found.select(np.flatnonzero(wins))
        winners.append((rows[wins], Outcome.of(won)))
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
    return Outcome(*merged(batch, winners))
