"""The uniform linear array.

Angles are degrees from broadside, positive toward the first sensor. Most of the mathematics
works on `omega`, the phase lag in radians from one sensor to the next.
"""

import math

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from sigdoa.errors import InputError
from sigdoa.settings import DegreeRange, Settings

MIN_SENSORS = 3
MAX_SENSORS = 256


class Array(Settings):
    """An array, the sector that it watches and the length of one observation."""

    sensors: int = Field(ge=MIN_SENSORS, le=MAX_SENSORS)
    spacing: PositiveFloat  # wavelengths
    fov: DegreeRange
    snapshots: PositiveInt


def to_omega(angles: Tensor, spacing: float) -> Tensor:
    return 2 * math.pi * spacing * torch.sin(torch.deg2rad(angles))


def steering(omega: Tensor, sensors: int, origin: float = 0.0) -> Tensor:
    """Equation 2: [..., K] -> [..., M, K], with zero phase at sensor number `origin`."""
    lag = torch.arange(origin, origin - sensors + 0.5, -1, dtype=omega.dtype, device=omega.device)
    phase = lag.unsqueeze(-1) * omega.unsqueeze(-2)
    return torch.complex(phase.cos(), phase.sin())


def count_steps(fov: tuple[float, float], step: float) -> int:
    steps = (fov[1] - fov[0]) / step
    if round(steps) < 1 or not math.isclose(steps, round(steps), rel_tol=1e-9):
        raise InputError(f"{step:g} does not divide the field of view, {fov[0]:g} to {fov[1]:g}")
    return round(steps)


def angle_grid(fov: tuple[float, float], step: float, *, closed: bool) -> Tensor:
    """Angles `step` apart from the low end of `fov`. A closed grid includes the high end."""
    return fov[0] + step * torch.arange(count_steps(fov, step) + closed, dtype=torch.float64)
