"""Where the sensors are, from what the user or the file says."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from sigdoa.frontend.observation import Frame
from sigdoa.io.recording import Point
from sigdoa.model.directions import Line
from sigdoa.model.layout import checked_points, gaps, ring
from sigdoa.model.manifold import Manifold
from sigdoa.model.points import Points, View, points_at, uniform_line
from sigdoa.model.spheres import ambisonics, rigid_sphere
from sigdoa.model.tables import ResponseTable, at_frequency
from sigdoa.support.batches import Batch
from sigdoa.support.errors import AmbiguityError, InputError

SOUND, LIGHT = 343.0, 299_792_458.0  # m/s

_SOUND_ERROR = 0.01  # relative, which is that of 6 °C
_SMALLEST_APERTURE = 0.02  # wavelengths
_SUSPICIOUS_SPACING = 2.0


@dataclass(frozen=True)
class Placement:
    """The sensors at one frequency."""

    sensors: int
    build: Callable[[View, float | None], Manifold]  # from a field of view and an elevation
    description: str
    positions: Batch | None = None  # wavelengths: [M] along a uniform line, or [M, 3]
    wavelength: float = 1.0  # in the array's own unit
    wavelength_error: float = 0.0  # relative
    unit_hint: str = ""  # for an error message, if the spacing is suspiciously wide

    def manifold(self, fov: View = None, elevation: float | None = None) -> Manifold:
        with hinting(self.unit_hint):
            return self.build(fov, elevation)


def nearest_gap(positions: Batch | None) -> float:
    """Between two sensors, or one for an array without positions."""
    return 1.0 if positions is None else float(gaps(positions.reshape(len(positions), -1)).min())


def _in_free_space(positions: Batch, fov: View, elevation: float | None) -> Points:
    if positions.ndim == 1 and elevation is None:
        return uniform_line(len(positions), float(positions[1]), fov)
    return points_at(positions, fov, elevation)


@contextmanager
def hinting(unit_hint: str) -> Iterator[None]:
    try:
        yield
    except AmbiguityError as error:
        raise InputError(f"{error}{unit_hint}") from error


@dataclass(frozen=True, kw_only=True, eq=False)
class ArraySpec:
    """The array by one of the first six, which outrank the seventh, and how to search it."""

    spacing: float | None = None  # wavelengths
    pitch: float | None = None  # metres
    circle: float | None = None  # its radius in metres
    positions: Batch | None = None  # [M, 3] metres
    table: ResponseTable | None = None
    ambisonics: bool = False
    declared: tuple[Point, ...] | None = None  # by the file
    rigid: bool = False
    surveyed: bool = False  # nothing is known, as its response is being measured
    speed: float | None = None  # m/s
    mirror: bool = False
    fov: View = None
    elevation: float | None = None
    heading: float | None = None

    @property
    def has_positions(self) -> bool:
        return not (self.table or self.ambisonics or self.surveyed)

    def frame(self, wavelength: float) -> Frame:
        return Frame(wavelength, self.heading, self.mirror)

    def metres(self, sensors: int) -> Batch:
        """[M] along a line for a pitch, and otherwise [M, 3]."""
        if self.pitch:
            return self.pitch * np.arange(sensors)
        if self.circle:
            return ring(sensors, self.circle)
        if self.positions is not None:
            if (count := len(self.positions)) != sensors:
                hint = (
                    "--iq pairs I and Q" if sensors == 2 * count else "--channels picks the sensors"
                )
                raise InputError(f"--array has {count} positions for {sensors} channels; {hint}")
            return self.positions
        if self.declared is None:
            raise InputError(
                "give the array: --spacing in wavelengths, "
                "--pitch, --circle or --array in metres, --response or --ambisonics"
            )
        return checked_points(np.array(self.declared))

    def wave_speed(
        self, aperture: float, frequency: float, audio: bool, real: bool
    ) -> tuple[float, str, float]:
        """With its name and relative error. Real samples are sound if light shows no direction."""
        if self.speed:
            return self.speed, "the given speed", 0.0
        if audio or (real and aperture * frequency / LIGHT < _SMALLEST_APERTURE / 100):
            return SOUND, "the speed of sound", _SOUND_ERROR
        return LIGHT, "the speed of light", 0.0

    def placed(
        self, sensors: int, frequency: float | None, audio: bool = False, real: bool = False
    ) -> Placement:
        """`real` says that the channels are real as stored, even if they are paired as I and Q."""
        error, hint = 0.0, "; --spacing is in wavelengths"
        origin = f" at {frequency:.6g} Hz" if real and frequency else ""
        if self.table:
            return Placement(
                sensors,
                partial(at_frequency, self.table, sensors, frequency),
                f"with a measured response{origin}",
            )
        if self.ambisonics:
            return Placement(sensors, partial(ambisonics, sensors), f"as Ambisonics{origin}")
        if self.surveyed:  # any array will do to tell a receiver's common mode from the rest
            return Placement(sensors, partial(_in_free_space, np.arange(sensors) / 2), "")
        wavelength = 1.0
        if self.spacing:
            positions = self.spacing * np.arange(sensors)
        else:
            positions = self.metres(sensors)
            if frequency is None:
                raise InputError("positions in metres need --frequency, the carrier in Hz")
            aperture = float(np.ptp(positions, axis=0).max())
            speed, name, error = self.wave_speed(aperture, frequency, audio, real)
            positions, wavelength = positions * frequency / speed, speed / frequency
            origin = f" from {self.pitch:g} m" if self.pitch else ""
            origin += f" at {frequency:.6g} Hz and {name}, {speed:.9g} m/s"
            hint = "; positions are in metres, not centimetres or millimetres"
        width = float(positions[1] if positions.ndim == 1 else np.ptp(positions, axis=0).max())
        description = (
            f"{width:.4g} wavelengths {'apart' if positions.ndim == 1 else 'across'}{origin}"
        )
        if width < _SMALLEST_APERTURE:
            raise InputError(
                f"the sensors would be {description}, too close to find an angle; "
                "check the units (wavelengths, metres, Hz) and --speed"
            )
        build = partial(rigid_sphere if self.rigid else _in_free_space, positions)
        description, hint = (
            "on a rigid sphere " * self.rigid + description,
            hint * (width >= _SUSPICIOUS_SPACING),
        )
        return Placement(sensors, build, description, positions, wavelength, error, hint)

    def require_mirror_on_line(self, manifold: Manifold) -> None:
        if self.mirror and not isinstance(manifold.space, Line):
            raise InputError("--mirror is for sensors on a line")

    def sense(self, manifold: Manifold) -> int:
        """1 if angles rise anticlockwise from above, and -1 if clockwise.

        A line faces toward +x. One without coordinates has its first sensor on the left.
        """
        if not isinstance(manifold.space, Line):
            return 1
        uniform = self.spacing or self.pitch
        along = (
            np.array([0, 1, 0]) if uniform else np.subtract(*self.metres(manifold.sensors)[[0, -1]])
        )
        if not along[1] or abs(along[2]) > 1e-3 * np.abs(along).max():
            raise InputError(
                "the array turns, but its line is not level and across the way that it faces; "
                "choose one capture by --start and --stop"
            )
        return int(np.sign(along[1])) * (-1 if self.mirror else 1)
