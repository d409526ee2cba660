"""The directions that an array tells apart: their coordinates, distances, grid and field of view.

A direction is a vector w. Each kind of array uses the coordinates in which a plane wave's phase is
linear, and so its likelihood most regular: the sine on a line, the direction cosines on a plane,
and the unit vector otherwise. Shapes: K sources, C coordinates of w, of which D are free.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from sigdoa.support.batches import Batch
from sigdoa.support.errors import AmbiguityError, InputError
from sigdoa.support.linalg import identity

NO_ELEVATION = "the sensors lie on a line, which measures no elevation"

_MAX_GRID_POINTS = 2**21
_EVEN_POINTS, _GOLDEN_ANGLE = 1000, 180 * (3 - math.sqrt(5))
_QUARTER_TURN = np.array([[0.0, 1, 0], [-1, 0, 0], [0, 0, 0]])


class Grid(NamedTuple):
    points: Batch  # [..., C]
    step: float
    periodic: bool  # along its last axis


@dataclass(frozen=True, eq=False)
class Directions(ABC):
    fov: tuple[float, float] | None = None  # degrees
    aliases: bool = False  # whether the view holds directions that give the same data

    coordinates: ClassVar[int]  # C
    dimensions: ClassVar[int]  # D
    extent: ClassVar[float]  # the length or area of all directions

    @property
    def has_elevation(self) -> bool:
        return False

    @property
    def limited(self) -> bool:
        """Whether a view or a table leaves some directions out."""
        return self.fov is not None

    def everywhere(self) -> Self:
        """Every direction that a wave can come from."""
        return replace(self, fov=None, aliases=True)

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
    def from_degrees(self, angles: Batch, elevation: Batch | float = 0.0) -> Batch:
        """[..., K] -> [..., K, C]."""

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
    def grid(self, beamwidth: float, density: int) -> Grid:
        """Directions that cover the view, with at least `density` to a beamwidth."""

    def _axis(self, low: float, high: float, beamwidth: float, density: int, fewest: int) -> Batch:
        points = max(fewest, math.ceil((high - low) / beamwidth * density)) + 1
        if points**self.dimensions > _MAX_GRID_POINTS:
            raise AmbiguityError(
                f"the array is about {1 / beamwidth:.3g} wavelengths across, "
                "which is too wide to search; check the units of its positions"
            )
        return np.linspace(low, high, points)


@dataclass(frozen=True, eq=False)
class Line(Directions):
    """w = sin θ."""

    period: float = math.inf  # the change of w that gives the same data

    coordinates, dimensions, extent = 1, 1, 2.0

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
    def limits(self) -> tuple[float, float]:
        """Of w. Without `fov`, the widest sector around broadside that holds no two aliases."""
        if self.fov is None:
            return -min(1, self.period / 2), min(1, self.period / 2)
        return math.sin(math.radians(self.fov[0])), math.sin(math.radians(self.fov[1]))

    def everywhere(self) -> Self:
        return type(self)(aliases=True)

    def offset(self, start: Batch, end: Batch) -> Batch:
        change = end - start
        if self.period == math.inf:
            return change
        return change - self.period * np.rint(change / self.period)

    def from_degrees(self, angles: Batch, elevation: Batch | float = 0.0) -> Batch:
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

    def grid(self, beamwidth: float, density: int) -> Grid:
        axis = self._axis(*self.limits, beamwidth, density, 8 * density)
        return Grid(axis[:, np.newaxis], axis[1] - axis[0], False)


def unit_vectors(azimuth: Batch, elevation: Batch | float) -> Batch:
    """From degrees: [...] -> [..., 3]."""
    around, up = np.broadcast_arrays(np.deg2rad(azimuth), np.deg2rad(elevation))
    return np.stack([np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up)], -1)


def wrapped(degrees: Batch) -> Batch:
    """Into (-180, 180]."""
    return 180 - (180 - degrees) % 360


def _normalised(vectors: Batch) -> Batch:
    return vectors / np.sqrt((vectors**2).sum(-1, keepdims=True))


class Coverage(NamedTuple):
    """The directions for which a response is known, and the terms in which they are given."""

    azimuths: tuple[float, float] | None = None  # degrees, anticlockwise from low to high
    elevations: tuple[float, float] = (-90, 90)
    from_zero: bool = False  # azimuths run from 0 to 360
    has_elevation: bool = True


EVERYWHERE = Coverage()


@dataclass(frozen=True, eq=False)
class Spatial(Directions, ABC):
    """Any array but a line. Its `fov` is a sector of azimuth, anticlockwise from low to high."""

    coverage: Coverage = field(default=EVERYWHERE, kw_only=True)

    def __post_init__(self) -> None:
        if self.fov and not (max(map(abs, self.fov)) <= 360 and 0 < self.sector[1] <= 180):
            raise InputError(f"fov must be two different azimuths in degrees, not {self.fov}")

    @property
    def has_elevation(self) -> bool:
        return self.coverage.has_elevation

    @property
    def limited(self) -> bool:
        return self.fov is not None or self.coverage[:2] != EVERYWHERE[:2]

    @cached_property
    def sector(self) -> tuple[float, float]:
        """Its middle and half its width, in degrees."""
        low, high = self.fov or self.coverage.azimuths or (-180, 180)
        width = high - low + 360 * (high < low)
        return low + width / 2, width / 2

    def unit(self, directions: Batch) -> Batch:
        """Vectors toward the sources, [..., 3]."""
        return directions

    def from_degrees(self, angles: Batch, elevation: Batch | float = 0.0) -> Batch:
        return unit_vectors(angles, elevation)

    def degrees(self, directions: Batch) -> Batch:
        unit = self.unit(directions)
        x, y, angles = unit[..., 0], unit[..., 1], np.empty_like(unit[..., :2])
        np.arctan2(y, x, out=angles[..., 0])
        np.arctan2(unit[..., 2], np.hypot(x, y), out=angles[..., 1])
        angles = wrapped(np.rad2deg(angles))
        if self.coverage.from_zero:
            angles[..., 0] %= 360
        return angles

    def confined(self, directions: Batch) -> Batch:
        azimuth, elevation = np.moveaxis(self.degrees(directions), -1, 0)
        middle, reach = self.sector
        azimuth = middle + wrapped(azimuth - middle).clip(-reach, reach)
        return self.from_degrees(azimuth, elevation.clip(*self.coverage.elevations))

    def evenly(self) -> Batch:
        """[G, C] in view, from a spiral that covers the sphere evenly."""
        steps = np.arange(_EVEN_POINTS) + 0.5
        heights = np.rad2deg(np.arcsin(2 * steps / _EVEN_POINTS - 1))
        points = self.from_degrees(_GOLDEN_ANGLE * steps, heights)
        return points[self.distance(points, self.confined(points)) < 1e-6]


@dataclass(frozen=True, eq=False)
class Sphere(Spatial):
    """Sensors that fill a volume. w is the unit vector."""

    coordinates, dimensions, extent = 3, 2, 4 * math.pi

    def tangents(self, directions: Batch) -> Batch:
        azimuth, elevation = np.moveaxis(self.degrees(directions), -1, 0)
        east, up = unit_vectors(azimuth + 90, 0.0), unit_vectors(azimuth, elevation + 90)
        return np.stack([east, up], axis=-1)

    def moved(self, directions: Batch, step: Batch) -> Batch:
        return _normalised(directions + (self.tangents(directions) @ step[..., None])[..., 0])

    def grid(self, beamwidth: float, density: int) -> Grid:
        around = self._axis(-np.pi, np.pi, beamwidth, density // 2, 128)
        rows = len(around) // 2
        elevation = (np.arange(rows)[:, np.newaxis] + 0.5) * 180 / rows - 90
        return Grid(unit_vectors(np.rad2deg(around[1:]), elevation), around[1] - around[0], True)


@dataclass(frozen=True, eq=False)
class Cone(Sphere):
    """Any array but a line, with the sources' elevation known."""

    elevation: float = 0.0  # degrees
    front: Batch | None = None  # the normal of an upright plane, which cannot tell its sides apart

    dimensions, extent = 1, 2 * math.pi

    def __post_init__(self) -> None:
        super().__post_init__()
        if not -90 < self.elevation < 90:
            raise InputError(
                f"elevation must lie between -90 and 90 degrees, not {self.elevation:g}"
            )

    def from_degrees(self, angles: Batch, elevation: Batch | float = 0.0) -> Batch:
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
        return super().confined(directions) if self.limited else directions

    def grid(self, beamwidth: float, density: int) -> Grid:
        around = self._axis(-np.pi, np.pi, beamwidth, density, 16 * density)
        return Grid(self.from_degrees(np.rad2deg(around[1:])), around[1] - around[0], True)


