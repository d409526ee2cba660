"""The manifold of ideal points in free space, which hear plane waves.

A sensor at p wavelengths has the phase exp(+j 2π p · w). On a line p = -x, so that a sensor at x
has the paper's exp(-j 2π x sin θ).
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from sigdoa.model.directions import NO_ELEVATION, Cone, Grid, Line, Plane, Sphere, unit_vectors
from sigdoa.model.layout import checked_points, gaps
from sigdoa.model.manifold import Lattice, Manifold
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError, NoSignalError

View = tuple[float, float] | None  # degrees

# An array is flat if it is thinner than both of these in rms, as a survey's error is.
_FLAT_SHARE, _FLAT_WAVELENGTHS = 0.15, 1 / 40
_UPRIGHT = 0.02  # radians
_WIDEST_GAP = 10  # wavelengths between the two nearest sensors
_LATTICE_TOLERANCE = 3e-3  # of the pitch: positions in a file are rounded
_MAX_LATTICE = 4096


@dataclass(frozen=True, eq=False)
class Points(Manifold):
    positions: Batch  # [M, C] wavelengths, about their mean
    given: Batch  # [M] or [M, 2 or 3] wavelengths, as the user gave them
    # From the centroid of all the given sensors to that of these: [1] on a line, and otherwise [3].
    shift: Batch = field(default_factory=lambda: np.zeros(1))

    @property
    def sensors(self) -> int:
        return len(self.positions)

    def response(self, directions: Batch, frequencies: Batch | None = None) -> Batch:
        """Equation 2, with zero phase at the array's middle."""
        return self.waves(self.positions @ directions.swapaxes(-1, -2), frequencies)

    @staticmethod
    def waves(turns: Batch, frequencies: Batch | None) -> Batch:
        if frequencies is None:
            return np.exp(2j * np.pi * turns)
        phases = np.multiply.outer(frequencies, 2 * np.pi * turns, dtype=np.float32)
        waves = np.empty(phases.shape, np.complex64)
        waves.real, waves.imag = np.cos(phases), np.sin(phases)  # many times faster than `exp`
        return waves

    def derivatives(self, directions: Batch, response: Batch) -> Batch:
        slopes = (2 * np.pi * self.positions @ self.space.tangents(directions)).swapaxes(-3, -2)
        return 1j * slopes * response[..., np.newaxis]

    def diffuse_coherence(self, frequencies: Batch | float = 1.0) -> Batch:
        """sinc(2 d) at a distance of d wavelengths (Cook and others, 1955)."""
        return np.sinc(2 * np.multiply.outer(frequencies, np.linalg.norm(self.baselines, axis=-1)))

    def subset(self, channels: Batch) -> "Points":
        space, given, own = self.space, self.given[channels], self.positions[channels]
        if not np.ptp(own, axis=0).any():
            raise NoSignalError("the live channels all have the same position")
        shift = self.shift + self.in_space(own.mean(0))
        if isinstance(space, Line):
            return replace(_on_line(-own[:, 0], given, space.fov, space.aliases), shift=shift)
        points, elevation = self.in_space(own - own.mean(0)), getattr(space, "elevation", None)
        rank, axes = _rank(points, space.aliases)
        if rank == 1:  # which leaves a cone of directions open, so one on the horizon is given
            if abs(axes[0, 2]) > 1 - _UPRIGHT:
                raise NoSignalError(
                    "the live channels lie on an upright line, which has no azimuth"
                )
            normal = np.cross(axes[0], [0, 0, 1])
            front = _front(normal / np.linalg.norm(normal), space.fov)
            side = Cone(space.fov, space.aliases, elevation or 0.0, front)
            return Points(side, points, given, shift, folded=True)
        if getattr(space, "front", None) is not None:
            return Points(space, own - own.mean(0), given, shift)
        part = points_at(points, space.fov, elevation, space.aliases)
        flat = getattr(part.space, "front", None) is not None
        return replace(part, given=given, shift=shift, folded=flat)

    def in_space(self, positions: Batch) -> Batch:
        return positions @ self.space.axes if isinstance(self.space, Plane) else positions

    @cached_property
    def squared_radii(self) -> Batch:
        """[M], from the centroid of all the given sensors."""
        return ((self.in_space(self.positions) + self.shift) ** 2).sum(-1)

    @cached_property
    def gaps(self) -> Batch:
        return gaps(self.positions)

    @cached_property
    def places(self) -> int:
        """The sensors, counting those in one place once."""
        return int((np.isinf(self.gaps).argmax(0) == np.arange(self.sensors)).sum())

    @property
    def baselines(self) -> Batch:
        return self.positions[:, np.newaxis] - self.positions

    @cached_property
    def spread(self) -> Batch:
        return self.positions.T @ self.positions / self.sensors

    @cached_property
    def lattice(self) -> Lattice | None:
        return _lattice(self.positions[:, 0]) if isinstance(self.space, Line) else None

    def grid(self, density: int) -> Grid:
        """On a lattice, the bins of a Fourier transform, which is its fastest scan."""
        space, even = self.space, super().grid(density)  # which refuses too wide an array
        if not (self.lattice and isinstance(space, Line)):
            return even
        bins = density * 2 ** math.ceil(math.log2(max(self.lattice.indices.max() + 1, 16)))
        step = 1 / (bins * self.lattice.pitch)
        first, last = (round(limit / step) for limit in space.limits)
        whole = last - first >= bins and not space.aliases
        steps = np.arange(first, first + bins if whole else last + 1)
        return Grid(step * steps[:, np.newaxis], step, whole)


