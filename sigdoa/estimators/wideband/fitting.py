"""The directions that maximise the mixture's likelihood, and their deviations."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sigdoa.estimators.wideband.mixture import Mixture, background
from sigdoa.support.batches import Batch
from sigdoa.support.stencils import stencil, uphill_inverse

# Neighbouring bins share a window's main lobe, and a room's early echoes bias them all alike.
_SCATTER = 2.5  # a factor on the variance
_ROOM_BIAS = (0.022, 0.011)  # a deviation of w, for steady sounds and for onsets


class MixtureFit(NamedTuple):
    directions: Batch  # [K, C]
    covariance: Batch  # [K, D, D]
    gains: Batch  # [K], the weighted log likelihood that each source adds to the others
    others: Batch  # [tiles, K], the likelihood without each source
    likelihoods: Batch  # [tiles], with them all


def refined(mixture: Mixture, directions: Batch, steps: int) -> MixtureFit:
    """Newton's method for each source with the others held, on differences over a stencil.

    The covariance is the sandwich H⁻¹ (Σ g gᵀ) H⁻¹ of the clusters' gradients g (Huber, 1967).
    """
    search, count = mixture.bins.search, len(directions)
    manifold, unit = search.manifold, search.step / 6
    points, slope, curvature = stencil(manifold.space.dimensions)
    offsets, apart = np.tile(unit * points, (count, 1)), 1 - np.eye(count, dtype=np.float32)
    for _ in range(steps):
        ratios = mixture.ratios(manifold.space.moved(directions.repeat(len(points), 0), offsets))
        centres = ratios[:, :: len(points)].copy()
        shares = mixture.shares(centres)
        others = centres * shares @ apart + background(shares)
        logs = np.log(others.repeat(len(points), 1) + shares.repeat(len(points)) * ratios)
        sums = mixture.by_cluster(logs).reshape(-1, count, len(points))
        inverse = uphill_inverse(np.moveaxis(curvature @ sums.sum(0).T, -1, 0), 1e-9)
        step = np.matvec(inverse, sums.sum(0) @ slope.T).clip(-3, 3)
        directions = manifold.space.moved(directions, unit * step)
        directions = manifold.space.confined(directions) if manifold.space.limited else directions
    gradients = (sums @ slope.T).transpose(1, 2, 0)
    covariance = _SCATTER * unit**2 * inverse @ gradients @ gradients.swapaxes(1, 2) @ inverse
    bias = np.interp(mixture.bins.onset_share, (0, 1), _ROOM_BIAS)
    covariance += bias**2 * np.eye(manifold.space.dimensions)
    gains = sums[..., 0].sum(0) - mixture.weights @ np.log(others + shares)
    return MixtureFit(directions, covariance, gains, others, centres @ shares + background(shares))


def growing_fits(mixture: Mixture, most: int, steps: int) -> Iterator[MixtureFit]:
    """One source after another is added at the best point of the search."""
    points = mixture.bins.search.points
    directions, likelihoods = points[:0], np.ones(len(mixture.weights), np.float32)
    for _ in range(most):
        best = points[[mixture.scan(likelihoods).argmax()]]
        yield (fit := refined(mixture, np.concatenate([directions, best]), steps))
        directions, likelihoods = fit.directions, fit.likelihoods
