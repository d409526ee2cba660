"""Lists of sensor positions, in any unit."""

import numpy as np

from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError

MIN_SENSORS, MAX_SENSORS = 2, 256

_SAME_PLACE = 1e-4  # of the array's width


def require_sensors(sensors: int) -> None:
    if not MIN_SENSORS <= sensors <= MAX_SENSORS:
        raise InputError(f"sigdoa takes {MIN_SENSORS} to {MAX_SENSORS} sensors, not {sensors}")


def gaps(positions: Batch) -> Batch:
    """[M, C] -> [M, M] distances, infinite between sensors in one place."""
    distances = np.linalg.norm(positions[:, np.newaxis] - positions, axis=-1)
    return np.where(distances > _SAME_PLACE * distances.max(), distances, np.inf)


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
    if not np.ptp(points, axis=0).any():
        raise InputError("the sensors all have the same position, so they need a measured response")
    return points


def ring(sensors: int, radius: float) -> Batch:
    """The first sensor is on +x, and the others follow anticlockwise."""
    turns = 2 * np.pi * np.arange(sensors) / sensors
    return radius * np.column_stack([np.cos(turns), np.sin(turns), np.zeros(sensors)])
