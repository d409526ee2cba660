"""Exact and randomly drawn observations. Noise has unit power throughout."""

import numpy as np

from sigdoa.support.batches import Batch
from sigdoa.support.linalg import adjoint


def source_covariance(snr_db: Batch, correlation: float = 0.0) -> Batch:
    """[..., K] -> [..., K, K], every pair having the same real correlation coefficient."""
    amplitude = 10 ** (snr_db / 20)
    coefficients = correlation + (1 - correlation) * np.eye(snr_db.shape[-1])
    return amplitude[..., :, None] * coefficients * amplitude[..., None, :]


def from_first_sensor(steering: Batch) -> Batch:
    """Equation 2 as the paper has it, with zero phase at the first sensor: [..., M, K]."""
    return steering / steering[..., :1, :]


def exact_covariance(response: Batch, sources: Batch, noise: Batch | None = None) -> Batch:
    """R = A P A^H + Q, the covariance of equation 3: [..., M, K], [..., K, K] -> [..., M, M].

    The noise's covariance Q is by default the identity.
    """
    noise = np.eye(response.shape[-2]) if noise is None else noise
    return response @ sources @ adjoint(response) + noise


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


def draw_qpsk(snr_db: Batch, correlation: float, snapshots: int, rng: np.random.Generator) -> Batch:
    """[B, K] -> [B, K, N]. Each source sends a common symbol with the probability √correlation."""
    batch, sources = snr_db.shape
    quadrants = rng.integers(4, size=(batch, sources + 1, snapshots))
    common = rng.random((batch, sources, snapshots)) < correlation**0.5
    symbols = np.exp(0.5j * np.pi * (np.arange(4) + 0.5))
    chosen = np.where(common, quadrants[:, :1], quadrants[:, 1:])
    return 10 ** (snr_db[..., np.newaxis] / 20) * symbols[chosen]


def draw_factor(exact: Batch, snapshots: int, rng: np.random.Generator) -> Batch:
    """F [..., M, min(M, N)], for which F F^H is a complex Wishart draw like X X^H.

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
    return np.linalg.cholesky(exact) @ white


def covariance_of(factor: Batch, snapshots: int) -> Batch:
    return factor @ adjoint(factor) * (1 / snapshots)


def snapshots_of(factor: Batch, snapshots: int, rng: np.random.Generator) -> Batch:
    """Gaussian snapshots X = F Q with X X^H = F F^H, for random orthonormal rows Q."""
    white = complex_normal((*factor.shape[:-2], factor.shape[-1], snapshots), rng)
    return factor @ np.linalg.inv(np.linalg.cholesky(white @ adjoint(white))) @ white


def snapshots_with(covariance: Batch, snapshots: int, rng: np.random.Generator) -> Batch:
    """Gaussian snapshots that have this sample covariance: [..., M, M] -> [..., M, N]."""
    values, vectors = np.linalg.eigh(covariance.astype(np.complex128))
    factor = vectors * np.sqrt(snapshots * values.clip(0))[..., np.newaxis, :]
    return snapshots_of(factor[..., -snapshots:], snapshots, rng)


def draw_covariance(exact: Batch, snapshots: int, rng: np.random.Generator) -> Batch:
    """Equation 4 without the snapshots: [..., M, M] -> [..., M, M]."""
    return covariance_of(draw_factor(exact, snapshots, rng), snapshots)
