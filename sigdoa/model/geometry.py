"""Where the sensors are, and which directions they look in.

A direction is a vector w, and a sensor at p wavelengths has the phase exp(+j 2π p · w). Each kind
of array uses the coordinates in which that phase is linear, and so its likelihood most regular:
the sine on a line, the direction cosines on a plane, and the unit vector otherwise.
Shapes: M sensors, K sources, C coordinates of w, of which D are free.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from sigdoa.batches import Batch
from sigdoa.errors import AmbiguityError, InputError
from sigdoa.model.linalg import identity

_MAX_GRID_POINTS = 2**21
_LATTICE_TOLERANCE = 3e-3  # of the pitch: positions in a file are rounded
_MAX_LATTICE = 4096
_QUARTER_TURN = np.array([[0.0, 1, 0], [-1, 0, 0], [0, 0, 0]])


class Grid(NamedTuple):
    points: Batch  # [..., C]
    step: float
    periodic: bool  # along its last axis


@dataclass(frozen=True, eq=False)
class Geometry(ABC):
    positions: Batch  # [M, C] wavelengths, about their mean
    fov: tuple[float, float] | None = None  # degrees
    aliases: bool = False  # whether the view holds directions that give the same data

    dimensions: ClassVar[int]  # D
    extent: ClassVar[float]  # the length or area of all directions

    @property
    def sensors(self) -> int:
        return len(self.positions)

    @cached_property
    def beamwidth(self) -> float:
        """From a beam's peak to about its first null, in w. On a uniform line it is 1 / (M d)."""
        return 1 / math.sqrt(12 * np.linalg.eigvalsh(self.spread)[-1])

    @cached_property
    def beams(self) -> float:
        """About how many beams it takes to cover all directions."""
        widths = 1 / np.sqrt(12 * np.linalg.eigvalsh(self.spread)[-self.dimensions :])
        return max(2.0, self.extent / float(widths.prod()))

    @cached_property
    def spread(self) -> Batch:
        """[C, C], the covariance of the positions."""
        return self.positions.T @ self.positions / self.sensors

    @cached_property
    def without_fov(self) -> Self:
        return replace(self, fov=None) if self.fov else self

    @cached_property
    def with_aliases(self) -> Self:
        """Every direction that a wave can come from."""
        return replace(self, fov=None, aliases=True)

    def steering(self, directions: Batch) -> Batch:
        """Equation 2, with zero phase at the array's middle: [..., K, C] -> [..., M, K]."""
        return np.exp(2j * np.pi * (self.positions @ directions.swapaxes(-1, -2)))

    def slopes(self, directions: Batch) -> Batch:
        """Of each sensor's phase along each tangent: [..., K, C] -> [..., M, K, D]."""
        return (2 * np.pi * self.positions @ self.tangents(directions)).swapaxes(-3, -2)

    def tangents(self, directions: Batch) -> Batch:
        """Orthonormal ways in which a direction can change: [..., K, C] -> [..., K, C, D]."""
        return np.zeros((*directions.shape, 1)) + identity(self.dimensions)

    def along(self, directions: Batch, offset: Batch) -> Batch:
        """An offset's parts along the tangents: [..., C] -> [..., D]."""
        return np.vecmat(offset, self.tangents(directions))

    def square_error(self, directions: Batch, offset: Batch) -> Batch:
        """What being off by `offset` adds to each direction's covariance, [..., D, D]."""
        along = self.along(directions, offset)
        return along[..., np.newaxis] * along[..., np.newaxis, :]

    def moved(self, directions: Batch, step: Batch) -> Batch:
        """By `step` [..., K, D] along the tangents."""
        return directions + step

    def offset(self, start: Batch, end: Batch) -> Batch:
        """The shortest vector from one direction to another, [..., C]."""
        return end - start

    def distance(self, start: Batch, end: Batch) -> Batch:
        offset = self.offset(start, end)
        return np.sqrt(np.vecdot(offset, offset))

    @abstractmethod
    def directions(self, angles: Batch, elevation: Batch | float = 0.0) -> Batch:
        """From degrees: [..., K] -> [..., K, C]."""

    @abstractmethod
    def degrees(self, directions: Batch) -> Batch:
        """[..., K, C] -> [..., K, 1] from broadside, or [..., K, 2] of azimuth and elevation."""

    def bearings(self, directions: Batch) -> Batch:
        """Numbers that rise with the angle or the azimuth, [..., K]."""
        return self.degrees(directions)[..., 0]

    @abstractmethod
    def confined(self, directions: Batch) -> Batch:
        """The nearest directions that are in view."""

    @abstractmethod
    def grid(self, density: int) -> Grid:
        """Directions that cover the view, with at least `density` to a beamwidth."""

    def _axis(self, low: float, high: float, density: int, fewest: int) -> Batch:
        points = max(fewest, math.ceil((high - low) / self.beamwidth * density)) + 1
        if points**self.dimensions > _MAX_GRID_POINTS:
            raise AmbiguityError(
                f"the array is about {1 / self.beamwidth:.3g} wavelengths across, "
                "which is too wide to search; check the units of its positions"
            )
        return np.linspace(low, high, points)


