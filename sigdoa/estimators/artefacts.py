"""Not counting what the observation itself can make of a source: its ghosts, and its smear.

A bare covariance says nothing of clipping, bandwidth or time, so nothing here applies to one.
"""

from collections.abc import Callable

import numpy as np

from sigdoa.estimators.result import Estimate
from sigdoa.frontend.observation import Narrowband
from sigdoa.support.batches import Batch
from sigdoa.support.linalg import adjoint, squared

_CLIPPING_PRODUCTS_DB = 8.0  # below the strongest source, a hard limiter's ghosts begin
_WIDEST, _FURTHEST = 0.15, 2  # beamwidths: the spread of a smear, and the reach of its faint parts
_SPREAD = 1.2  # the most, over the distance between the halves; steady motion gives 0.58


def without_artefacts(found: Estimate, observation: Narrowband) -> Estimate:
    if len(found.directions) < 2:
        return found
    if observation.saturated:
        found = found.only(found.snr_db >= found.snr_db.max() - _CLIPPING_PRODUCTS_DB)
    if observation.leakage:
        powers = 10 ** (found.snr_db / 10)
        found = found.only(powers > observation.leakage * powers.sum())
    if observation.bandwidth:  # a band of frequencies smears a source along w
        reach = 4 * observation.bandwidth * np.linalg.norm(found.directions, axis=-1)
        found = _merged(found, reach)
    if observation.halves and len(found.directions) > 1:
        found = _without_motion(found, observation.halves)
    return found


def _distances(found: Estimate) -> Batch:
    return found.manifold.space.distance(found.directions[:, np.newaxis], found.directions)


def _merged(found: Estimate, reach: Batch) -> Estimate:
    """Sources that are less than `reach` [K] apart become one, at their centre of power."""
    space, distances = found.manifold.space, _distances(found)
    near = distances < np.maximum(reach[:, np.newaxis], reach)
    np.fill_diagonal(near, False)
    if not near.any():
        return found
    first, second = np.unravel_index(np.where(near, distances, np.inf).argmin(), near.shape)
    rest, powers = (
        np.delete(np.arange(len(near)), second),
        10 ** (found.snr_db[[first, second]] / 10),
    )
    offset = space.offset(found.directions[first], found.directions[second])
    merged = found.only(rest)  # a copy, in which `first` has kept its place
    merged.directions[first] = space.confined(
        found.directions[first] + offset * powers[1] / powers.sum()
    )
    merged.details.covariance[first] = min(found.details.covariance[[first, second]], key=np.trace)
    merged.snr_db[first] = 10 * np.log10(powers.sum())
    merged.ambiguous[first] &= found.ambiguous[second]
    return _merged(merged, reach[rest])


def _without_motion(found: Estimate, halves: Callable[[], Batch | None]) -> Estimate:
    """A source that moves by d is spread with the deviation d / √12, as a close pair would be.

    But its places in the window's two halves lie d / 2 apart, whereas a pair's centre stays.
    """
    space, beamwidth = found.manifold.space, found.manifold.beamwidth

    def reach(spread: Batch | float, total_db: Batch) -> Batch:
        """A pair with the shares s and 1 - s is spread by its distance times √(s (1 - s))."""
        share = np.minimum(10 ** ((found.snr_db - total_db) / 10), 0.5)
        return np.minimum(spread / np.sqrt(share * (1 - share)), _FURTHEST * beamwidth)

    near = _distances(found) < _FURTHEST * beamwidth
    widest = reach(_WIDEST * beamwidth, np.where(near, found.snr_db, -np.inf).max(1))
    groups = _merged(found, widest)
    if groups is found or (covariances := halves()) is None:
        return found
    owners = space.distance(found.directions[:, np.newaxis], groups.directions).argmin(1)
    moved = np.linalg.norm(np.diff(_shifts(groups, covariances), axis=0)[0], axis=-1)[owners]
    return _merged(found, np.minimum(reach(_SPREAD * moved, groups.snr_db[owners]), widest))


def _shifts(found: Estimate, covariances: Batch) -> Batch:
    """Of each source in each covariance, by monopulse with the others nulled: [2, K, D]."""
    steering = found.manifold.response(found.directions)
    beams = np.linalg.pinv(steering)
    slopes = found.manifold.derivatives(found.directions, steering)
    slopes -= np.tensordot(steering @ beams, slopes, 1)
    signals = covariances @ adjoint(beams)
    powers = np.einsum("km,hmk->hk", beams, signals).real[..., np.newaxis]
    return np.einsum("mkd,hmk->hkd", slopes.conj(), signals).real / powers / squared(slopes).sum(0)
