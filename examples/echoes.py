"""A scene of your own: one signal and its delayed echoes, from either side of broadside."""

import numpy as np


def echoes(response, snr_db, snapshots, rng, parameter):
    """The array's response [trials, M, K] and SNRs [trials, K] -> snapshots [trials, M, N]."""
    trials, sensors, sources = response.shape

    def noise(*shape):
        return (rng.normal(size=shape) + 1j * rng.normal(size=shape)) / np.sqrt(2)

    signal = noise(trials, snapshots)
    paths = np.stack([np.roll(signal, round(k * parameter), -1) for k in range(sources)], 1)
    return response @ (10 ** (snr_db[..., None] / 20) * paths) + noise(trials, sensors, snapshots)


def either_side(trials, sources, fov, rng):
    """-> angles [trials, sources] in degrees."""
    return rng.uniform(0.1, 1, (trials, sources)) * np.resize(fov, sources)