@dataclass(frozen=True, eq=False, kw_only=True)
class Plane(Spatial):
    """A flat array. w holds the direction cosines along two axes in its plane."""

    axes: Batch  # [2, 3]
    front: Batch  # [3], the normal on the side that is reported

    coordinates, dimensions, extent = 2, 2, math.pi

    def unit(self, directions: Batch) -> Batch:
        height = np.sqrt(np.maximum(1 - (directions**2).sum(-1, keepdims=True), 0))
        return directions @ self.axes + height * self.front

    def from_degrees(self, angles: Batch, elevation: Batch | float = 0.0) -> Batch:
        return unit_vectors(angles, elevation) @ self.axes.T

    def grid(self, beamwidth: float, density: int) -> Grid:
        axis = self._axis(-1, 1, beamwidth, density // 2, 64)
        return Grid(np.stack(np.meshgrid(axis, axis), axis=-1), axis[1] - axis[0], False)


def spatial(
    fov: tuple[float, float] | None = None,
    elevation: float | None = None,
    coverage: Coverage = EVERYWHERE,
) -> Sphere:
    """Unit vectors, at the sources' elevation if that is known. The view is cut to the coverage."""
    if fov and coverage.azimuths:
        middle, reach = Sphere(coverage=coverage).sector
        covered, (centre, half) = middle + np.linspace(-reach, reach, 3601), Sphere(fov).sector
        if len(seen := covered[np.abs(wrapped(covered - centre)) <= half]) < 2:
            raise InputError(f"the table covers none of the field of view {fov[0]:g} to {fov[1]:g}")
        if abs(wrapped(np.array(centre - middle))) + half > reach:
            fov = float(wrapped(seen[0])), float(wrapped(seen[-1]))
    if elevation is None:
        return Sphere(fov, coverage=coverage)
    return Cone(fov, elevation=elevation, coverage=coverage)


def directions_of(space: Directions, angles: ArrayLike, elevation: ArrayLike | None) -> Batch:
    """From a user's degrees, checked: [..., K] -> [..., K, C]. The elevation defaults to 0."""
    is_line = isinstance(space, Line)
    if is_line and elevation is not None:
        raise InputError(NO_ELEVATION)
    around, up = np.broadcast_arrays(np.atleast_1d(angles), 0.0 if elevation is None else elevation)
    if not (np.isfinite(around).all() and (np.abs(around if is_line else up) <= 90).all()):
        name = "angles" if is_line else "angles must be finite, and elevations"
        raise InputError(f"{name} must lie within -90 to 90 degrees")
    return space.from_degrees(around, up)
