"""An array's manifold: its response a(w) to a wave from each direction w.

Lengths are in wavelengths at the manifold's own frequency, and other frequencies are multiples of
that one. Shapes: M sensors, K directions of C coordinates and D dimensions, F frequencies.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np

from sigdoa.model.directions import Directions, Grid
from sigdoa.support.batches import Batch


class Lattice(NamedTuple):
    """Evenly spaced places on a line, some of which hold a sensor."""

    pitch: float  # wavelengths
    indices: Batch  # [M], from zero


@dataclass(frozen=True, eq=False)
class Manifold(ABC):
    space: Directions
    # Whether the sensors that were left out were all that told a plane's two sides apart.
    folded: bool = field(default=False, kw_only=True)

    @property
    @abstractmethod
    def sensors(self) -> int: ...

    @abstractmethod
    def response(self, directions: Batch, frequencies: Batch | None = None) -> Batch:
        """[..., K, C] -> [..., M, K], with |a|² = M, so that a scan need not divide by it.

        With `frequencies` [F], it is [K, C] -> [F, M, K] in single precision.
        """

    @abstractmethod
    def derivatives(self, directions: Batch, response: Batch) -> Batch:
        """Of the `response` toward these directions, along each tangent: [..., M, K, D]."""

    @abstractmethod
    def diffuse_coherence(self, frequencies: Batch | float = 1.0) -> Batch:
        """The mean of a a^H over the sphere: [...] -> [..., M, M]."""

    @abstractmethod
    def subset(self, channels: Batch) -> "Manifold":
        """Some of the sensors. Every direction keeps its angles."""

    @property
    def baselines(self) -> Batch | None:
        """[M, M, C], from the column's sensor to the row's, if the sensors are points.

        Each then hears every direction alike, so that a channel's level says nothing of one.
        """
        return None

    @property
    @abstractmethod
    def spread(self) -> Batch:
        """[C, C], the covariance across the sensors of the phase's slope by w, over (2π)²."""

    @cached_property
    def lattice(self) -> Lattice | None:
        return None

    @cached_property
    def spacing(self) -> float | None:
        """In wavelengths, if the sensors are evenly spaced on a line, and in order."""
        even = self.lattice and (self.lattice.indices == np.arange(self.sensors)).all()
        return self.lattice.pitch if self.lattice and even else None

    @cached_property
    def beamwidth(self) -> float:
        """From a beam's peak to about its first null, in w. On a uniform line it is 1 / (M d)."""
        return 1 / math.sqrt(12 * np.linalg.eigvalsh(self.spread)[-1])

    @cached_property
    def beams(self) -> float:
        """About how many beams it takes to cover all directions."""
        widths = 1 / np.sqrt(12 * np.linalg.eigvalsh(self.spread)[-self.space.dimensions :])
        return max(2.0, self.space.extent / float(widths.prod()))

    def grid(self, density: int) -> Grid:
        """Directions that cover the view, with at least `density` to a beamwidth."""
        return self.space.grid(self.beamwidth, density)

    @cached_property
    def core(self) -> "tuple[Batch, Manifold] | None":
        """If the array is too large to scan, the channels and the manifold of its middle."""
        return None

    @cached_property
    def without_fov(self) -> Self:
        return replace(self, space=replace(self.space, fov=None)) if self.space.fov else self

    @cached_property
    def with_aliases(self) -> Self:
        """Over every direction that a wave can come from."""
        return replace(self, space=self.space.everywhere())


@lru_cache(maxsize=16)
def live_part(whole: Manifold, channels: tuple[int, ...]) -> Manifold:
    """`subset`, kept with its grids and tables from one window to the next."""
    return whole if len(channels) == whole.sensors else whole.subset(np.array(channels))
