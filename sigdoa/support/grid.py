"""Evenly spaced angles across a field of view."""

import math

import numpy as np
from numpy.typing import NDArray

from sigdoa.support.errors import InputError

_MOST_STEPS = 10**7


def count_steps(fov: tuple[float, float], step: float) -> int:
    steps = (fov[1] - fov[0]) / step
    if steps > _MOST_STEPS:
        raise InputError(f"{step:g} gives more than {_MOST_STEPS:,} grid points")
    if round(steps) < 1 or not math.isclose(steps, round(steps), rel_tol=1e-9):
        raise InputError(f"{step:g} does not divide the field of view, {fov[0]:g} to {fov[1]:g}")
    return round(steps)


def angle_grid(fov: tuple[float, float], step: float, *, closed: bool) -> NDArray[np.float64]:
    """Angles `step` apart from the low end of `fov`. A closed grid includes the high end."""
    return fov[0] + step * np.arange(count_steps(fov, step) + closed, dtype=np.float64)