class Lattice(NamedTuple):
    pitch: float  # wavelengths
    indices: Batch  # [M], from zero


@dataclass(frozen=True, eq=False)
class Line(Geometry):
    """w = sin θ. The positions are -x, as a sensor at x has the phase exp(-j 2π x sin θ)."""

    dimensions, extent = 1, 2.0

    @classmethod
    def at(cls, x: Batch, fov: tuple[float, float] | None = None) -> Self:
        return cls((x.mean() - x)[:, np.newaxis], fov)

    @classmethod
    def uniform(cls, sensors: int, spacing: float, fov: tuple[float, float] | None = None) -> Self:
        return cls.at(spacing * np.arange(sensors), fov)

    def __post_init__(self) -> None:
        if self.fov is None:
            return
        if not -90 <= self.fov[0] < self.fov[1] <= 90:
            raise InputError(f"fov must be (low, high) within -90 to 90 degrees, not {self.fov}")
        if self.limits[1] - self.limits[0] > self.period * (1 + 1e-9):
            widest = math.degrees(math.asin(self.period / 2))
            raise AmbiguityError(
                f"a spacing of {1 / self.period:.3g} wavelengths makes the field of view "
                f"{self.fov[0]:g} to {self.fov[1]:g} ambiguous; it allows {-widest:.3g} to "
                f"{widest:.3g} around broadside"
            )

    @cached_property
    def lattice(self) -> Lattice | None:
        """The widest even spacing that has a place for every sensor."""
        x = self.positions.max() - self.positions[:, 0]
        gap = np.diff(np.sort(x)).min()
        for parts in range(1, 9):
            indices = np.empty(len(x))
            indices[x.argsort()] = np.r_[0, np.rint(np.diff(np.sort(x)) * parts / gap).cumsum()]
            pitch = float(x.max() / indices.max())
            on_it = np.abs(x / pitch - indices).max() < _LATTICE_TOLERANCE
            if on_it and indices.max() < _MAX_LATTICE:
                return Lattice(pitch, indices.astype(int))
        return None

    @cached_property
    def spacing(self) -> float | None:
        """In wavelengths, if the sensors are evenly spaced and in order."""
        even = self.lattice and (self.lattice.indices == np.arange(self.sensors)).all()
        return self.lattice.pitch if self.lattice and even else None

    @cached_property
    def period(self) -> float:
        """The change of w that gives the same data."""
        return 1 / self.lattice.pitch if self.lattice and not self.aliases else math.inf

    @cached_property
    def limits(self) -> tuple[float, float]:
        """Of w. Without `fov`, the widest sector around broadside that holds no two aliases."""
        if self.fov is None:
            return -min(1, self.period / 2), min(1, self.period / 2)
        return math.sin(math.radians(self.fov[0])), math.sin(math.radians(self.fov[1]))

    def offset(self, start: Batch, end: Batch) -> Batch:
        change = end - start
        if self.period == math.inf:
            return change
        return change - self.period * np.rint(change / self.period)

    def directions(self, angles: Batch, elevation: Batch | float = 0.0) -> Batch:
        return np.sin(np.deg2rad(angles))[..., np.newaxis]

    def degrees(self, directions: Batch) -> Batch:
        return np.rad2deg(np.arcsin(np.minimum(np.maximum(directions, -1.0), 1.0)))

    def bearings(self, directions: Batch) -> Batch:
        return directions[..., 0]

    def confined(self, directions: Batch) -> Batch:
        low, high = self.limits
        if self.period < math.inf:
            seam = (low + high - self.period) / 2
            directions = (directions - seam) % self.period + seam
        return np.minimum(np.maximum(directions, low), high)

    def grid(self, density: int) -> Grid:
        low, high = self.limits
        axis = self._axis(low, high, density, 8 * density)
        if self.lattice is None:
            return Grid(axis[:, np.newaxis], axis[1] - axis[0], False)
        # The bins of a Fourier transform, which is the fastest scan of a lattice.
        bins = density * 2 ** math.ceil(math.log2(max(self.lattice.indices.max() + 1, 16)))
        step = 1 / (bins * self.lattice.pitch)
        first, last = round(low / step), round(high / step)
        whole = last - first >= bins and not self.aliases
        steps = np.arange(first, first + bins if whole else last + 1)
        return Grid(step * steps[:, np.newaxis], step, whole)


def unit_vectors(azimuth: Batch, elevation: Batch | float) -> Batch:
    """From degrees: [...] -> [..., 3]."""
    around, up = np.broadcast_arrays(np.deg2rad(azimuth), np.deg2rad(elevation))
    return np.stack([np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up)], -1)


def wrapped(degrees: Batch) -> Batch:
    """Into (-180, 180]."""
    return 180 - (180 - degrees) % 360


