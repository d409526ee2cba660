"""A method of your own that counts: the beamformer's peaks above half of the highest."""

import numpy as np


def beam_peaks(r, snapshots, spacing, fov):
    """Covariances [trials, M, M] -> angles [trials, any], strongest first, and counts [trials]."""
    grid = np.arange(*fov, 0.1)
    steering = np.exp(
        -2j * np.pi * spacing * np.outer(range(r.shape[-1]), np.sin(np.radians(grid)))
    )
    power = (steering.conj() * (r @ steering)).sum(-2).real
    is_peak = (power > np.roll(power, 1, -1)) & (power >= np.roll(power, -1, -1))
    is_peak &= power > power.max(-1, keepdims=True) / 2
    return grid[np.argsort(-power * is_peak)], is_peak.sum(-1)
