"""The first and second moments of complex samples, kept as those of their real parts.

The covariance E[x x^H] and the pseudo-covariance E[x x^T] are then two views of one real product.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sigdoa.recordings.recording import Samples


def as_parts(samples: Samples) -> Samples:
    """A copy in double precision: [M, n] if they are real, or else [2 M, n] with Q below I."""
    if not np.iscomplexobj(samples):
        return samples.astype(np.float64, order="C")
    parts = np.empty((2 * len(samples), samples.shape[1]))
    parts[: len(samples)], parts[len(samples) :] = samples.real, samples.imag
    return parts


def as_complex(parts: Samples) -> Samples:
    half = len(parts) // 2
    samples = np.empty(parts[:half].shape, complex)
    samples.real, samples.imag = parts[:half], parts[half:]
    return samples


@dataclass(frozen=True)
class Moments:
    """Sums over samples."""

    second: Samples  # [2 M, 2 M]
    first: Samples  # [2 M]
    count: float

    @classmethod
    def of(cls, parts: Samples, count: float) -> Self:
        """`count` leaves out the instants that were set to zero."""
        return cls(parts @ parts.T, parts.sum(-1), count)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.second + other.second, self.first + other.first, self.count + other.count
        )

    @property
    def mean(self) -> Samples:
        return as_complex(self.first) / max(self.count, 1)

    def about(self, offset: Samples) -> Self:
        """Of the samples less a complex `offset` [M]."""
        parts = np.r_[offset.real, offset.imag]
        cross = np.outer(self.first - self.count * parts / 2, parts)
        return replace(
            self, second=self.second - cross - cross.T, first=self.first - self.count * parts
        )

    def mapped(self, matrix: Samples) -> Self:
        """Of `matrix` times the parts."""
        return replace(self, second=matrix @ self.second @ matrix.T, first=matrix @ self.first)

    @property
    def covariance(self) -> Samples:
        """E[x x^H], about zero."""
        first, second = np.split(as_complex(self.second), 2, axis=1)
        return (first - 1j * second) / max(self.count, 1)

    @property
    def pseudo_covariance(self) -> Samples:
        """E[x x^T]."""
        first, second = np.split(as_complex(self.second), 2, axis=1)
        return (first + 1j * second) / max(self.count, 1)
