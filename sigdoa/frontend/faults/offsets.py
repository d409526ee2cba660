"""DC offsets, as against sources that stand still or lie at 0 Hz."""

from collections.abc import Callable

import numpy as np

from sigdoa.frontend.faults.waves import Waves
from sigdoa.frontend.moments import Moments
from sigdoa.support.batches import Batch
from sigdoa.support.errors import IdleError
from sigdoa.support.linalg import squared

_FEW_SNAPSHOTS = 32  # with more, subtracting a chance mean costs next to nothing
_CHANCE_OFFSET = 10  # times the mean's expected power


def offset_to_remove(
    moments: Moments, snapshots: float, local_means: Callable[[], Batch], waves: Waves
) -> tuple[Batch, bool]:
    """[M], and whether it is more than chance.

    `local_means` gives those [M, n] of short stretches from all along the samples.
    """
    mean, total = moments.mean, moments.covariance.trace().real
    if not mean.any():
        return mean, False
    if snapshots < _FEW_SNAPSHOTS and squared(mean).sum() * snapshots < _CHANCE_OFFSET * total:
        return 0 * mean, False
    uncertainty = moments.about(mean).covariance / snapshots
    loaded = uncertainty + 1e-12 * total * np.eye(len(mean))
    if np.vdot(mean, np.linalg.solve(loaded, mean)).real < 2 * len(mean) + _CHANCE_OFFSET:
        return mean, False

    def crookedness(vectors: Batch) -> float:
        return float(squared(vectors).sum() - waves.best(vectors)[0].sum())

    offset = waves.common_part(mean, uncertainty)
    if offset is None:
        # A source that stands still for a while, here and then there, leaves a mean as well.
        local = local_means()
        moving = crookedness(local - mean[:, np.newaxis]) > 2 * crookedness(local)
        offset = 0 * mean if moving else mean
    elif squared(mean - offset).sum() < 0.1 * squared(mean).sum():
        offset = mean
    if squared(offset).sum() / total > 1 - 1e-9:
        raise IdleError("every channel is constant; if that is the signal, give --keep-dc")
    return offset, bool(offset.any())
