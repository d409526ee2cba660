"""Exact and randomly drawn observations. Noise has unit power throughout."""

import numpy as np

from sigdoa.batches import Batch
from sigdoa.model.linalg import adjoint, diagonal


def source_covariance(snr_db: Batch, correlation: float = 0.0) -> Batch:
    """[..., K] -> [..., K, K], every pair having the same real correlation coefficient."""
    amplitude = 10 ** (snr_db / 20)
    coefficients = correlation + (1 - correlation) * np.eye(snr_db.shape[-1])
    return amplitude[..., :, None] * coefficients * amplitude[..., None, :]


def exact_covariance(steering: Batch, sources: Batch, gains: Batch | None = None) -> Batch:
    """R = A P A^H + I, the covariance of equation 3: [..., M, K], [..., K, K] -> [..., M, M].

    P is the sources' covariance at the first sensor. The `gains` [..., M] leave the noise alone.
    """
    response = steering / steering[..., :1, :]
    if gains is not None:
        response = gains[..., None] * response
    covariance = response @ sources @ adjoint(response)
    diagonal(covariance)[...] += 1
    return covariance


def complex_normal(shape: tuple[int, ...], rng: np.random.Generator) -> Batch:
    """Circular Gaussian draws of unit power."""
    return rng.normal(0, 0.5**0.5, (*shape, 2)).view(np.complex128)[..., 0]


def draw_gains(
    shape: tuple[int, ...], gain_db: float, phase_deg: float, rng: np.random.Generator
) -> Batch:
    """Complex sensor gains with Gaussian errors of the given rms."""
    magnitude = 10 ** (rng.normal(0, gain_db, shape) / 20)
    return magnitude * np.exp(1j * np.deg2rad(rng.normal(0, phase_deg, shape)))


def draw_snapshots(exact: Batch, snapshots: int, rng: np.random.Generator) -> Batch:
    """Equation 3 with Gaussian sources: [..., M, M] -> [..., M, N]."""
    return np.linalg.cholesky(exact) @ complex_normal((*exact.shape[:-1], snapshots), rng)


def draw_covariance(exact: Batch, snapshots: int, rng: np.random.Generator) -> Batch:
    """Equation 4 without the snapshots: a complex Wishart draw, [..., M, M] -> [..., M, M].

    This is Bartlett's decomposition (Goodman, 1963). The LQ factor of M x N white snapshots has
    Gaussians below a diagonal of chi variables. With N < M it has only N columns.
    """
    *batch, sensors, _ = exact.shape
    rank = min(sensors, snapshots)
    rows, columns = np.tril_indices(sensors, -1, rank)
    white = np.zeros((*batch, sensors, rank), np.complex128)
    white[..., rows, columns] = complex_normal((*batch, len(rows)), rng)
    steps = np.arange(rank)
    white[..., steps, steps] = np.sqrt(rng.standard_gamma(snapshots - steps, (*batch, rank)))
    factor = np.linalg.cholesky(exact) @ white
    return factor @ adjoint(factor) * (1 / snapshots)


def place_pairs(separations: Batch, fov: tuple[float, float], rng: np.random.Generator) -> Batch:
    """Put each pair uniformly at random inside `fov`: [B] -> [B, 2], ascending."""
    first = fov[0] + (fov[1] - fov[0] - separations) * rng.random(len(separations))
    return np.stack([first, first + separations], axis=-1)