def _normalised(vectors: Batch) -> Batch:
    return vectors / np.sqrt((vectors**2).sum(-1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Spatial(Geometry, ABC):
    """Any array but a line. Its `fov` is a sector of azimuth, anticlockwise from low to high."""

    def __post_init__(self) -> None:
        if self.fov and not (max(map(abs, self.fov)) <= 360 and 0 < self.sector[1] <= 180):
            raise InputError(f"fov must be two different azimuths in degrees, not {self.fov}")

    @cached_property
    def sector(self) -> tuple[float, float]:
        """Its middle and half its width, in degrees."""
        low, high = self.fov or (-180, 180)
        width = high - low + 360 * (high < low)
        return low + width / 2, width / 2

    def unit(self, directions: Batch) -> Batch:
        """Vectors toward the sources, [..., 3]."""
        return directions

    def directions(self, angles: Batch, elevation: Batch | float = 0.0) -> Batch:
        return unit_vectors(angles, elevation)

    def degrees(self, directions: Batch) -> Batch:
        unit = self.unit(directions)
        x, y, angles = unit[..., 0], unit[..., 1], np.empty_like(unit[..., :2])
        np.arctan2(y, x, out=angles[..., 0])
        np.arctan2(unit[..., 2], np.hypot(x, y), out=angles[..., 1])
        return wrapped(np.rad2deg(angles))

    def confined(self, directions: Batch) -> Batch:
        azimuth, elevation = np.moveaxis(self.degrees(directions), -1, 0)
        middle, reach = self.sector
        return self.directions(middle + wrapped(azimuth - middle).clip(-reach, reach), elevation)


@dataclass(frozen=True, eq=False)
class Sphere(Spatial):
    """Sensors that fill a volume. w is the unit vector."""

    dimensions, extent = 2, 4 * math.pi

    def tangents(self, directions: Batch) -> Batch:
        azimuth, elevation = np.moveaxis(self.degrees(directions), -1, 0)
        east, up = unit_vectors(azimuth + 90, 0.0), unit_vectors(azimuth, elevation + 90)
        return np.stack([east, up], axis=-1)

    def moved(self, directions: Batch, step: Batch) -> Batch:
        return _normalised(directions + (self.tangents(directions) @ step[..., None])[..., 0])

    def grid(self, density: int) -> Grid:
        around = self._axis(-np.pi, np.pi, density // 2, 128)
        rows = len(around) // 2
        elevation = (np.arange(rows)[:, np.newaxis] + 0.5) * 180 / rows - 90
        return Grid(unit_vectors(np.rad2deg(around[1:]), elevation), around[1] - around[0], True)


@dataclass(frozen=True, eq=False)
class Cone(Sphere):
    """Any array but a line, with the sources' elevation known."""

    elevation: float = 0.0  # degrees
    front: Batch | None = None  # the normal of an upright plane, which cannot tell its sides apart

    dimensions, extent = 1, 2 * math.pi

    def directions(self, angles: Batch, elevation: Batch | float = 0.0) -> Batch:
        return unit_vectors(angles, self.elevation)

    @cached_property
    def _radius(self) -> float:
        return math.cos(math.radians(self.elevation))

    def tangents(self, directions: Batch) -> Batch:
        return (directions @ _QUARTER_TURN / self._radius)[..., np.newaxis]

    def moved(self, directions: Batch, step: Batch) -> Batch:
        level = (directions[..., :1] + 1j * directions[..., 1:2]) * np.exp(1j / self._radius * step)
        return np.concatenate([level.real, level.imag, directions[..., 2:] + 0 * step], axis=-1)

    def confined(self, directions: Batch) -> Batch:
        if self.front is not None:
            behind = np.minimum(directions @ self.front, 0)
            directions = directions - 2 * behind[..., np.newaxis] * self.front
        return super().confined(directions) if self.fov else directions

    def grid(self, density: int) -> Grid:
        around = self._axis(-np.pi, np.pi, density, 16 * density)
        return Grid(self.directions(np.rad2deg(around[1:])), around[1] - around[0], True)


@dataclass(frozen=True, eq=False, kw_only=True)
class Plane(Spatial):
    """A flat array. w holds the direction cosines along two axes in its plane."""

    axes: Batch  # [2, 3]
    front: Batch  # [3], the normal on the side that is reported

    dimensions, extent = 2, math.pi

    def unit(self, directions: Batch) -> Batch:
        height = np.sqrt(np.maximum(1 - (directions**2).sum(-1, keepdims=True), 0))
        return directions @ self.axes + height * self.front

    def directions(self, angles: Batch, elevation: Batch | float = 0.0) -> Batch:
        return unit_vectors(angles, elevation) @ self.axes.T

    def grid(self, density: int) -> Grid:
        axis = self._axis(-1, 1, density // 2, 64)
        return Grid(np.stack(np.meshgrid(axis, axis), axis=-1), axis[1] - axis[0], False)
