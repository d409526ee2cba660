"""The first and second moments of complex samples, kept as those of their real parts.

The covariance E[x x^H] and the pseudo-covariance E[x x^T] are then two views of one real product.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sigdoa.support.batches import Batch
from sigdoa.support.lazy import lazy


def as_parts(samples: Batch) -> Batch:
    """A copy in double precision: [M, n] if they are real, or else [2 M, n] with Q below I."""
    if not np.iscomplexobj(samples):
        return samples.astype(np.float64, order="C")
    parts = np.empty((2 * len(samples), samples.shape[1]))
    parts[: len(samples)], parts[len(samples) :] = samples.real, samples.imag
    return parts


def as_complex(parts: Batch) -> Batch:
    half = len(parts) // 2
    samples = np.empty(parts[:half].shape, complex)
    samples.real, samples.imag = parts[:half], parts[half:]
    return samples


@dataclass(frozen=True)
class Moments:
    """Sums over samples."""

    second: Batch  # [2 M, 2 M]
    first: Batch  # [2 M]
    count: float

    @classmethod
    def of(cls, parts: Batch, count: float) -> Self:
        """`count` leaves out the instants that were set to zero."""
        return cls(parts @ parts.T, parts.sum(-1), count)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.second + other.second, self.first + other.first, self.count + other.count
        )

    @lazy
    def mean(self) -> Batch:
        return as_complex(self.first) / max(self.count, 1)

    def about(self, offset: Batch) -> Self:
        """Of the samples less a complex `offset` [M]."""
        parts = np.concatenate([offset.real, offset.imag])
        cross = np.outer(self.first - self.count * parts / 2, parts)
        return type(self)(
            self.second - cross - cross.T, self.first - self.count * parts, self.count
        )

    def mapped(self, matrix: Batch) -> Self:
        """Of `matrix` times the parts."""
        return type(self)(matrix @ self.second @ matrix.T, matrix @ self.first, self.count)

    @lazy
    def covariance(self) -> Batch:
        """E[x x^H], about zero."""
        return self._product(-1j)

    @property
    def pseudo_covariance(self) -> Batch:
        """E[x x^T]."""
        return self._product(1j)

    def _product(self, unit: complex) -> Batch:
        rows = as_complex(self.second)
        return (rows[:, : len(rows)] + unit * rows[:, len(rows) :]) / max(self.count, 1)
