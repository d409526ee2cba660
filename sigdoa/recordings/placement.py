"""Where the sensors are, from what the user or the file says."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sigdoa.errors import InputError
from sigdoa.estimators.inputs import as_array
from sigdoa.model.geometry import Geometry, Line
from sigdoa.model.layout import checked_points, gaps
from sigdoa.recordings.options import Options
from sigdoa.recordings.recording import Point, Samples, reading

SOUND, LIGHT = 343.0, 299_792_458.0  # m/s
SOUND_DOUBT = 0.01  # its relative deviation, which is that of 6 °C

_SMALLEST_APERTURE = 0.02  # wavelengths
_SUSPICIOUS_SPACING = 2.0
_AXES = [
    {"x", "east", "easting"},
    {"y", "north", "northing"},
    {"z", "up", "height", "altitude", "alt"},
]
_UNITS = {
    "mm": 1e-3,
    "cm": 1e-2,
    "km": 1e3,
    "in": 0.0254,
    "inch": 0.0254,
    "inches": 0.0254,
    "ft": 0.3048,
}
_NOT_LENGTHS = {
    "lat",
    "latitude",
    "lon",
    "long",
    "longitude",
    "deg",
    "degrees",
    "rad",
    "azimuth",
    "angle",
    "phi",
    "theta",
}


def given_positions(options: Options) -> Samples | None:
    """Those of `--array`: [M, 3] metres."""
    if options.array is None:
        return None
    if not isinstance(options.array, str | os.PathLike):
        return checked_points(as_array(options.array, "--array"))
    if not (path := Path(options.array)).is_file():
        raise InputError(f"--array: {path} does not exist")
    from sigdoa.recordings.formats.tables import read_columns

    with reading(path):
        table, names = read_columns(path)
    try:
        return checked_points(_coordinates(np.real_if_close(table), names))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _coordinates(table: Samples, names: list[str]) -> Samples:
    """The header says which columns are x, y and z, and may give their unit."""
    words = [set(re.findall(r"[a-z]+", name.lower())) for name in names]
    found = [[k for k, own in enumerate(words) if own & axis] for axis in _AXES]
    units = [own - {"in"} if len(own) > 2 else own for own in words]  # "x in mm", but "x (in)"
    scales = np.array(
        [min(map(_UNITS.__getitem__, own & _UNITS.keys()), default=1) for own in units]
    )
    if max(map(len, found)) > 1:
        raise InputError("several columns have the name of one axis")
    if found[0] or found[1]:
        return np.column_stack(
            [table[:, k[0]] * scales[k[0]] if k else np.zeros(len(table)) for k in found]
        )
    if any(own & _NOT_LENGTHS for own in words):
        raise InputError("the columns must be x, y and perhaps z in metres, not angles")
    table = table * scales
    numbered = table.shape[1] > 1 and table[0, 0] in (0, 1) and (np.diff(table[:, 0]) == 1).all()
    if table.shape[1] > 3 + numbered or (numbered and table.shape[1] < 4):
        raise InputError(
            "it is unclear which columns are positions; name them x, y and z in a header"
        )
    return table[:, int(numbered) :]


def ring(sensors: int, radius: float) -> Samples:
    """The first sensor is on +x, and the others follow anticlockwise."""
    turns = 2 * np.pi * np.arange(sensors) / sensors
    return radius * np.column_stack([np.cos(turns), np.sin(turns), np.zeros(sensors)])


def metres(
    options: Options, sensors: int, given: Samples | None, declared: tuple[Point, ...] | None
) -> Samples:
    """[M] along a line for --pitch, and otherwise [M, 3]. Options outrank what a file declares."""
    if options.pitch:
        return options.pitch * np.arange(sensors)
    if options.circle:
        return ring(sensors, options.circle)
    if given is not None:
        if len(given) != sensors:
            hint = (
                "--iq pairs I and Q"
                if sensors == 2 * len(given)
                else "--channels picks the sensors"
            )
            raise InputError(f"--array has {len(given)} positions for {sensors} channels; {hint}")
        return given
    if declared is None:
        raise InputError(
            "give the array: --spacing in wavelengths, or --pitch, --circle or --array in metres"
        )
    return checked_points(np.array(declared))


def wave_speed(
    options: Options, aperture: float, frequency: float, audio: bool, real: bool
) -> tuple[float, str]:
    """With its name. Real samples are of sound also if light would show no direction at all."""
    if options.speed:
        return options.speed, "the given speed"
    if audio or ((real or options.iq) and aperture * frequency / LIGHT < _SMALLEST_APERTURE / 100):
        return SOUND, "the speed of sound"
    return LIGHT, "the speed of light"


def speed_doubt(options: Options, speed: float) -> float:
    """The relative deviation of a speed from `wave_speed`."""
    return SOUND_DOUBT * (speed == SOUND and not options.speed)


@dataclass(frozen=True)
class Placement:
    positions: Samples  # wavelengths: [M] along a uniform line, or [M, 3]
    description: str
    doubt: float = 0.0  # the relative deviation of the wavelength
    unit_hint: str = ""  # for an error message, if the spacing is suspiciously wide

    def of(self, sensors: Samples) -> dict[str, Any]:
        """The arguments that give `sigdoa.estimate` these sensors."""
        if self.positions.ndim == 1 and (np.diff(sensors) == 1).all():
            return {"spacing": float(self.positions[1])}
        return {"positions": self.positions[sensors]}

    @property
    def gap(self) -> float:
        """Wavelengths between the two nearest sensors."""
        return float(gaps(self.positions.reshape(len(self.positions), -1)).min())


def place(
    options: Options,
    sensors: int,
    given: Samples | None,
    declared: tuple[Point, ...] | None = None,
    frequency: float | None = None,
    audio: bool = False,
    real: bool = False,
) -> Placement:
    doubt, origin, hint = (
        0.0,
        f" at {frequency:.6g} Hz" if real else "",
        "; --spacing is in wavelengths",
    )
    if options.spacing:
        positions = options.spacing * np.arange(sensors)
    else:
        positions = metres(options, sensors, given, declared)
        if frequency is None:
            raise InputError("positions in metres need --frequency, the carrier in Hz")
        speed, name = wave_speed(
            options, float(np.ptp(positions, axis=0).max()), frequency, audio, real
        )
        positions, doubt = (
            positions * frequency / speed,
            speed_doubt(options, speed),
        )
        origin = f" from {options.pitch:g} m" if options.pitch else ""
        origin += f" at {frequency:.6g} Hz and {name}, {speed:.9g} m/s"
        hint = "; positions are in metres, not centimetres or millimetres"
    width = float(positions[1] if positions.ndim == 1 else np.ptp(positions, axis=0).max())
    description = f"{width:.4g} wavelengths {'apart' if positions.ndim == 1 else 'across'}{origin}"
    if width < _SMALLEST_APERTURE:
        raise InputError(
            f"the sensors would be {description}, too close to find an angle; "
            "check the units (wavelengths, metres, Hz) and --speed"
        )
    return Placement(positions, description, doubt, hint * (width >= _SUSPICIOUS_SPACING))


def require_usable(live: Geometry, whole: Geometry, options: Options) -> None:
    """Dead channels must not change what kind of angle is reported."""
    if isinstance(live, Line) and not isinstance(whole, Line):
        raise InputError(
            "the live channels lie on a line; choose those with --channels and --array"
        )
    if options.mirror and not isinstance(live, Line):
        raise InputError("--mirror is for sensors on a line")
