"""From sensor positions to the kind of geometry that they make."""

import numpy as np
from numpy.typing import ArrayLike

from sigdoa.batches import Batch
from sigdoa.errors import InputError
from sigdoa.model.geometry import Cone, Geometry, Line, Plane, Sphere, unit_vectors

MIN_SENSORS, MAX_SENSORS = 2, 256
NO_ELEVATION = "the sensors lie on a line, which measures no elevation"

# An array is flat along an axis if it is thinner than both of these, as rounded coordinates are.
_FLAT_SHARE, _FLAT_WAVELENGTHS = 2e-3, 5e-3
_WIDEST_GAP = 10  # wavelengths between the two nearest sensors


def require_sensors(sensors: int) -> None:
    if not MIN_SENSORS <= sensors <= MAX_SENSORS:
        raise InputError(f"sigdoa takes {MIN_SENSORS} to {MAX_SENSORS} sensors, not {sensors}")


def gaps(positions: Batch) -> Batch:
    """[M, C] -> [M, M] distances, infinite on the diagonal."""
    distances = np.linalg.norm(positions[:, np.newaxis] - positions, axis=-1)
    np.fill_diagonal(distances, np.inf)
    return distances


def checked_points(positions: Batch) -> Batch:
    """[M], [M, 2] or [M, 3] in any unit -> [M, 3]."""
    if positions.ndim not in (1, 2) or positions.shape[1:] > (3,) or np.iscomplexobj(positions):
        raise InputError(
            f"positions must be real, and [M], [M, 2] or [M, 3], not {list(positions.shape)}"
        )
    require_sensors(len(positions))
    points = np.zeros((len(positions), 3))
    points[:, : positions.size // len(positions)] = positions.reshape(len(positions), -1)
    if not np.isfinite(points).all():
        sensor = np.isfinite(points).all(-1).argmin() + 1
        raise InputError(f"the position of sensor {sensor} (counting from 1) is NaN or infinite")
    distances = gaps(points)
    if distances.min() <= 1e-9 * np.ptp(points, axis=0).max():
        first, second = np.add(np.unravel_index(distances.argmin(), distances.shape), 1)
        raise InputError(f"sensors {first} and {second} (counting from 1) have the same position")
    return points


def geometry_of(
    positions: Batch, fov: tuple[float, float] | None = None, elevation: float | None = None
) -> Geometry:
    """`positions` are in wavelengths. `elevation` is the sources', in degrees, if it is known."""
    points = checked_points(positions)
    if (gap := gaps(points).min()) > _WIDEST_GAP:
        raise InputError(
            f"the nearest sensors are {gap:.3g} wavelengths apart; "
            "the positions seem to be in millimetres or centimetres"
        )
    centred = points - points.mean(0)
    _, extents, axes = np.linalg.svd(centred, full_matrices=len(points) < 3)
    extents = extents / np.sqrt(len(points))
    rank = (extents > min(_FLAT_SHARE * extents[0], _FLAT_WAVELENGTHS)).sum()
    if rank == 1:
        if elevation is not None:
            raise InputError(NO_ELEVATION)
        along = centred @ axes[0]
        given = positions.size == len(points)
        return Line.at(points[:, 0] if given else along * np.sign(along[-1] - along[0]), fov)
    front = _front(axes[2], fov) if rank == 2 else None
    if elevation is not None:
        if not -90 < elevation < 90:
            raise InputError(f"elevation must lie between -90 and 90 degrees, not {elevation:g}")
        upright = front is not None and abs(front[2]) < _FLAT_SHARE
        return Cone(centred, fov, elevation=elevation, front=front if upright else None)
    if front is None:
        return Sphere(centred, fov)
    first = np.eye(3)[np.abs(front).argmin()]
    first = first - (first @ front) * front
    in_plane = np.array([first, np.cross(front, first)]) / np.linalg.norm(first)
    return Plane(centred @ in_plane.T, fov, axes=in_plane, front=front)


def directions_of(geometry: Geometry, angles: ArrayLike, elevation: ArrayLike | None) -> Batch:
    """From a user's degrees, checked: [..., K] -> [..., K, C]. The elevation defaults to 0."""
    is_line = isinstance(geometry, Line)
    if is_line and elevation is not None:
        raise InputError(NO_ELEVATION)
    around, up = np.broadcast_arrays(np.atleast_1d(angles), 0.0 if elevation is None else elevation)
    if not (np.isfinite(around).all() and (np.abs(around if is_line else up) <= 90).all()):
        name = "angles" if is_line else "angles must be finite, and elevations"
        raise InputError(f"{name} must lie within -90 to 90 degrees")
    return geometry.directions(around, up)


def _front(normal: Batch, fov: tuple[float, float] | None) -> Batch:
    """The side on which the largest coordinate is positive, unless a wall's `fov` is behind it."""
    normal = normal.round(12)
    largest = np.abs(normal).round(6).argmax()
    normal = normal * np.sign(normal[largest]) + 0.0
    if fov and largest != 2:
        middle = (fov[0] + fov[1]) / 2 + 180 * (fov[1] < fov[0])
        if unit_vectors(np.array(middle), 0.0) @ normal < -1e-9 and fov[1] - fov[0] < 360:
            return -normal
    return normal
