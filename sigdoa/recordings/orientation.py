"""What a matrix of unknown layout holds: a covariance, or snapshots one way round."""

import numpy as np

from sigdoa.errors import InputError
from sigdoa.model.array import MAX_SENSORS, MIN_SENSORS
from sigdoa.recordings.recording import Samples

_PLANE = 0.45  # share of a vector's power in its best plane wave, from which it is like one
_LOPSIDED = 4  # ratio of the sides from which the shorter is presumed to be the sensors


def plane_wave_match(vector: Samples) -> tuple[float, float]:
    """The share of the power that the best plane wave holds, and that wave's omega."""
    points = 16 * len(vector)
    spectrum = np.abs(np.fft.ifft(vector, points, norm="forward")) ** 2
    share = spectrum.max() / (len(vector) * np.vdot(vector, vector).real + 1e-300)
    return float(share), float(2 * np.pi * np.fft.fftfreq(points)[spectrum.argmax()])


def is_covariance(matrix: Samples) -> bool:
    scale = np.abs(np.nan_to_num(matrix)).max()
    return bool(np.allclose(matrix, matrix.conj().T, rtol=0, atol=1e-4 * scale, equal_nan=True))


def _wave_like(vector: Samples) -> bool:
    """More like a few plane waves than random numbers of that length would be."""
    return plane_wave_match(vector)[0] > min(_PLANE, 14 / len(vector))


def sensors_in_rows(matrix: Samples, name: str) -> bool:
    """For a matrix whose sides could both be sensors. Sources are plane waves along the sensors,
    but random along time, unless they are tones."""
    rows, columns = matrix.shape
    clean = np.nan_to_num(matrix.astype(np.complex128), posinf=0, neginf=0)
    left, _, right = np.linalg.svd(clean / (np.abs(clean).max() or 1), full_matrices=False)
    down, across = _wave_like(left[:, 0]), _wave_like(right[0])
    longer_is_wave = down if rows > columns else across
    lopsided = max(rows, columns) >= _LOPSIDED * min(rows, columns)
    if lopsided and not (longer_is_wave and np.iscomplexobj(matrix)):
        return bool(rows < columns)
    if down != across:
        return down
    raise InputError(
        f"{name} is {rows} x {columns}, and its data does not show which way the sensors run; "
        "give --sensors-in rows or --sensors-in columns"
    )


def could_be_sensors(side: int) -> bool:
    return MIN_SENSORS <= side <= MAX_SENSORS
