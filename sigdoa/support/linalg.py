"""Linear algebra on batches, in which a matrix that cannot be factored spoils only its own row."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from sigdoa.support.batches import Batch


def adjoint(matrices: Batch) -> Batch:
    return matrices.conj().mT


def diagonal(matrices: Batch) -> Batch:
    """The real part of each diagonal, as a view that can be written to."""
    return np.einsum("...ii->...i", matrices.real)


@cache
def identity(size: int) -> Batch:
    """Shared, so it cannot be written to."""
    return np.broadcast_to(np.eye(size), (size, size))


def finite(values: Batch) -> Batch:
    """With zero for NaN and infinity."""
    return np.where(np.isfinite(values), values, 0)


def squared(values: Batch) -> Batch:
    """|z|², without the square root that `abs` takes."""
    return values.real**2 + values.imag**2


def _row_by_row(function: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy raises for a whole batch if one matrix fails. Halving finds it, and it gets NaN."""

    def safe(matrices: Batch, *others: Batch) -> Any:
        try:
            return function(matrices, *others)
        except np.linalg.LinAlgError:
            if len(matrices) == 1:
                sound = np.zeros_like(matrices) + np.eye(*matrices.shape[-2:])
                return _mapped(lambda part: part * np.nan, function(sound, *others))
        halves = zip(*(np.array_split(each, 2) for each in (matrices, *others)), strict=True)
        return _mapped(lambda *parts: np.concatenate(parts), *(safe(*half) for half in halves))

    return safe


def _mapped(change: Callable[..., Batch], *results: Any) -> Any:
    return tuple(map(change, *results)) if isinstance(results[0], tuple) else change(*results)


cholesky = _row_by_row(np.linalg.cholesky)
eigh = _row_by_row(np.linalg.eigh)
eigvals = _row_by_row(np.linalg.eigvals)
inverse = _row_by_row(np.linalg.inv)
solve = _row_by_row(np.linalg.solve)
svd = _row_by_row(np.linalg.svd)
