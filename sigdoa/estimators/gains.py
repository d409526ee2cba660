"""An array's response to one source in a known direction, and each channel's gain from it."""

import math

import numpy as np

from sigdoa.estimators.estimator import Estimator
from sigdoa.estimators.methods import METHODS
from sigdoa.estimators.problem import Request
from sigdoa.frontend.observation import Narrowband
from sigdoa.model.covariance import equalised
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError
from sigdoa.support.linalg import diagonal, squared

_MAX_PHASE_ERROR = math.radians(10)  # rms that noise may leave on any channel
_MAX_SECOND_SOURCE = 0.05  # power relative to the first
_MAX_CLUTTER = 0.25  # likewise for correlated noise, which turns phases by as many radians
_MAX_RIVAL = 0.3  # the second eigenvalue over the first
_ROUNDS = 50
_NOT_DOMINANT = (
    "no one wavefront dominates the recording, which may hold more than one source, echoes or "
    "correlated noise; calibration needs one source well above all else"
)


def channel_gains(observation: Narrowband, direction: Batch) -> Batch:
    """[M], from a direction [1, C]."""
    manifold, covariance, snapshots = (
        observation.manifold,
        observation.covariance,
        observation.snapshots,
    )
    response, clutter = _dominant_wavefront(equalised(covariance), snapshots)
    gains = response * np.sqrt(diagonal(covariance)) / manifold.response(direction)[:, 0]
    if clutter > _MAX_PHASE_ERROR**2:  # harmless if it is only coloured noise
        corrected = covariance / np.outer(gains, gains.conj())
        found = Estimator(METHODS["auto"], Request())(manifold, corrected, snapshots)
        levels = np.sort(10 ** (found.snr_db / 10))
        if not found.fits or levels[:-1].sum() > _MAX_SECOND_SOURCE * levels[-1]:
            raise InputError(_NOT_DOMINANT)
    return gains


def principal_waves(covariances: Batch) -> Batch:
    """[F, M, M] -> [F, M]. Unlike in `channel_gains`, a sensor may lie in a null."""
    values, vectors = np.linalg.eigh(covariances)
    if not (values[:, -2] < _MAX_RIVAL * values[:, -1]).mean() > 0.25:
        raise InputError(_NOT_DOMINANT)
    return vectors[..., -1]


def _dominant_wavefront(coherence: Batch, snapshots: int) -> tuple[Batch, float]:
    """The rank-one fit to the entries off the diagonal, which no channel's own noise reaches.

    Also returns the largest eigenvalue that is left beyond chance, as a share of the fit's.
    """
    signal, sensors = coherence.copy(), len(coherence)
    for _ in range(_ROUNDS):
        values, vectors = np.linalg.eigh(signal)
        response = vectors[:, -1] * np.sqrt(values[-1])
        diagonal(signal)[...] = np.minimum(squared(response), 1)
    share = diagonal(signal)  # of each channel's power
    chance = 4 * (1 - share.mean()) * math.sqrt(sensors / snapshots)
    clutter = float((np.abs(values[:-1]).max() - chance) / values[-1])
    # Under noise that is correlated, or on too few sensors to tell, it must outweigh the noise.
    if clutter > _MAX_CLUTTER or ((clutter > 0 or sensors < 4) and share.mean() < 0.5):
        raise InputError(_NOT_DOMINANT)
    snr = share / np.maximum(1 - share, 1e-12)
    if not (1 + 1 / snr.sum()) / (2 * snapshots * snr.min()) < _MAX_PHASE_ERROR**2:
        raise InputError("the source is too weak to calibrate on; record it louder or for longer")
    return response, clutter
