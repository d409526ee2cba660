"""What an array of unknown layout holds: a covariance, or samples one way round."""

from dataclasses import replace
from functools import partial

import numpy as np

from sigdoa.io.formats.variables import Variable
from sigdoa.io.layout import Layout
from sigdoa.io.recording import Recording
from sigdoa.model.layout import MAX_SENSORS
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError

_ALL = slice(None)
_PLANE = 0.45  # share of a vector's power in its best plane wave, from which it is like one
_PURE = 0.85  # and from which a few random numbers would seldom be like one
_LEVEL = 0.93  # mean² over mean square of magnitudes: 0.79 if random, and 0.95 with errors of 2 dB
_LOPSIDED = 4  # ratio of the sides from which the shorter is presumed to be the sensors
_LONGEST_ARRAY = 4096  # a longer side is time, whatever it holds
_SHORTEST_CAPTURE = 16  # samples in which a tone is recorded


def interpret(variable: Variable, name: str, layout: Layout, alone: bool) -> Recording | Batch:
    """`alone` says that no file joins it."""
    if not variable.is_numeric:
        raise InputError(f"{name} holds no array of numbers")
    if layout.iq and not variable.is_complex and variable.shape[2:][-1:] == (2,):
        variable = _last_axis_as_complex(variable)
    variable = replace(variable, sensors_in=layout.sensors_in or variable.sensors_in)
    sides, take, real = variable.sides, variable.take, not variable.is_complex
    if 0 in sides or len(sides) not in (1, 2, 3):
        raise InputError(f"{name} holds a {list(variable.shape)} array, not sensors by snapshots")
    if len(sides) == 1:
        stated = variable.sensor_axis is not None
        if not (alone or stated):
            return Recording(1, sides[0], lambda a, b: take(slice(a, b))[np.newaxis], real)
        if sides[0] > MAX_SENSORS and not stated:
            raise InputError(f"{name} holds one channel; at least 2 are needed")
        return Recording(sides[0], 1, lambda a, b: take(_ALL)[:, np.newaxis], real)
    first = partial(take, *[0] * (len(sides) - 2))  # the matrix, or the first frame
    if 1 < sides[-2] == sides[-1] <= MAX_SENSORS and _is_covariance(matrix := first(_ALL, _ALL)):
        if len(sides) == 3:
            raise InputError(f"{name} holds {sides[0]} covariances; pass them to sigdoa.estimate")
        if layout.snapshots is None:
            raise InputError(f"{name} holds a covariance; give --snapshots, the number behind it")
        return matrix
    expected = layout.sensors * (1 + (layout.iq and real)) if layout.sensors and alone else None
    axis = _sensor_axis(variable, name, layout, expected)
    if len(sides) == 3:
        return _frames(variable, axis)
    if axis == 0:
        return Recording(sides[0], sides[1], lambda a, b: take(_ALL, slice(a, b)), real)
    return Recording(sides[1], sides[0], lambda a, b: take(slice(a, b), _ALL).T, real)


def _last_axis_as_complex(variable: Variable) -> Variable:
    def fetch(index: tuple[slice | int, ...]) -> Batch:
        parts = np.asarray(variable.fetch((*index, _ALL)))
        return parts[..., 0] + 1j * parts[..., 1]

    return replace(variable, shape=variable.shape[:-1], dtype=np.dtype(complex), fetch=fetch)


def _frames(variable: Variable, axis: int) -> Recording:
    """Of the two other axes, the first counts frames, which follow each other."""
    frames, size = np.delete(variable.sides, axis).tolist()

    def read(start: int, stop: int) -> Batch:
        first, last = start // size, (stop - 1) // size
        within = slice(start - first * size, stop - first * size)
        index = [slice(first, last + 1), within if first == last else _ALL]
        index.insert(axis, _ALL)
        block = np.moveaxis(variable.take(*index), axis, 0).reshape(variable.sides[axis], -1)
        return block if first == last else block[:, within]

    def bounded(start: int, stop: int) -> Batch:
        """A block that straddles two long frames must not load both."""
        edge = (stop - 1) // size * size
        if start < edge and stop - start < 2 * size:
            return np.concatenate([bounded(start, edge), read(edge, stop)], axis=1)
        return read(start, stop)

    return Recording(variable.sides[axis], frames * size, bounded, not variable.is_complex)


def _is_covariance(matrix: Batch) -> bool:
    scale = np.abs(np.nan_to_num(matrix)).max()
    return bool(np.allclose(matrix, matrix.conj().T, rtol=0, atol=1e-4 * scale, equal_nan=True))


def _sensor_axis(variable: Variable, name: str, layout: Layout, expected: int | None) -> int:
    sides = variable.sides
    if variable.sensor_axis is not None:
        return variable.axes.index(variable.sensor_axis)
    if sides.count(expected or 0) == 1:
        return sides.index(expected or 0)
    shape = " x ".join(map(str, sides))
    if len(sides) == 3:
        parts = "; or --iq, if its last axis is I and Q" * (
            sides[-1] == 2 and not variable.is_complex
        )
        raise InputError(
            f"{name} is {shape}; if it is frames of samples, give --sensors-in rows or "
            f"--sensors-in columns for its last two axes{parts}"
        )
    short = int(sides[1] < sides[0])
    if max(sides) > _LONGEST_ARRAY or min(sides) > MAX_SENSORS or layout.snapshots is not None:
        return short
    if expected and expected not in sides:
        return short  # either is refused, and the shorter makes the clearer message
    axis = _shown_by_data(variable, short, layout.uniform_line)
    if axis is None:
        raise InputError(
            f"{name} is {shape}, and its data does not show which way the sensors run; "
            "give --sensors-in rows or --sensors-in columns"
        )
    return axis


def _shown_by_data(variable: Variable, short: int, line: bool) -> int | None:
    """A source is a plane wave along a line of sensors. Along time, only a tone is one."""
    sides, long = variable.sides, 1 - short
    lopsided, too_long = sides[long] >= _LOPSIDED * sides[short], sides[long] > MAX_SENSORS
    if not (line and variable.is_complex):
        return short if lopsided or too_long else None
    matrix = np.nan_to_num(variable.take(_ALL, _ALL).astype(np.complex128), posinf=0, neginf=0)
    matrix = np.moveaxis(matrix, short, 0) / (np.abs(matrix).max() or 1)
    along_short = np.linalg.eigh(matrix @ matrix.conj().T).eigenvectors[:, -1]
    along_long = along_short.conj() @ matrix
    short_is_wave = _wave_like(along_short)
    if not _wave_like(along_long):
        return short if lopsided or too_long or short_is_wave else None
    # Sensors with unknown phases show no wave, but they do see a tone at one level.
    level = np.abs(along_short).mean() ** 2 * len(along_short) > _LEVEL
    if too_long:
        if short_is_wave and long == 0 and sides[short] >= _SHORTEST_CAPTURE:
            return None
        plain = _wave_like(along_long - along_long.mean())  # a mean may be only an offset
        unsure = long == 0 and plain and not (_wave_like(along_short, _PURE) or level)
        return None if unsure else short
    return None if short_is_wave or level else long


def _wave_like(vector: Batch, least: float = _PLANE) -> bool:
    """More like a few plane waves than random numbers of that length would be."""
    spectrum = np.abs(np.fft.fft(vector, 16 * len(vector))) ** 2
    share = spectrum.max() / (len(vector) * np.vdot(vector, vector).real + 1e-300)
    return bool(share > min(least, 14 / len(vector)))
