"""Running an estimator over a batch of any size, in bounded memory."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sigdoa.chunks import spans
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
    chunks = spans(flat.shape[0], sensors**2, _CHUNK_ENTRIES["cpu" if flat.is_cpu else "cuda"])
    if len(chunks) == 1:
        return _run_chunk(estimator, flat, snapshots, band, batch)
    parts = []
    for chunk in chunks:
        part = _run_chunk(estimator, flat[chunk], snapshots, band, [len(flat[chunk])])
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
    omega = band.fold(omega)
    angles = band.degrees(omega).reshape(*batch, omega.shape[-1])
    angles.sort()  # NaN goes last
    return Estimate(
        angles, band.spacing, partial(_details, problem, loading, omega, quality, batch)
    )


@torch.inference_mode()
def _details(
    problem: Problem,
    loading: Tensor | float,
    omega: Tensor,
    quality: Quality | None,
    batch: list[int],
) -> Details:
    omega, order = omega.sort()
    quality = quality.reordered(order) if quality else assess(problem, omega)
    shape = (*batch, omega.shape[-1])
    snr = quality.power / (quality.noise.unsqueeze(-1) - loading).clamp(min=0)
    snr_db = 10 * snr.nan_to_num().clamp(1 / _SNR_LIMIT, _SNR_LIMIT).log10()
    return Details(
        problem.band.deviation_degrees(omega, quality.deviation).reshape(shape),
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
