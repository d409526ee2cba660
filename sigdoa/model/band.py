"""A field of view, as an interval of omega."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sigdoa.errors import InputError


class AmbiguityError(InputError):
    """The spacing is too wide to tell some angles apart."""


def wrap(omega: Tensor) -> Tensor:
    """Into [-pi, pi)."""
    return (omega + math.pi).remainder_(2 * math.pi).sub_(math.pi)


@dataclass(frozen=True)
class Band:
    spacing: float  # wavelengths
    centre: float
    half_width: float  # pi at most

    @classmethod
    def of(cls, spacing: float, fov: tuple[float, float] | None = None) -> Self:
        """Without `fov`, the widest sector around broadside that holds no two aliases."""
        endfire = 2 * math.pi * spacing
        if fov is None:
            return cls(spacing, 0.0, min(endfire, math.pi))
        if len(fov) != 2 or not -90 <= fov[0] < fov[1] <= 90:
            raise InputError(f"fov must be (low, high) within -90 to 90 degrees, not {fov}")
        low, high = (endfire * math.sin(math.radians(end)) for end in fov)
        if high - low > 2 * math.pi * (1 + 1e-9):
            widest = math.degrees(math.asin(0.5 / spacing))
            raise AmbiguityError(
                f"a spacing of {spacing:.3g} wavelengths makes the field of view {fov[0]:g} to "
                f"{fov[1]:g} ambiguous; it allows {-widest:.3g} to {widest:.3g} around broadside"
            )
        return cls(spacing, (low + high) / 2, min((high - low) / 2, math.pi))

    @property
    def whole(self) -> bool:
        return self.half_width >= math.pi

    def widened(self) -> Self:
        return type(self)(self.spacing, self.centre, math.pi)

    def excess(self, omega: Tensor) -> Tensor:
        """How far outside each value is; negative inside."""
        return wrap(omega - self.centre).abs() - self.half_width

    def fold(self, omega: Tensor) -> Tensor:
        """The alias that is inside, or else the nearer end."""
        if self.whole and not self.centre:
            return wrap(omega)
        return wrap(omega - self.centre).clamp(-self.half_width, self.half_width) + self.centre

    def mask(self, values: Tensor, fill: float) -> Tensor:
        """Fill the bins outside, of [..., G] values at omega = 2 pi g / G."""
        if self.whole:
            return values
        step = 2 * math.pi / values.shape[-1]
        omega = step * torch.arange(values.shape[-1], device=values.device)
        return values.masked_fill(self.excess(omega) > step / 2, fill)

    def degrees(self, omega: Tensor) -> NDArray[np.float64]:
        """Of folded values."""
        sines = omega.cpu().numpy() / (2 * math.pi * self.spacing)
        return np.rad2deg(np.arcsin(np.minimum(np.maximum(sines, -1.0), 1.0)))

    def deviation_degrees(self, omega: Tensor, deviation: Tensor) -> NDArray[np.float64]:
        """A quarter of the span of two deviations each way, which stays finite at endfire."""
        return (self.degrees(omega + 2 * deviation) - self.degrees(omega - 2 * deviation)) / 4
