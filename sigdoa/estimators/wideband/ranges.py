"""Where a sound's wavefront may be curved, the same search is run in the near field."""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from sigdoa.estimators.result import Estimate
from sigdoa.estimators.wideband.bins import Bins
from sigdoa.estimators.wideband.counting import find
from sigdoa.estimators.wideband.mixture import bin_ratios
from sigdoa.estimators.wideband.search import Search, search_of
from sigdoa.model.near_field import NearField, near_field
from sigdoa.support.batches import Batch

_AROUND = 2  # steps of the search
_PROBES = np.array([0, 0.05, 0.12])  # of s; rooms leave too much doubt to report one below 0.03


def nearer(bins: Bins, far: Estimate, sources: int | None) -> tuple[Estimate, Search] | None:
    """The estimate on the near manifold and its search, if any of its sources shows a curvature."""
    if (near := near_field(far.manifold)) is None:
        return None
    near = near.at_one_level
    bins = replace(bins, search=search_of(near, bins.search.bins))
    if far.fits and not _may_be_curved(bins.loaded(), near, far):
        return None
    if near.space.dimensions > 2:
        bins = replace(bins, search=replace(bins.search, only=_around(far, near, bins.search.step)))
    if not len(bins.search.points) or bins.search.is_too_large:
        return None
    found = find(bins, sources)
    ambiguous = found.ambiguous | (bins.search.only is not None and far.ambiguous.any())
    found = Estimate(near, found.directions, found.details._replace(ambiguous=ambiguous))
    return (found, bins.search) if np.isfinite(flattened(found).range).any() else None


def _around(far: Estimate, near: NearField, step: float) -> Batch:
    """Two angles and a range are too many to scan, so only the far directions' surroundings are."""
    offsets = step * np.array(list(product(range(-_AROUND, _AROUND + 1), repeat=2)))
    space, centres = far.manifold.space, far.directions.repeat(len(offsets), 0)
    patch = space.confined(space.moved(centres, np.tile(offsets, (len(far.directions), 1))))
    curvatures = np.linspace(0, near.space.nearest, math.ceil(near.space.nearest / step) + 1)
    return np.concatenate([near.space.joined(patch, s) for s in curvatures])


def _may_be_curved(bins: Bins, near: NearField, far: Estimate) -> bool:
    if not far.count:
        return False
    probes = np.array([near.space.joined(far.directions, s) for s in _PROBES])
    ratios = bin_ratios(bins.matches(probes.reshape(-1, probes.shape[-1])), near.sensors)
    scores = (bins.weights.ravel() @ np.log1p(ratios)).reshape(probes.shape[:2])
    return bool((scores[1:] > scores[0]).any())


def flattened(found: Estimate) -> Estimate:
    """From the near manifold to the array's own, with the curvatures as ranges."""
    if not isinstance(near := found.manifold, NearField):
        return found
    directions, covariance, inverse = near.flattened(found.directions, found.details.covariance)
    details = found.details._replace(covariance=covariance, inverse_range=inverse)
    return Estimate(near.far, near.far.space.confined(directions), details).ascending()
