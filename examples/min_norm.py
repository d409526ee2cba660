"""The minimum-norm method (Kumaresan and Tufts, 1983), as a method of your own."""

import numpy as np


def min_norm(r, snapshots, spacing, fov):
    """Covariances [trials, M, M] -> angles [trials, 2] in degrees."""
    grid = np.arange(*fov, 0.05)
    steering = np.exp(
        -2j * np.pi * spacing * np.outer(range(r.shape[-1]), np.sin(np.radians(grid)))
    )
    noise = np.linalg.eigh(r).eigenvectors[..., :-2]
    null = np.abs(np.einsum("tk,tmk->tm", noise[:, 0], noise.conj()) @ steering)
    is_dip = (null < np.roll(null, 1, -1)) & (null <= np.roll(null, -1, -1))
    return grid[np.argsort(np.where(is_dip, null, np.inf))[:, :2]]
