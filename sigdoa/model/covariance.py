"""The sample covariance, and the averages that restore the rank of coherent sources."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sigdoa.support.batches import Batch, chunks, in_threads
from sigdoa.support.linalg import diagonal

_LEAST_NOISE = 1e-6  # of the whole power, about where single precision ends
_CACHE_ENTRIES = 2**14  # complex numbers handled at a time
_UNLOCKED_ENTRIES = 512  # NumPy lets other threads run only during a product that gives this many


def sample_covariance(snapshots: Batch) -> Batch:
    """Equation 4, R = X X^H / N: [..., M, N] -> [..., M, M], always in double precision.

    Single precision would lose the noise eigenvalues under a source of 60 dB.
    """
    *batch, sensors, count = snapshots.shape
    if snapshots.size <= _CACHE_ENTRIES:
        packed = _packed_product(snapshots)
    else:
        rows = snapshots.reshape(-1, sensors, count)
        packed = np.zeros((len(rows), sensors, sensors))
        spans = chunks(count, sensors, max(_CACHE_ENTRIES // len(rows), 1024 * sensors))
        size = sensors * spans[0].stop
        budget = max(_CACHE_ENTRIES, size * math.ceil(_UNLOCKED_ENTRIES / sensors**2))

        def add(part: slice) -> None:
            for block in chunks(part.stop - part.start, size, budget):
                for span in spans:
                    packed[part][block] += _packed_product(rows[part][block, :, span])

        in_threads(add, chunks(len(rows), sensors * count, 64 * _CACHE_ENTRIES))
        packed = packed.reshape(*batch, sensors, sensors)
    return (packed.mT + 1j * packed) * ((1 - 1j) / (2 * count))


def _packed_product(snapshots: Batch) -> Batch:
    """Re(X X^H) + Im(X X^H), which holds both as one is symmetric and the other antisymmetric.

    It is one real product, for half the work of the complex one.
    """
    double = np.ascontiguousarray(snapshots, np.complex128)
    return (double * (1 - 1j)).view(np.float64) @ double.view(np.float64).swapaxes(-1, -2)


def noise_power(eigenvalues: Batch, sources: int) -> Batch:
    """The mean of those that the sources leave, from ascending eigenvalues: [B, M] -> [B]."""
    noise = eigenvalues[:, : max(1, eigenvalues.shape[-1] - sources)].mean(-1)
    return np.maximum(noise, _LEAST_NOISE * eigenvalues.mean(-1))


def equalised(covariance: Batch) -> Batch:
    """With unit power on every channel."""
    scale = diagonal(covariance) ** -0.5
    return covariance * scale[..., :, np.newaxis] * scale[..., np.newaxis, :]


def forward_backward(covariance: Batch) -> Batch:
    """(R + J R* J) / 2, the average with the line read backwards (Pillai and Kwon, 1989)."""
    return (covariance + covariance[..., ::-1, ::-1].conj()) / 2


def smooth(covariance: Batch, subarray: int) -> Batch:
    """The average over all runs of `subarray` sensors (Shan, Wax and Kailath, 1985)."""
    blocks = sliding_window_view(covariance, (subarray, subarray), axis=(-2, -1))
    return blocks.diagonal(0, -4, -3).mean(-1)
