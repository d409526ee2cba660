"""`auto`: the best fit to the channels as they are or at one level, and what of it is in view."""

from dataclasses import replace

import numpy as np

from sigdoa.estimators.ambiguity import ambiguities
from sigdoa.estimators.auto.search import best_count
from sigdoa.estimators.levels import at_one_level
from sigdoa.estimators.problem import Problem, Sources
from sigdoa.model.coarray import capacity
from sigdoa.model.directions import Directions
from sigdoa.model.manifold import Manifold
from sigdoa.support.batches import Batch, merged, pick

_UNEVEN = 10**0.6  # ratio of the channels' powers from which their gains may spoil a fit
_SHARPER = 4  # ratio of variances by which a levelled fit must beat a trusted one
_SIGMAS = 4
_WAVELENGTH_ERROR = 0.03  # relative; it alone can put a source beyond the horizon


def auto(
    problem: Problem, sources: int | None, equal_power: bool = False, start: Batch | None = None
) -> Sources:
    """Without `sources`, K is the largest count in the batch. `start` is another guess to try."""
    view = problem.manifold
    if sources is not None:
        return _confined(view.space, _best_fit(problem, sources, equal_power, start))
    # A source out of view must be modelled too, or its side lobes would be counted.
    found = _best_fit(replace(problem, manifold=view.without_fov), None, equal_power, start)
    # As many sources as the array can hold imitate any larger number.
    full = (~np.isnan(found.power)).sum(-1) >= max(capacity(view), 2)
    return _confined(view.space, _in_view(view, found._replace(fits=found.fits & ~full)))


def _best_fit(
    problem: Problem, sources: int | None, equal_power: bool, start: Batch | None
) -> Sources:
    """Very uneven channels are also tried at one level, which is kept if it helps."""
    found, adequate = best_count(problem, sources, equal_power, start)
    if adequate.all():
        return found
    level, uneven = at_one_level(problem, _UNEVEN)
    if not len(rows := np.flatnonzero(uneven & ~adequate)):
        return found
    guess = None if start is None else start[rows]
    rival, _ = best_count(level.select(rows), sources, equal_power, guess)
    sharper = _SHARPER * _least_variance(rival) < _least_variance(found)[rows]
    wins = rival.fits & (sharper | ~found.fits[rows])
    winners = [column[wins] for column in rival._replace(levelled=wins)]
    return Sources(*merged(len(problem), [(slice(None), found), (rows[wins], winners)]))


def _least_variance(found: Sources) -> Batch:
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
    return Sources(
        pick(directions, kept), pick(found.covariance, kept), pick(power, kept), *found[3:]
    )


def _confined(space: Directions, found: Sources) -> Sources:
    """A fit may stray past the view's edge, or even the horizon, by a few deviations."""
    directions = space.confined(found.directions)
    offset = space.offset(found.directions, directions)
    variance = np.trace(found.covariance, axis1=-2, axis2=-1)
    strayed = np.sqrt((offset**2).sum(-1)) > _SIGMAS * np.sqrt(variance) + _WAVELENGTH_ERROR
    covariance = found.covariance + space.square_error(directions, offset) / 4
    fits = found.fits & ~strayed.any(-1)
    return Sources(directions, covariance, found.power, found.noise, fits, found.levelled)
