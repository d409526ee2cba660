"""Checking what callers pass, and turning covariances into a `Problem`."""

import math
import numbers
import sys
from typing import Any

import numpy as np

from sigdoa.batches import Batch
from sigdoa.errors import InputError
from sigdoa.estimators.problem import Problem
from sigdoa.model.geometry import Geometry
from sigdoa.model.layout import require_sensors
from sigdoa.model.linalg import adjoint, diagonal

_HERMITIAN_TOLERANCE = 1e-4  # of the mean diagonal; enough for a matrix printed with five digits
_NEGATIVE_TOLERANCE = 1e-3
_DYNAMIC_RANGE = 1e-8
_REAL = (int, float, numbers.Real)  # the last covers the others, but is slow to test


def as_array(values: Any, name: str) -> Batch:
    """Share the caller's memory where possible. Nothing downstream writes to it."""
    torch = sys.modules.get("torch")  # whoever holds a tensor has imported it
    if torch and isinstance(values, torch.Tensor):
        values = (values.float() if values.dtype == torch.bfloat16 else values).numpy(force=True)
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must be an array, but its rows differ in length") from None
    if array.dtype.kind not in "iufc":
        raise InputError(f"{name} must be an array of numbers, not of {array.dtype}")
    return array


def whole_number(value: Any, name: str, low: int, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, _REAL) or value % 1 != 0:
        raise InputError(f"{name} must be a whole number, not {value!r}")
    number = int(float(value))
    if not low <= number <= high:
        limits = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{name} must be {limits}, not {number}")
    return number


def real_number(value: Any, name: str) -> float:
    if not isinstance(value, _REAL) or not math.isfinite(value):
        raise InputError(f"{name} must be a number, not {value!r}")
    return float(value)


def positive_number(value: Any, name: str) -> float:
    if not isinstance(value, _REAL) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}")
    return float(value)


def require_square(covariance: Batch) -> None:
    if covariance.ndim < 2 or covariance.shape[-1] != covariance.shape[-2]:
        raise InputError(
            f"a covariance is [..., M, M], not {list(covariance.shape)}; "
            "if these are snapshots, pass sigdoa.covariance(x)"
        )
    require_sensors(covariance.shape[-1])


def normalised(geometry: Geometry, snapshots: int, covariance: Batch) -> tuple[Problem, Batch]:
    """Bring [B, M, M] to unit trace, and add the little noise that hides rounding errors.

    Returns the problem, and the added noise power [B, 1].
    """
    single, sensors = covariance.dtype.char in "eFf", covariance.shape[-1]
    double = covariance.astype(np.complex128, order="C")
    powers = diagonal(double)
    scale = powers.sum(-1)
    double.view(np.float64)[...] /= scale[:, np.newaxis, np.newaxis]
    asymmetry = (double - adjoint(double)).view(np.float64).max()
    if not (asymmetry < _HERMITIAN_TOLERANCE / sensors and scale.min() > 0):
        raise InputError(_fault(covariance))
    problem = Problem.of(geometry, snapshots, double)
    if problem.values.min() < -_NEGATIVE_TOLERANCE / math.sqrt(sensors):
        raise InputError("the covariance has a negative eigenvalue, so no snapshots can give it")
    floor = 3e-7 * math.sqrt(snapshots * sensors) if single else _DYNAMIC_RANGE
    # Only rounding makes an eigenvalue negative, which shows how coarse the rounding was.
    loading = np.maximum(problem.values[:, :1] * -30, floor / sensors)
    powers += loading
    problem.values[...] += loading
    return problem, loading


def _fault(covariance: Batch) -> str:
    if not np.isfinite(covariance).all():
        return "the covariance holds NaN or infinite values"
    if not covariance.any((1, 2)).all():
        return "the covariance is all zeros"
    if not np.allclose(covariance, adjoint(covariance), rtol=_HERMITIAN_TOLERANCE, atol=0):
        return (
            "the covariance is not Hermitian; form it with the conjugate transpose, "
            "or if these are snapshots, pass sigdoa.covariance(x)"
        )
    return "the covariance has negative power on its diagonal"
