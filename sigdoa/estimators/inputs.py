"""Checking what callers pass, and turning covariances into a `Problem`."""

import math
import numbers
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sigdoa.errors import InputError
from sigdoa.estimators.problem import Problem
from sigdoa.model.array import MAX_SENSORS, MIN_SENSORS
from sigdoa.model.band import Band
from sigdoa.model.covariance import diagonal

_HERMITIAN_TOLERANCE = 1e-4  # of the mean diagonal; enough for a matrix printed with five digits
_NEGATIVE_TOLERANCE = 1e-3
_DYNAMIC_RANGE = 1e-8


def as_tensor(values: Any, name: str) -> Tensor:
    """Share the caller's memory where possible. Nothing downstream writes to it."""
    if isinstance(values, Tensor):
        return values.detach()
    array = np.asarray(values)
    if array.dtype.kind not in "iufc":
        raise InputError(f"{name} must be an array of numbers, not of {array.dtype}")
    if array.dtype.char in "gG":  # long doubles, which PyTorch lacks
        array = array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)
    if not array.dtype.isnative or not array.flags.writeable or min(array.strides, default=0) < 0:
        array = array.astype(array.dtype.newbyteorder("="))
    return torch.from_numpy(array)


def whole_number(value: Any, name: str, low: int, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value % 1 != 0:
        raise InputError(f"{name} must be a whole number, not {value!r}")
    number = int(float(value))
    if not low <= number <= high:
        limits = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{name} must be {limits}, not {number}")
    return number


def positive_number(value: Any, name: str) -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}")
    return float(value)


def require_sensors(sensors: int) -> None:
    if not MIN_SENSORS <= sensors <= MAX_SENSORS:
        raise InputError(f"sigdoa takes {MIN_SENSORS} to {MAX_SENSORS} sensors, not {sensors}")


def require_square(covariance: Tensor) -> None:
    if covariance.ndim < 2 or covariance.shape[-1] != covariance.shape[-2]:
        raise InputError(
            f"a covariance is [..., M, M], not {list(covariance.shape)}; "
            "if these are snapshots, pass sigdoa.covariance(x)"
        )
    require_sensors(covariance.shape[-1])


def pose(covariance: Tensor, snapshots: int, band: Band) -> tuple[Problem, Tensor | float]:
    """Bring [B, M, M] to unit trace, and add the little noise that hides rounding errors.

    Returns the problem, and the added noise power: one number, or [B, 1].
    """
    single = covariance.dtype in (torch.complex64, torch.float32)
    sensors = covariance.shape[-1]
    double = covariance.to(torch.complex128)
    scale = diagonal(double).sum(-1)
    normalised = double / scale.view(-1, 1, 1)
    asymmetry = torch.view_as_real(normalised - normalised.mH).max()
    if not (asymmetry.item() < _HERMITIAN_TOLERANCE / sensors and scale.min().item() > 0):
        raise InputError(_fault(double))
    values, vectors = torch.linalg.eigh(normalised)
    lowest = values.min().item()
    if lowest < -_NEGATIVE_TOLERANCE / math.sqrt(sensors):
        raise InputError("the covariance has a negative eigenvalue, so no snapshots can give it")
    floor = 3e-7 * math.sqrt(snapshots * sensors) if single else _DYNAMIC_RANGE
    loading: Tensor | float = floor / sensors
    if lowest < 0:  # only rounding does that, which shows how coarse the rounding was
        loading = (values[:, :1] * -30).clamp(min=floor / sensors)
    diagonal(normalised).add_(loading)
    return Problem(normalised, values.add_(loading), vectors, snapshots, band), loading


def _fault(covariance: Tensor) -> str:
    if not covariance.isfinite().all():
        return "the covariance holds NaN or infinite values"
    if not covariance.flatten(1).any(-1).all():
        return "the covariance is all zeros"
    if not torch.allclose(covariance, covariance.mH, rtol=_HERMITIAN_TOLERANCE, atol=0):
        return (
            "the covariance is not Hermitian; form it with the conjugate transpose, "
            "or if these are snapshots, pass sigdoa.covariance(x)"
        )
    return "the covariance has negative power on its diagonal"
