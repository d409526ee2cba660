"""`auto`: the best fit to the channels, at their levels or at one, and what of it is in view."""

import numpy as np

from sigdoa.estimators.ambiguity import ambiguities
from sigdoa.estimators.auto.ranges import challenged
from sigdoa.estimators.auto.search import Outcome, best_count, evident_fit, searched
from sigdoa.estimators.curvature import curvature_of, slightly_curved
from sigdoa.estimators.levels import at_one_level
from sigdoa.estimators.problem import Problem, Sources
from sigdoa.model.coarray import capacity
from sigdoa.model.directions import Directions
from sigdoa.model.manifold import Manifold
from sigdoa.model.near_field import NearField, near_field
from sigdoa.model.scan import has_grating_lobes
from sigdoa.support.batches import Batch, pick

_UNEVEN = 10**0.6  # ratio of the channels' powers from which their gains may spoil a fit
_SHARPER = 4  # ratio of variances by which a levelled fit must beat a trusted one
_SIGMAS = 4
_WAVELENGTH_ERROR = 0.03  # relative; it alone can put a source beyond the horizon


def auto(
    problem: Problem, sources: int | None, equal_power: bool = False, start: Batch | None = None
) -> Sources:
    """Without `sources`, K is the largest count in the batch. `start` is another guess to try."""
    view = problem.manifold
    if sources is None:  # one out of view must be modelled too, or its side lobes would be counted
        problem = problem.on(view.without_fov)
    # Only the view says which alias is meant, and a wavefront's curvature differs between them.
    near = near_field(view if has_grating_lobes(view) else problem.manifold)
    found = Sources(*_best(problem, near, sources, equal_power, start)[:7])
    if sources is not None:
        return _confined(view.space, found)
    # As many sources as the array can hold imitate any larger number.
    full = (~np.isnan(found.power)).sum(-1) >= max(capacity(view), 2)
    return _confined(view.space, _in_view(view, found._replace(fits=found.fits & ~full)))


def _best(
    problem: Problem,
    near: NearField | None,
    sources: int | None,
    equal_power: bool,
    start: Batch | None,
) -> Outcome:
    """A strong curvature is tried first, as many plane waves would be spent on imitating it."""
    best = evident_fit(problem, sources, equal_power)
    tried, by_far, levelled = np.zeros((3, len(problem)), bool)
    # In a few snapshots, a curved wave is as smeared as noise, which an ideal array explains.
    scarce = problem.snapshots < problem.sensors
    if near and sources != 0 and len(rows := np.flatnonzero(~best.ideal | scarce)):
        tried[rows], by_far[rows], levelled[rows] = curvature_of(
            problem.select(rows), near, sources
        )
        for own, chosen in (near, tried & ~levelled), (near.at_one_level, tried & levelled):
            best = challenged(best, problem, np.flatnonzero(chosen), own, sources, equal_power)
    if len(rows := np.flatnonzero(~(best.ideal | (best.adequate & by_far)))):
        guess = None if start is None else start[rows]
        far = _at_best_level(problem.select(rows), sources, equal_power, guess)
        best = best.with_rows(rows, far, ~(best.cost[rows] < far.cost))
    if near is None:
        return best
    if best.levelled.any():
        problem = at_one_level(problem, np.where(best.levelled, _UNEVEN, np.inf))[0]
    slight = slightly_curved(problem, near, best.directions) & best.fits & ~tried
    counts = (~np.isnan(best.power)).sum(-1)
    for count in set(counts[slight].tolist()):
        best = challenged(
            best, problem, np.flatnonzero(slight & (counts == count)), near, count, equal_power
        )
    return best


def _at_best_level(
    problem: Problem, sources: int | None, equal_power: bool, start: Batch | None
) -> Outcome:
    """Very uneven channels are also tried at one level, which is kept if it helps."""
    found = searched(problem, sources, equal_power, start)
    level, uneven = at_one_level(problem, _UNEVEN)
    if not len(rows := np.flatnonzero(uneven & ~found.adequate)):
        return found
    guess = None if start is None else start[rows]
    rival = best_count(level.select(rows), sources, equal_power, guess)
    sharper = _SHARPER * _least_variance(rival) < _least_variance(found)[rows]
    wins = rival.fits & (sharper | ~found.fits[rows])
    return found.with_rows(rows, rival._replace(levelled=wins), wins)


def _least_variance(found: Outcome) -> Batch:
    return np.fmin.reduce(found.covariance.trace(0, 2, 3), axis=-1, initial=np.inf)


def _in_view(view: Manifold, found: Sources) -> Sources:
    """Keep the sources that are in view, or that look the same as a direction which is."""
    space, directions = view.space, found.directions.copy()
    if space.fov is not None:
        outside = space.distance(directions, space.confined(directions)) > 1e-9
        alike = ambiguities(view, directions[outside], found.covariance[outside], 1)
        directions[outside] = alike[:, 0]
    absent = np.isnan(directions[..., 0])
    kept = absent.argsort(-1, kind="stable")[:, : (~absent).sum(-1).max()]
    power = np.where(absent, np.nan, found.power)
    inverse_range = np.where(absent[..., np.newaxis], np.nan, found.inverse_range)
    directions, covariance, power = (pick(c, kept) for c in (directions, found.covariance, power))
    return Sources(
        directions,
        covariance,
        power,
        found.noise,
        found.fits,
        found.levelled,
        pick(inverse_range, kept),
    )


def _confined(space: Directions, found: Sources) -> Sources:
    """A fit may stray past the view's edge, or even the horizon, by a few deviations."""
    directions = space.confined(found.directions)
    offset = space.offset(found.directions, directions)
    variance = np.trace(found.covariance, axis1=-2, axis2=-1)
    strayed = np.sqrt((offset**2).sum(-1)) > _SIGMAS * np.sqrt(variance) + _WAVELENGTH_ERROR
    covariance = found.covariance + space.square_error(directions, offset) / 4
    fits = found.fits & ~strayed.any(-1)
    return found._replace(directions=directions, covariance=covariance, fits=fits)
