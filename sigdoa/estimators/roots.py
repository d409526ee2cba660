"""The roots of c_0 + 2 Re Σ_k c_k z^k, which is a quadratic form on a uniform line."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from sigdoa.support.batches import Batch
from sigdoa.support.linalg import eigvals, squared

_EIGENVALUE_WORK = 2**18  # batch x degree³ below which one eigenvalue call beats iterating
_ROOT_ITERATIONS = 60
_ROOT_TOLERANCE = 1e-7  # of the last step; convergence is cubic


def inner_roots(form: Batch) -> Batch:
    """The M - 1 roots of a non-negative form [B, M] that lie inside the unit circle."""
    batch, sensors = form.shape
    if batch * (2 * sensors - 2) ** 3 < _EIGENVALUE_WORK:
        return _eigenvalue_roots(form)
    roots, unsettled = _aberth_roots(_polynomial(form))
    if len(unsettled):
        roots[unsettled] = _eigenvalue_roots(form[unsettled])
    return roots


def _polynomial(form: Batch) -> Batch:
    """Ascending powers of z. A slight lift parts the double roots of noise-free data."""
    return np.concatenate([form[:, ::-1].conj(), form[:, 1:]], axis=-1) + _lift(form.shape[-1])


@cache
def _lift(sensors: int) -> Batch:
    lift = np.zeros(2 * sensors - 1)
    lift[sensors - 1] = 1e-13 * sensors
    lift[0] = lift[-1] = 1e-15  # keeps the degree when the outer coefficients are zero
    return lift


class _Tables(NamedTuple):
    turns: Batch  # [2 M, M], the powers of 2 M points around the circle
    sums: Batch  # [2 M, 2 M - 1], from a form's real and imaginary parts to `row` and its divisor
    lift: Batch  # [2 M - 1], likewise
    shared: Batch  # of the real matrix; the coefficients only add the same `row` to all its rows


@lru_cache(maxsize=8)
def _tables(sensors: int) -> _Tables:
    degree = 2 * sensors - 2
    units = np.eye(2 * sensors + 1, 2 * sensors).view(complex)  # and zero
    partial = _polynomial(units).cumsum(-1)
    sums = np.column_stack([(partial[:, :-1] * (-2 - 2j)).real, partial[:, -1].real])
    return _Tables(
        np.exp(1j * np.pi / sensors * np.outer(range(2 * sensors), range(sensors))),
        sums[:-1].round(),
        sums[-1],
        np.sign(np.add.outer(range(degree), range(degree)) - (degree - 1)) + 1.0,
    )


def _eigenvalue_roots(form: Batch) -> Batch:
    """From a real matrix, whose eigenvalues take a third of the time of the complex companion's.

    The companion's Cayley transform has the eigenvalues t = j (1 + z) / (1 - z). As the roots pair
    up across the circle it is centro-Hermitian, and so similar to a real matrix (Lee, 1980). The
    form is first turned until its maximum is at z = 1, which keeps every root off that pole.
    """
    sensors = form.shape[-1]
    tables = _tables(sensors)
    turn = tables.turns[(form @ tables.turns.T).real.argmax(-1)]
    sums = (form * turn).view(float)[:, np.newaxis] @ tables.sums + tables.lift
    t = 1j * eigvals(sums[..., :-1] / sums[..., -1:] + tables.shared)
    t.sort()
    t = t[:, : sensors - 1]  # the upper half plane, which is the circle's inside
    return turn[:, 1:2] * (t + 1) / (t - 1)


def _aberth_roots(polynomial: Batch) -> tuple[Batch, Batch]:
    """z ← z - p / (p' - p Σ 1 / (z - others)) (Aberth, 1973), each z also standing for 1 / z*.

    Returns the roots and the rows that did not converge.
    """
    batch, terms = polynomial.shape
    count = terms // 2
    start = np.exp(2j * np.pi * (np.arange(count) + 0.25) / count) * count ** (-1.5 / count)
    roots, rows = np.tile(start[:, np.newaxis], batch), np.arange(batch)
    z, coefficients = roots, polynomial.T[::-1].copy()  # the batch goes last, for long runs
    for _ in range(_ROOT_ITERATIONS):
        value, slope = np.zeros_like(z), np.zeros_like(z)
        for coefficient in coefficients:  # Horner's rule
            slope *= z
            slope += value
            value *= z
            value += coefficient
        step = value / (slope - value * _repulsion(z))
        z = z - step
        z /= np.maximum(squared(z), 1)
        roots[:, rows] = z
        moving = ~(squared(step).max(0) < _ROOT_TOLERANCE**2)
        rows, z, coefficients = (
            rows[moving],
            z.compress(moving, 1),
            coefficients.compress(moving, 1),
        )
        if not len(rows):
            break
    return roots.T, rows


def _repulsion(z: Batch) -> Batch:
    """Σ 1 / (z - others) for [count, B] roots. It only guides the steps, so it can be rough."""
    own = 1 / (z - 1 / z.conj())  # a root's own mirror image may be very near
    others = np.stack([z, 1 / z.conj()])[:, :, np.newaxis].astype(np.complex64)
    across = z.real.astype(np.float32) - others.real.copy()  # [2, count, count, B]
    up = z.imag.astype(np.float32) - others.imag.copy()
    weight = across * across
    weight += up * up
    np.einsum("siib->sib", weight)[...] = np.inf
    np.reciprocal(weight, out=weight)
    return (
        own
        + np.einsum("sijb,sijb->jb", across, weight)
        - 1j * np.einsum("sijb,sijb->jb", up, weight)
    )
