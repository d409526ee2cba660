"""Quadratic forms a(omega)^H Q a(omega), which on a uniform array are polynomials in exp(j omega).

A form is held as its M coefficients c, and equals c_0 + 2 Re sum_k c_k exp(j k omega).
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from sigdoa.model.array import steering

_COMPANION_WORK = 2**16  # batch x degree^3 below which one eigenvalue call beats iterating
_ROOT_ITERATIONS = 60
_ROOT_TOLERANCE = 1e-7  # of the last step; convergence is cubic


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


def polish(form: Tensor, omega: Tensor, reach: float) -> Tensor:
    """A step of Halley's method, `reach` at most, toward each stationary point: [B, K]."""
    lags = torch.arange(form.shape[-1], device=form.device)
    derivatives = form.unsqueeze(1) * torch.stack([lags, lags**2, lags**3])
    first, second, third = (derivatives @ steering(-omega, form.shape[-1])).unbind(1)
    slope, curvature = first.imag, second.real
    step = slope * curvature / (curvature * curvature + slope * third.imag / 2)
    return omega - step.nan_to_num().clamp(-reach, reach)


def inner_roots(form: Tensor) -> Tensor:
    """The M - 1 roots z = exp(j omega) of a non-negative form that lie inside the unit circle."""
    sensors = form.shape[-1]
    polynomial = torch.cat([form[:, 1:].flip(-1).conj(), form], dim=-1)  # ascending powers
    # Lifting the form parts the double roots that noise-free data puts on the circle, and the
    # two ends keep the degree when their coefficient is zero.
    polynomial[:, sensors - 1].add_(1e-13 * sensors)
    polynomial[:, :: 2 * sensors - 2].add_(1e-15)
    if len(form) * (2 * sensors - 2) ** 3 < _COMPANION_WORK:
        return _companion_roots(polynomial)
    roots, unsettled = _aberth_roots(polynomial)
    if len(unsettled):
        roots[unsettled] = _companion_roots(polynomial[unsettled])
    return roots


def _companion_roots(polynomial: Tensor) -> Tensor:
    degree = polynomial.shape[-1] - 1
    companion = torch.diag_embed(polynomial.new_ones((len(polynomial), degree - 1)), offset=1)
    companion[:, :, 0] = -(polynomial[:, :-1] / polynomial[:, -1:]).flip(-1)
    roots = torch.linalg.eigvals(companion)
    return roots.gather(-1, roots.abs().argsort()[:, : degree // 2])


def _aberth_roots(polynomial: Tensor) -> tuple[Tensor, Tensor]:
    """Aberth's simultaneous iteration (1973), in which each root z also stands for 1 / conj(z).

    Returns the roots and the rows that did not converge.
    """
    batch, terms = polynomial.shape
    count = terms // 2
    powers = torch.arange(terms, device=polynomial.device)
    turns = (powers[:count] + 0.25).double() * (2 * math.pi / count)
    roots = (torch.exp(1j * turns) * count ** (-1.5 / count)).repeat(batch, 1)
    both = torch.stack([polynomial, (polynomial * powers).roll(-1, -1)], dim=-1)  # p and p'
    rows, z = torch.arange(batch, device=polynomial.device), roots
    for _ in range(_ROOT_ITERATIONS):
        ladder = z.unsqueeze(-1).repeat(1, 1, terms)
        ladder[..., 0] = 1
        value, slope = (ladder.cumprod_(-1) @ both).unbind(-1)
        others = torch.cat([z, z.conj().reciprocal()], dim=-1)
        across, up = (a.unsqueeze(-1) - b.unsqueeze(1) for a, b in _parts(z, others))
        weight = (across * across).addcmul_(up, up).reciprocal_()
        weight.diagonal(dim1=1, dim2=2).zero_()
        repulsion = torch.complex((across * weight).sum(-1), -(up * weight).sum(-1))
        step = value / (slope - value * repulsion)
        z = z - step
        z = z / (z.real**2 + z.imag**2).clamp(min=1)
        roots[rows] = z
        moving = ~(torch.view_as_real(step).abs().amax((1, 2)) < _ROOT_TOLERANCE)
        rows, z, both = rows[moving], z[moving], both[moving]
        if not len(rows):
            break
    return roots, rows


def _parts(first: Tensor, second: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Real and imaginary parts, contiguous so that arithmetic on them is vectorised."""
    return [
        (part(first).contiguous(), part(second).contiguous()) for part in (torch.real, torch.imag)
    ]
