"""What every manifold but that of far points shares: all else follows from its pattern."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from sigdoa.model.directions import Spatial
from sigdoa.model.manifold import Manifold
from sigdoa.support.batches import Batch
from sigdoa.support.linalg import adjoint, squared

_STEP = 1e-5  # of w, in a central difference


@dataclass(frozen=True, eq=False)
class Patterned(Manifold):
    channels: tuple[int, ...] = field(kw_only=True)  # those of the pattern that are in use

    @abstractmethod
    def pattern(self, directions: Batch, frequencies: Batch | None) -> Batch:
        """Like `response`, but of every channel, and at any scale for each direction."""

    @property
    def sensors(self) -> int:
        return len(self.channels)

    def response(self, directions: Batch, frequencies: Batch | None = None) -> Batch:
        pattern = self.pattern(directions, frequencies).take(self.channels, axis=-2)
        if frequencies is not None:
            pattern = pattern.astype(np.complex64, copy=False)
        powers = squared(pattern).sum(-2, keepdims=True) / self.sensors
        return pattern * (np.maximum(powers, np.finfo(powers.dtype).tiny) ** -0.5 + 0j)

    def derivatives(self, directions: Batch, response: Batch) -> Batch:
        steps = _STEP * np.multiply.outer([1, -1], np.eye(self.space.dimensions))  # [2, D, D]
        around = self.space.moved(
            directions[..., np.newaxis, np.newaxis, :] + np.zeros((*steps.shape[:2], 1)),
            steps + np.zeros((*directions.shape[:-1], 1, 1, 1)),
        )
        *batch, count, coordinates = directions.shape
        waves = self.response(around.reshape(*batch, count * 2 * len(steps[0]), coordinates))
        waves = waves.reshape(*batch, self.sensors, count, *steps.shape[:2])
        return (waves[..., 0, :] - waves[..., 1, :]) / (2 * _STEP)

    def subset(self, channels: Batch) -> Self:
        return replace(self, channels=tuple(self.channels[k] for k in channels))

    @cached_property
    def _samples(self) -> Batch:
        assert isinstance(self.space, Spatial)
        return self.space.everywhere().evenly()

    def diffuse_coherence(self, frequencies: Batch | float = 1.0) -> Batch:
        waves = self.response(self._samples, np.atleast_1d(frequencies)).astype(complex)
        mean = waves @ adjoint(waves) / len(self._samples)
        return mean.reshape(*np.shape(frequencies), self.sensors, self.sensors)

    @cached_property
    def spread(self) -> Batch:
        waves = self.response(self._samples)
        slopes = across(waves, self.derivatives(self._samples, waves))
        products = np.einsum("mkd,mke->de", slopes.conj(), slopes).real
        return products / (waves.size * (2 * np.pi) ** 2) + 1e-9 * np.eye(len(products))


def across(response: Batch, slopes: Batch) -> Batch:
    """Derivatives [..., M, K, D] without their part along the response, which no data shows."""
    waves = response[..., np.newaxis]
    return slopes - waves * (waves.conj() * slopes).mean(-3, keepdims=True)
