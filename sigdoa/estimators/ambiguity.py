"""Directions that an array cannot tell apart, such as grating lobes and the ends of a line."""

import numpy as np

from sigdoa.model.manifold import Manifold
from sigdoa.model.patterns import across
from sigdoa.model.scan import strongest_directions
from sigdoa.support.batches import Batch, chunks
from sigdoa.support.linalg import adjoint, squared

_SIGMAS = 4
_LOBES = 3
_SIDE_LOBE = 0.5  # the loss beyond which a lobe is no ambiguity, however vague the source
_CHUNK_ENTRIES = 2**18


def ambiguities(view: Manifold, directions: Batch, covariance: Batch, lobes: int = _LOBES) -> Batch:
    """Peaks of each source's beam pattern in `view` that the data cannot tell from the source.

    [n, C], [n, D, D] -> [n, lobes, C], with NaN for the others. A small error e of direction costs
    the match |a^H a'|² / M² the variance of the phases 2π p · e. A lobe that loses no more than an
    error of four deviations does is as plausible as that error.
    """
    found = [np.empty((0, lobes, directions.shape[-1]))]
    for part in chunks(len(directions), view.sensors**2, _CHUNK_ENTRIES):
        own = directions[part, np.newaxis]
        steering = view.response(own)
        slopes = across(steering, view.derivatives(own, steering))[:, :, 0]
        peaks = view.space.confined(strongest_directions(view, steering @ adjoint(steering), lobes))
        loss = 1 - squared(adjoint(steering) @ view.response(peaks) / view.sensors)[:, 0]
        blur = np.vecdot(slopes, slopes @ covariance[part]).real.mean(-1, keepdims=True)
        limit = np.minimum(1e-6 - np.expm1(-(_SIGMAS**2) * blur), _SIDE_LOBE)
        found.append(np.where((loss < limit)[..., np.newaxis], peaks, np.nan))
    return np.concatenate(found)


def aliases(manifold: Manifold, directions: Batch, covariance: Batch, lobes: int = _LOBES) -> Batch:
    """The ambiguities anywhere but in the source's own beam."""
    everywhere = manifold.with_aliases
    others = ambiguities(everywhere, directions, covariance, lobes)
    apart = everywhere.space.distance(directions[:, np.newaxis], others) > manifold.beamwidth / 2
    return np.where(apart[..., np.newaxis], others, np.nan)
