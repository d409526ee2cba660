"""Exact and randomly drawn observations. Noise has unit power throughout."""

import numpy as np
import torch
from torch import Tensor

from sigdoa.model.array import steering, to_omega


def source_covariance(snr_db: Tensor, correlation: float = 0.0) -> Tensor:
    """[..., K] -> [..., K, K], every pair having the same real correlation coefficient."""
    amplitude = 10 ** (snr_db / 20)
    identity = torch.eye(snr_db.shape[-1], dtype=torch.complex128, device=snr_db.device)
    coefficients = correlation + (1 - correlation) * identity
    return amplitude.unsqueeze(-1) * coefficients * amplitude.unsqueeze(-2)


def array_covariance(response: Tensor, sources: Tensor) -> Tensor:
    """R = A P A^H + I, the covariance of equation 3: [..., M, K], [..., K, K] -> [..., M, M]."""
    covariance = response @ sources @ response.mH
    covariance.diagonal(dim1=-2, dim2=-1).add_(1)
    return covariance


def exact_covariance(
    angles: Tensor,
    snr_db: Tensor,
    sensors: int,
    spacing: float,
    correlation: float = 0.0,
    gains: Tensor | None = None,
) -> Tensor:
    """[..., K] -> [..., M, M]. The complex `gains` [..., M] act on the sources, not the noise."""
    response = steering(to_omega(angles, spacing), sensors)
    if gains is not None:
        response = gains.unsqueeze(-1) * response
    return array_covariance(response, source_covariance(snr_db, correlation))


def complex_normal(shape: tuple[int, ...], rng: np.random.Generator) -> Tensor:
    """Circular Gaussian draws of unit power."""
    return torch.view_as_complex(torch.from_numpy(rng.normal(0, 0.5**0.5, (*shape, 2))))


def draw_gains(
    shape: tuple[int, ...], gain_db: float, phase_deg: float, rng: np.random.Generator
) -> Tensor:
    """Complex sensor gains with Gaussian errors of the given rms."""
    magnitude = 10 ** (rng.normal(0, gain_db, shape) / 20)
    return torch.from_numpy(magnitude * np.exp(1j * np.deg2rad(rng.normal(0, phase_deg, shape))))


def draw_snapshots(exact: Tensor, snapshots: int, rng: np.random.Generator) -> Tensor:
    """Equation 3 with Gaussian sources: [..., M, M] -> [..., M, N]."""
    return torch.linalg.cholesky(exact) @ complex_normal((*exact.shape[:-1], snapshots), rng)


def draw_covariance(exact: Tensor, snapshots: int, rng: np.random.Generator) -> Tensor:
    """Equation 4 without the snapshots: a complex Wishart draw, [..., M, M] -> [..., M, M].

    This is Bartlett's decomposition. The LQ factor of M x N white snapshots has Gaussians below
    a diagonal of chi variables. With N < M it has only N columns, and the draw is singular.
    """
    *batch, sensors, _ = exact.shape
    rank = min(sensors, snapshots)
    rows, columns = torch.tril_indices(sensors, rank, -1)
    white = torch.zeros((*batch, sensors, rank), dtype=torch.complex128)
    white[..., rows, columns] = complex_normal((*batch, len(rows)), rng)
    chi = np.sqrt(rng.standard_gamma(snapshots - np.arange(rank), (*batch, rank)))
    white.diagonal(dim1=-2, dim2=-1).copy_(torch.from_numpy(chi))
    factor = torch.linalg.cholesky(exact) @ white
    return factor @ factor.mH / snapshots


def place_pairs(separations: Tensor, fov: tuple[float, float], rng: np.random.Generator) -> Tensor:
    """Put each pair uniformly at random inside `fov`: [B] -> [B, 2], ascending."""
    room = fov[1] - fov[0] - separations
    first = fov[0] + room * torch.from_numpy(rng.random(len(separations)))
    return torch.stack([first, first + separations], dim=-1)
