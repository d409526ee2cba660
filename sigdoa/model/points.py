"""The manifold of ideal points in free space, which hear plane waves.

A sensor at p wavelengths has the phase exp(+j 2π p · w). On a line p = -x, so that a sensor at x
has the paper's exp(-j 2π x sin θ).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from sigdoa.model.directions import NO_ELEVATION, Cone, Grid, Line, Plane, Sphere, unit_vectors
from sigdoa.model.layout import checked_points, gaps
from sigdoa.model.manifold import Lattice, Manifold
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError, NoSignalError

View = tuple[float, float] | None  # degrees

# An array is flat along an axis if it is thinner than both of these, as rounded coordinates are.
_FLAT_SHARE, _FLAT_WAVELENGTHS = 2e-3, 5e-3
_WIDEST_GAP = 10  # wavelengths between the two nearest sensors
_LATTICE_TOLERANCE = 3e-3  # of the pitch: positions in a file are rounded
_MAX_LATTICE = 4096


@dataclass(frozen=True, eq=False)
class Points(Manifold):
    positions: Batch  # [M, C] wavelengths, about their mean
    given: Batch  # [M] or [M, 2 or 3] wavelengths, as the user gave them

    @property
    def sensors(self) -> int:
        return len(self.positions)

    def response(self, directions: Batch, frequencies: Batch | None = None) -> Batch:
        """Equation 2, with zero phase at the array's middle."""
        turns = self.positions @ directions.swapaxes(-1, -2)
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
        space, given = self.space, self.given[channels]
        if isinstance(space, Line):
            return _on_line(-self.positions[channels, 0], given, space.fov, space.aliases)
        if _rank(checked_points(given), space.aliases)[0] == 1:
            raise NoSignalError(
                "the live channels lie on a line; choose those with --channels and --array"
            )
        part = points_at(given, space.fov, getattr(space, "elevation", None), space.aliases)
        before, after = (getattr(own, "front", None) for own in (space, part.space))
        return replace(part, folded=before is None and after is not None)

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
        x = points[:, 0] if positions.size == len(points) else along * np.sign(along[-1] - along[0])
        return _on_line(x, positions, fov, wideband)
    front = _front(axes[2], fov) if rank == 2 else None
    if elevation is not None:
        if not -90 < elevation < 90:
            raise InputError(f"elevation must lie between -90 and 90 degrees, not {elevation:g}")
        upright = front is not None and abs(front[2]) < _FLAT_SHARE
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
    flat = min(_FLAT_SHARE * extents[0], math.inf if wideband else _FLAT_WAVELENGTHS)
    return int((extents > flat).sum()), axes


def _on_line(x: Batch, given: Batch, fov: View, wideband: bool) -> Points:
    positions = x.mean() - x
    lattice = None if wideband else _lattice(positions)
    space = Line(fov, wideband, 1 / lattice.pitch if lattice else math.inf)
    return Points(space, positions[:, np.newaxis], given)


def _lattice(positions: Batch) -> Lattice | None:
    """The widest even spacing that has a place for every sensor."""
    x = positions.max() - positions
    gap = np.diff(np.sort(x)).min()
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
    largest = np.abs(normal).round(6).argmax()
    normal = normal * np.sign(normal[largest]) + 0.0
    if fov and largest != 2:
        middle = (fov[0] + fov[1]) / 2 + 180 * (fov[1] < fov[0])
        if unit_vectors(np.array(middle), 0.0) @ normal < -1e-9 and fov[1] - fov[0] < 360:
            return -normal
    return normal