# A manifold keeps its grids and tables, which take longer to build than one estimate does.
@lru_cache(maxsize=16)
def uniform_line(sensors: int, spacing: float, fov: View = None) -> Points:
    x = spacing * np.arange(sensors)
    return _on_line(x, x, fov, False)


def points_at(
    positions: Batch, fov: View = None, elevation: float | None = None, wideband: bool = False
) -> Points:
    """`positions` are in wavelengths. `elevation` is the sources', in degrees, if it is known.

    A `wideband` view keeps the directions that alias at one frequency, since others part them.
    """
    return _kept(positions.tobytes(), positions.dtype, positions.shape, fov, elevation, wideband)


@lru_cache(maxsize=16)
def _kept(data: bytes, dtype: np.dtype[Any], shape: tuple[int, ...], *view: Any) -> Points:
    return _classified(np.frombuffer(data, dtype).reshape(shape), *view)


def _classified(positions: Batch, fov: View, elevation: float | None, wideband: bool) -> Points:
    points = checked_points(positions)
    if not wideband and (gap := gaps(points).min()) > _WIDEST_GAP:
        raise InputError(
            f"the nearest sensors are {gap:.3g} wavelengths apart; "
            "the positions seem to be in millimetres or centimetres"
        )
    centred, (rank, axes) = points - points.mean(0), _rank(points, wideband)
    if rank == 1:
        if elevation is not None:
            raise InputError(NO_ELEVATION)
        along = centred @ axes[0]
        x = points[:, 0] if positions.size == len(points) else along * _sense(along)
        return _on_line(x, positions, fov, wideband)
    front = _front(axes[2], fov) if rank == 2 else None
    if elevation is not None:
        upright = front is not None and abs(front[2]) < _UPRIGHT
        return Points(
            Cone(fov, wideband, elevation, front if upright else None), centred, positions
        )
    if front is None:
        return Points(Sphere(fov, wideband), centred, positions)
    first = np.eye(3)[np.abs(front).argmin()]
    first = first - (first @ front) * front
    in_plane = np.array([first, np.cross(front, first)]) / np.linalg.norm(first)
    plane = Plane(fov, wideband, axes=in_plane, front=front)
    return Points(plane, centred @ in_plane.T, positions)


def _rank(points: Batch, wideband: bool) -> tuple[int, Batch]:
    """Along how many of their principal axes [3, 3] the points [M, 3] extend, and those axes."""
    _, extents, axes = np.linalg.svd(points - points.mean(0), full_matrices=len(points) < 3)
    extents = extents / np.sqrt(len(points))
    wavelength = 2 if wideband else 1  # in the middle of the band
    flat = min(_FLAT_SHARE * extents[0], _FLAT_WAVELENGTHS * wavelength)
    return int((extents > flat).sum()), axes


def _sense(along: Batch) -> float:
    """Toward the last sensor that is not where the first is."""
    return float(np.sign(along[np.isfinite(gaps(along[:, np.newaxis])[0])][-1] - along[0]))


def _on_line(x: Batch, given: Batch, fov: View, wideband: bool) -> Points:
    positions = x.mean() - x
    lattice = None if wideband else _lattice(positions)
    space = Line(fov, wideband, 1 / lattice.pitch if lattice else math.inf)
    return Points(space, positions[:, np.newaxis], given)


def _lattice(positions: Batch) -> Lattice | None:
    """The widest even spacing that has a place for every sensor."""
    x = positions.max() - positions
    gap = gaps(x[:, np.newaxis]).min()
    for parts in range(1, 9):
        indices = np.empty(len(x))
        indices[x.argsort()] = np.r_[0, np.rint(np.diff(np.sort(x)) * parts / gap).cumsum()]
        pitch = float(x.max() / indices.max())
        if np.abs(x / pitch - indices).max() < _LATTICE_TOLERANCE and indices.max() < _MAX_LATTICE:
            return Lattice(pitch, indices.astype(int))
    return None


def _front(normal: Batch, fov: View) -> Batch:
    """The side on which the largest coordinate is positive, unless a wall's `fov` is behind it."""
    normal = normal.round(12)
    largest = (np.abs(normal) > np.abs(normal).max() - _UPRIGHT).argmax()
    normal = normal * np.sign(normal[largest]) + 0.0
    if fov and largest != 2:
        middle = (fov[0] + fov[1]) / 2 + 180 * (fov[1] < fov[0])
        if unit_vectors(np.array(middle), 0.0) @ normal < -1e-9 and fov[1] - fov[0] < 360:
            return -normal
    return normal
