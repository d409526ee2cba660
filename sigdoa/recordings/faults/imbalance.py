"""IQ imbalance, which adds to each source a faint image in the mirrored direction.

A channel gives x + β x* in place of x. Noise and most signals are circular: E[x xᵀ] = 0. So to
first order the pseudo-covariance is C = diag(β) R* + R diag(β), and β follows by least squares,
weighted by R. A signal such as BPSK is not circular, but fills only its own block of the whitened
C (Schreier and Scharf, 2010), which is left out of the fit.
"""

import numpy as np

from sigdoa.model.misfit import chi_squared_limit
from sigdoa.recordings.moments import Moments
from sigdoa.recordings.notes import warn
from sigdoa.recordings.recording import Samples

_STEPS = 3  # before the non-circular signals are left out, and again after
_NONCIRCULAR = 0.3  # a singular value of the whitened C
_SIGMAS = 4
_LARGEST = 0.25  # an image at -12 dB is no imbalance


def _correction(beta: Samples) -> Samples:
    """x - β x*, as a matrix on the real parts."""
    real, imaginary, identity = np.diag(beta.real), np.diag(beta.imag), np.eye(len(beta))
    return np.block([[identity - real, -imaginary], [-imaginary, identity + real]])


def balancing(moments: Moments, snapshots: float) -> Samples | None:
    """The matrix on the real parts that undoes the imbalance, if the samples show any."""
    sensors, moments = len(moments.mean), moments.about(moments.mean)
    if snapshots < 8 * sensors or not moments.second.any():
        return None
    beta = np.zeros(sensors, complex)
    for step in range(2 * _STEPS):
        balanced = moments.mapped(_correction(beta))
        values, vectors = np.linalg.eigh(balanced.covariance)
        roots = np.sqrt(np.maximum(values, 1e-10 * values[-1]))[:, np.newaxis]
        u, v = vectors.conj().T / roots, vectors.conj().T * roots  # by β_m: u_m v_mᵀ + v_m u_mᵀ
        whitened = u @ balanced.pseudo_covariance @ u.T
        axes, sizes, _ = np.linalg.svd(whitened)
        chance = 3 * np.sqrt(sensors / snapshots)
        own = axes[:, sizes > (_NONCIRCULAR + chance if step >= _STEPS else np.inf)].conj().T
        whole, block = (
            _normal_equations(u, v, whitened),
            _normal_equations(own @ u, own @ v, own @ whitened @ own.T),
        )
        information = whole[0] - block[0] + 1e-6 * np.eye(sensors)
        beta = beta + np.linalg.solve(information, whole[1] - block[1])
        if not np.abs(beta).max() < _LARGEST:
            return None
    if 2 * snapshots * np.vdot(beta, information @ beta).real < chi_squared_limit(
        2 * sensors, _SIGMAS
    ):
        return None
    warn(
        f"corrected an IQ imbalance with images at up to {20 * np.log10(np.abs(beta).max()):.0f} dB"
    )
    return _correction(beta)


def _normal_equations(u: Samples, v: Samples, target: Samples) -> tuple[Samples, Samples]:
    cross = u.conj().T @ v
    information = (u.conj().T @ u) * (v.conj().T @ v) + cross * cross.conj().T
    return information, (u.conj() * (target @ v.conj())).sum(0)
