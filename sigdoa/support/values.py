"""Checking the numbers and arrays that a caller passes."""

import math
import numbers
import sys
from typing import Any

import numpy as np

from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError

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
