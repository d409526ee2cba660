"""IQ imbalance, which adds to each source a faint image in the mirrored direction.

A channel gives x + β x* in place of x. Noise and most signals are circular: E[x xᵀ] = 0. So to
first order the pseudo-covariance is C = diag(β) R* + R diag(β), and β follows by least squares,
weighted by R. A signal such as BPSK is not circular, and holds its own singular vector of the
whitened C (Schreier and Scharf, 2010). β is believed if it leaves fewer such vectors.
"""

import numpy as np

from sigdoa.frontend.moments import Moments
from sigdoa.support.batches import Batch

_STEPS = 4
_MOST_NONCIRCULAR = 8
_CHANCE = 3.5  # times sqrt(M / N); a circular signal's singular values stay below 2.83 times
_LARGEST = 0.25  # an image at -12 dB is no imbalance


def correction(beta: Batch, bands: int = 1) -> Batch:
    """x - β x*, as a matrix on the real parts. Of two bands, each holds the other's image."""
    mixing = np.kron(np.eye(bands)[::-1], np.diag(beta))
    identity = np.eye(len(mixing))
    return np.block(
        [[identity - mixing.real, -mixing.imag], [-mixing.imag, identity + mixing.real]]
    )


def imbalance(moments: Moments, snapshots: float, bands: int = 1) -> Batch | None:
    """β [M], if the samples show any. With two `bands`, they are one band above its mirror."""
    size, moments = len(moments.mean), moments.about(moments.mean)
    if snapshots < 8 * size or not moments.second.any():
        return None
    chance = _CHANCE * np.sqrt(size / snapshots)
    apparent = int((_whitened(moments)[-1] > chance).sum())
    for noncircular in range(min(apparent, _MOST_NONCIRCULAR + 1)):
        beta = _fit(moments, noncircular, bands)
        if beta is not None:
            left = _whitened(moments.mapped(correction(beta, bands)))[-1]
            if left[noncircular] < chance:
                return beta
    return None


def _whitened(moments: Moments) -> tuple[Batch, Batch, Batch]:
    """The whitener u along C's singular vectors, its product v with R, and the singular values."""
    values, vectors = np.linalg.eigh(moments.covariance)
    roots = np.sqrt(np.maximum(values, 1e-10 * values[-1]))[:, np.newaxis]
    u, v = vectors.conj().T / roots, vectors.conj().T * roots
    axes, sizes, _ = np.linalg.svd(u @ moments.pseudo_covariance @ u.T)
    return axes.conj().T @ u, axes.conj().T @ v, sizes


def _fit(moments: Moments, noncircular: int, bands: int) -> Batch | None:
    """Gauss-Newton steps. The whitened C's slope by β_m is u_m v_mᵀ + v_m u_mᵀ."""
    sensors = len(moments.mean) // bands
    beta, shared = np.zeros(sensors, complex), np.tile(np.eye(sensors), bands)
    for _ in range(_STEPS):
        balanced = moments.mapped(correction(beta, bands))
        u, v, _ = (part[noncircular:] for part in _whitened(balanced))
        v = np.roll(v, sensors, axis=1)
        cross = u.conj().T @ v
        information = (u.conj().T @ u) * (v.conj().T @ v) + cross * cross.conj().T
        information = shared @ information @ shared.T + 1e-6 * np.eye(sensors)
        slope = (u.conj() * (u @ balanced.pseudo_covariance @ u.T @ v.conj())).sum(0)
        beta = beta + np.linalg.solve(information, shared @ slope)
        if not np.abs(beta).max() < _LARGEST:
            return None
    return beta
