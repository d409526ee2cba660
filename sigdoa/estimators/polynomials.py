"""Quadratic forms a(omega)^H Q a(omega), which on a uniform array are polynomials in exp(j omega).

A form is held as its M coefficients c, and equals c_0 + 2 Re sum_k c_k exp(j k omega).
"""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from sigdoa.model.array import steering


def coefficients(matrices: Tensor) -> Tensor:
    """The sums along the diagonal and each one below it: [B, M, M] -> [B, M]."""
    sensors = matrices.shape[-1]
    padded = functional.pad(matrices, (0, 0, 0, sensors)).contiguous()
    return padded.as_strided(matrices.shape, (2 * sensors**2, sensors, sensors + 1)).sum(-1)


def on_circle(form: Tensor, points: int) -> Tensor:
    """[B, M] -> [B, G] values at omega = 2 pi g / G."""
    return torch.fft.irfft(form, points, norm="forward")


def on_grid(form: Tensor, omega: Tensor) -> Tensor:
    """[B, M], [G] -> [B, G]."""
    return 2 * (form @ steering(-omega, form.shape[-1])).real - form[:, :1].real


@cache
def _lags(sensors: int, device: torch.device) -> Tensor:
    """[3, M]: k, its square and its cube."""
    lags = torch.arange(sensors, dtype=torch.float64, device=device)
    return torch.stack([lags, lags**2, lags**3]).to(torch.complex128)


def polish(form: Tensor, omega: Tensor, reach: float) -> Tensor:
    """A step of Halley's method, `reach` at most, toward each stationary point: [B, K]."""
    derivatives = form.unsqueeze(1) * _lags(form.shape[-1], form.device)
    first, second, third = (derivatives @ steering(-omega, form.shape[-1])).unbind(1)
    slope, curvature = first.imag, second.real
    step = slope * curvature / (curvature * curvature + slope * third.imag / 2)
    return omega - step.nan_to_num().clamp(-reach, reach)
