"""DC offsets, as against sources that stand still or lie at 0 Hz."""

import numpy as np

from sigdoa.errors import InputError
from sigdoa.model.linalg import squared
from sigdoa.recordings.faults.waves import Waves
from sigdoa.recordings.moments import Moments
from sigdoa.recordings.notes import warn
from sigdoa.recordings.recording import Samples

_FEW_SNAPSHOTS = 32  # with more, subtracting a chance mean costs next to nothing
_CHANCE_OFFSET = 10  # times the mean's expected power


def offset_to_remove(
    moments: Moments, snapshots: float, local_means: Samples, waves: Waves
) -> Samples:
    """[M]. `local_means` [M, n] are those of short stretches from all along the recording."""
    mean, total = moments.mean, moments.covariance.trace().real
    if not mean.any():
        return mean
    if snapshots < _FEW_SNAPSHOTS and squared(mean).sum() * snapshots < _CHANCE_OFFSET * total:
        return 0 * mean
    uncertainty = moments.about(mean).covariance / snapshots
    loaded = uncertainty + 1e-12 * total * np.eye(len(mean))
    if np.vdot(mean, np.linalg.solve(loaded, mean)).real < 2 * len(mean) + _CHANCE_OFFSET:
        return mean

    def crookedness(vectors: Samples) -> float:
        return float(squared(vectors).sum() - waves.best(vectors)[0].sum())

    offset = waves.common_part(mean, uncertainty)
    if offset is None:
        # A source that stands still for a while, here and then there, leaves a mean as well.
        moving = crookedness(local_means - mean[:, np.newaxis]) > 2 * crookedness(local_means)
        offset = 0 * mean if moving else mean
    elif squared(mean - offset).sum() < 0.1 * squared(mean).sum():
        offset = mean
    share = squared(offset).sum() / total
    if share > 1 - 1e-9:
        raise InputError("every channel is constant; if that is the signal, give --keep-dc")
    if offset.any():
        warn(
            f"removed DC offsets that held {share:.2%} of the power; "
            "if a source at broadside stands still or is at 0 Hz, give --keep-dc"
        )
    return offset
