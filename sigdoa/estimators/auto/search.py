"""Choosing the number of sources: fit one count after another, and keep the best evidence."""

import math
from dataclasses import replace

import numpy as np

from sigdoa.batches import Batch, Rows, by_count, merged, pick
from sigdoa.estimators.ambiguity import look_alikes
from sigdoa.estimators.auto.checks import LARGE_ERROR
from sigdoa.estimators.auto.explanation import best_explanation, ideal_explanation
from sigdoa.estimators.counting import dominant_rank, evident_rank, step_rank
from sigdoa.estimators.problem import Problem, Sources
from sigdoa.model.coarray import capacity, coarray
from sigdoa.model.covariance import equalised
from sigdoa.model.geometry import Geometry
from sigdoa.model.noise_field import ambient_step

_FIELD_CONTRAST = 30  # the most by which a noise field's eigenvalues exceed their median
_STEP = 8  # between two eigenvalues; crosstalk makes at most half of that
_PATIENCE, _LONG_PATIENCE = 2, 6  # counts tried beyond the best; one fewer if that is plain
_MARGIN = 1.0  # nats by which a given count must beat every smaller one
_DOUBTFUL_MARGIN = 3.0  # and by which an untrusted explanation must beat a simpler untrusted one
_MOST_HIDDEN = 12  # sources sought beyond the sensors, without a uniform coarray to start from
_SIGMAS = 4
_WAVELENGTH_ERROR = 0.03  # relative; it alone can put a source beyond the horizon


def auto(
    problem: Problem, sources: int | None, equal_power: bool = False, start: Batch | None = None
) -> Sources:
    """Without `sources`, K is the largest count in the batch. `start` is another guess to try."""
    view = problem.geometry
    if sources is None:
        # A source out of view must be modelled too, or its side lobes would be counted.
        problem = replace(problem, geometry=view.without_fov)
    rank = evident_rank(problem.values, problem.snapshots)

    counts = rank if sources is None else np.full(len(rank), sources)
    settled, parts = _beyond_a_field(problem, counts) & (rank >= counts), []

    def shortcut(rows: Rows, count: int) -> list[Batch]:
        found = ideal_explanation(problem.select(clear[rows]), count, equal_power, [])
        return [*found[:5], found.ideal & ~(found.incomplete & (sources is None))]

    if len(clear := np.flatnonzero(settled)):
        *columns, settled[clear] = by_count(counts[clear], shortcut)
        parts.append((clear, columns))
    if len(rows := np.flatnonzero(~settled)):
        guess = None if start is None else start[rows]
        parts.append((rows, _searched(problem.select(rows), sources, equal_power, guess)))
    columns = merged(len(problem), parts)
    found = Sources(*columns)
    if sources is None:
        # As many sources as the array can hold imitate any larger number.
        full = (~np.isnan(found.power)).sum(-1) >= max(capacity(view), 2)
        found = _in_view(view, found._replace(fits=found.fits & ~full))
    return _confined(view, found)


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

    The first will do if the best explanation is sound, and has sources for the whole step.
    """
    limit, values = capacity(problem.geometry) if sources is None else sources, problem.values
    levelled = np.linalg.eigvalsh(equalised(problem.covariance))  # a noisy channel is no source
    ranks = [dominant_rank(v, problem.snapshots, _FIELD_CONTRAST) for v in (values, levelled)]
    sure = np.minimum(np.min(ranks, 0), limit)
    step = _STEP * ambient_step(problem.geometry)
    likely = np.clip(step_rank(values, problem.snapshots, step), sure, limit)
    *columns, sound = _search(problem, sources, equal_power, likely, start)
    found = Sources(*columns)
    strong = (problem.sensors * found.power > _STEP * found.noise[:, np.newaxis]).sum(-1)
    if not len(rows := np.flatnonzero((likely > sure) & ~(sound & (strong >= likely)))):
        return columns
    guess = None if start is None else start[rows]
    again = _search(problem.select(rows), sources, equal_power, sure[rows], guess)[:-1]
    return merged(len(problem), [(slice(None), columns), (rows, again)])


def _search(
    problem: Problem, sources: int | None, equal_power: bool, first: Batch, start: Batch | None
) -> list[Batch]:
    """The fields of `Sources`, and whether the explanation is `sound`.

    Each count starts from the one before. With `sources`, fewer only test whether all show.
    """
    limit, batch = capacity(problem.geometry) if sources is None else sources, len(problem)
    rank = evident_rank(problem.values, problem.snapshots)
    # Only the coarray shows sources as many as the sensors, so no fit of fewer leads the way.
    most = capacity(problem.geometry)
    hidden = max(coarray(problem.geometry).run - 1, min(most, _MOST_HIDDEN))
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
        found = best_explanation(
            problem.select(rows), count, equal_power, [g[rows] for g in guesses], usual[rows]
        )
        margin = _DOUBTFUL_MARGIN * ~(found.fits | trusted[rows])
        wins = (found.cost + margin < cost[rows]) | (first[rows] == count)
        if count == sources:
            shown = found.cost < cost[rows] - _MARGIN
            return [*found[:4], found.fits & shown & ~found.lacking, found.sound]
        won = found.select(np.flatnonzero(wins))
        winners.append((rows[wins], [*won[:5], won.sound]))
        cost[rows[wins]], doubtful[rows[wins]] = won.cost, won.dispersed | ~won.fits
        doubtful[rows[wins]] |= ~won.ideal & (2 * count >= problem.sensors)
        trusted[rows[wins]] = won.fits
        blind = ~won.fits | (won.errors > LARGE_ERROR) | (problem.snapshots < problem.sensors)
        reach[rows[wins]] = count + np.where(blind, _LONG_PATIENCE, _PATIENCE - won.plain)
        wanted = found.incomplete | (count < rank[rows])
        crowded = doubtful[rows] & (count < hidden)
        going[rows] = (wanted & (count < reach[rows])) | crowded | (sources is not None)
        usual[rows] = found.sound
        starts = merged(batch, [(rows, [found.added, found.parted])])
    return merged(batch, winners)


def _in_view(view: Geometry, found: Sources) -> Sources:
    """Keep the sources that are in view, or that look the same as a direction which is."""
    directions = found.directions.copy()
    if view.fov is not None:
        outside = view.distance(directions, view.confined(directions)) > 1e-9
        directions[outside] = look_alikes(view, directions[outside], found.covariance[outside], 1)[
            :, 0
        ]
    absent = np.isnan(directions[..., 0])
    kept = absent.argsort(-1, kind="stable")[:, : (~absent).sum(-1).max()]
    power = np.where(absent, np.nan, found.power)
    columns = (pick(directions, kept), pick(found.covariance, kept), pick(power, kept))
    return Sources(*columns, found.noise, found.fits)


def _confined(view: Geometry, found: Sources) -> Sources:
    """A fit may stray past the view's edge, or even the horizon, by a few deviations."""
    directions = view.confined(found.directions)
    offset = view.offset(found.directions, directions)
    variance = np.trace(found.covariance, axis1=-2, axis2=-1)
    strayed = np.sqrt((offset**2).sum(-1)) > _SIGMAS * np.sqrt(variance) + _WAVELENGTH_ERROR
    covariance = found.covariance + view.square_error(directions, offset) / 4
    return Sources(directions, covariance, found.power, found.noise, found.fits & ~strayed.any(-1))
