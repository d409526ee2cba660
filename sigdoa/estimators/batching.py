"""Running an estimator over a batch of any size, in bounded memory."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sigdoa.estimators.assessment import assess
from sigdoa.estimators.inputs import pose
from sigdoa.estimators.problem import Problem, Quality
from sigdoa.estimators.result import Details, Estimate
from sigdoa.model.band import Band

# Gives omega [B, K], and its quality if the method works that out itself.
Estimator = Callable[[Problem], tuple[Tensor, Quality | None]]

_CHUNK_ENTRIES = {"cpu": 2**18, "cuda": 2**23}
_SNR_LIMIT = 1e12


def run_batch(estimator: Estimator, covariance: Tensor, snapshots: int, band: Band) -> Estimate:
    *batch, sensors, _ = covariance.shape
    flat = covariance.reshape(-1, sensors, sensors)
    size = max(1, _CHUNK_ENTRIES.get(flat.device.type, 2**18) // sensors**2)
    if len(flat) <= size:
        return _run_chunk(estimator, flat, snapshots, band, batch)
    parts = []
    for chunk in flat.split(size):
        part = _run_chunk(estimator, chunk, snapshots, band, [len(chunk)])
        parts.append((part.angles, part.std, part.snr_db, part.fits))
    angles, std, snr_db, fits = zip(*parts, strict=True)
    details = Details(_join(std, batch), _join(snr_db, batch), np.concatenate(fits).reshape(batch))
    return Estimate(_join(angles, batch), band.spacing, details)


@torch.inference_mode()
def _run_chunk(
    estimator: Estimator, covariance: Tensor, snapshots: int, band: Band, batch: list[int]
) -> Estimate:
    problem, loading = pose(covariance, snapshots, band)
    omega, quality = estimator(problem)
    omega, order = band.fold(omega).sort()  # NaN goes last
    angles = band.degrees(omega).cpu().numpy().reshape(*batch, omega.shape[-1])
    quality = quality and quality.reordered(order)
    return Estimate(
        angles, band.spacing, partial(_details, problem, loading, omega, quality, batch)
    )


@torch.inference_mode()
def _details(
    problem: Problem, loading: Tensor, omega: Tensor, quality: Quality | None, batch: list[int]
) -> Details:
    quality = quality or assess(problem, omega)
    shape = (*batch, omega.shape[-1])
    snr = quality.power / (quality.noise - loading).clamp(min=0).unsqueeze(-1)
    snr_db = 10 * snr.nan_to_num().clamp(1 / _SNR_LIMIT, _SNR_LIMIT).log10()
    return Details(
        problem.band.deviation_degrees(omega, quality.deviation).cpu().numpy().reshape(shape),
        snr_db.masked_fill(omega.isnan(), torch.nan).cpu().numpy().reshape(shape),
        quality.fits.cpu().numpy().reshape(batch),
    )


def _join(parts: Sequence[NDArray[Any]], batch: list[int]) -> NDArray[Any]:
    width = max(part.shape[-1] for part in parts)
    padded = [
        np.pad(part, ((0, 0), (0, width - part.shape[-1])), constant_values=np.nan)
        for part in parts
    ]
    return np.concatenate(padded).reshape(*batch, width)
