"""The roots of a quadratic form in the steering vector, given by its `coefficients`."""

import math
from functools import cache

import torch
from torch import Tensor

from sigdoa.estimators.polynomials import on_circle
from sigdoa.model.array import steering

_EIGENVALUE_WORK = 2**18  # batch x degree^3 below which one eigenvalue call beats iterating
_ROOT_ITERATIONS = 60
_ROOT_TOLERANCE = 1e-7  # of the last step; convergence is cubic


def inner_roots(form: Tensor) -> Tensor:
    """The M - 1 roots z = exp(j omega) of a non-negative form that lie inside the unit circle."""
    batch, sensors = form.shape
    if batch * (2 * sensors - 2) ** 3 < _EIGENVALUE_WORK:
        return _eigenvalue_roots(form)
    roots, unsettled = _aberth_roots(_polynomial(form))
    if len(unsettled):
        roots[unsettled] = _eigenvalue_roots(form[unsettled])
    return roots


def _polynomial(form: Tensor) -> Tensor:
    """Ascending powers of z. A slight lift parts the double roots of noise-free data."""
    sensors = form.shape[-1]
    return torch.cat([form.flip(-1).conj(), form[:, 1:]], dim=-1).add_(_lift(sensors, form.device))


@cache
def _lift(sensors: int, device: torch.device) -> Tensor:
    lift = torch.zeros(2 * sensors - 1, dtype=torch.complex128, device=device)
    lift[sensors - 1] = 1e-13 * sensors
    lift[0] = lift[-1] = 1e-15  # keeps the degree when the outer coefficients are zero
    return lift


@cache
def _shared_part(degree: int, device: torch.device) -> Tensor:
    """Of the real matrix. The coefficients only add the same row to all of its rows."""
    index = torch.arange(degree, dtype=torch.float64, device=device)
    return (index + index.unsqueeze(-1) - (degree - 1)).sign() + 1


def _eigenvalue_roots(form: Tensor) -> Tensor:
    """From a real matrix, whose eigenvalues take a third of the time of the complex companion's.

    The companion's Cayley transform has the eigenvalues t = j (1 + z) / (1 - z). As the roots pair
    up across the circle it is centro-Hermitian, and so similar to a real matrix. The form is
    first turned until its maximum is at z = 1, which keeps every root off that pole.
    """
    sensors = form.shape[-1]
    top = on_circle(form, 2 * sensors).argmax(-1, True)
    turn = steering(top.double() * (-math.pi / sensors), sensors)[..., 0]
    sums = _polynomial(form * turn).cumsum(-1).unsqueeze(1)
    row = (sums[..., :-1] / sums[..., -1:]).mul_(-2 - 2j).real
    t = torch.linalg.eigvals(row + _shared_part(2 * sensors - 2, form.device))
    t = t.gather(-1, t.imag.topk(sensors - 1).indices)
    return turn[:, 1:2] * (t - 1j) / (t + 1j)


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
