"""What the user can say about a recording. docs/recordings.md explains each option."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

from numpy.typing import ArrayLike

from sigdoa.estimators.methods import Method
from sigdoa.frontend.listening import Listening
from sigdoa.frontend.placement import ArraySpec
from sigdoa.io.layout import Layout
from sigdoa.io.positions import read_positions
from sigdoa.io.responses import Response, read_response
from sigdoa.io.selection import Selection
from sigdoa.model.layout import checked_points
from sigdoa.support.errors import InputError
from sigdoa.support.values import as_array, positive_number, real_number, whole_number

Part = TypeVar("Part", ArraySpec, Layout, Listening, Selection)
PathLike = str | os.PathLike[str]

_CHOICES = {"sensors_in": ("rows", "columns"), "columns": ("interleaved", "blocks", "real")}
_LARGEST, _SMALLEST = 1e18, 1e-12


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Options:
    # The array, by one of the first six
    spacing: float | None = None  # wavelengths
    pitch: float | None = None  # metres
    array: PathLike | ArrayLike | None = None  # a CSV of positions in metres, or the positions
    circle: float | None = None  # its radius in metres
    response: Response | None = None
    ambisonics: bool = False
    rigid: bool = False
    heading: float | None = None  # degrees clockwise from north
    frequency: float | None = None  # Hz
    speed: float | None = None  # m/s
    mirror: bool = False
    calibration: PathLike | None = None

    # What the files leave open
    variable: str | None = None
    snapshots: int | None = None  # given only for a covariance
    sensors_in: str | None = None
    columns: str | None = None
    format: str | None = None
    interleaved: int | None = None
    iq: bool = False
    rate: float | None = None  # samples per second

    # The part to use
    channels: str | Sequence[int] | None = None  # counting from 1
    start: int | str | None = None  # samples, or seconds as "1.5s"
    stop: int | str | None = None
    band: tuple[float, float] | None = None  # Hz
    keep_dc: bool = False
    window: int | str | None = None

    # The search
    method: PathLike | Callable[..., Any] | None = "auto"
    code: PathLike | Sequence[PathLike] | None = None  # that defines a model's network or label
    readout: str | Callable[..., Any] | None = None  # of a model's label
    sources: int | None = None
    fov: tuple[float, float] | None = None  # degrees
    elevation: float | None = None  # degrees
    equal_power: bool = False

    def __post_init__(self) -> None:
        given = {name: value for name, value in vars(self).items() if value is not None}
        for name in given.keys() & {"spacing", "pitch", "circle", "frequency", "speed", "rate"}:
            if not _SMALLEST < positive_number(given[name], flag(name)) < _LARGEST:
                raise InputError(f"{flag(name)} cannot be {given[name]:g}")
        for name in given.keys() & {"snapshots", "interleaved", "sources"}:
            object.__setattr__(self, name, whole_number(given[name], flag(name), 1, _LARGEST))
        for name in given.keys() & {"band", "fov"}:
            if (ends := as_array(given[name], flag(name))).shape != (2,):
                raise InputError(f"{flag(name)} takes two numbers, low and high")
            object.__setattr__(self, name, tuple(real_number(x, flag(name)) for x in ends.tolist()))
        for name in given.keys() & {"elevation", "heading"}:
            real_number(given[name], flag(name))
        for name in given.keys() & _CHOICES.keys():
            if given[name] not in _CHOICES[name]:
                raise InputError(f"{flag(name)} is one of {', '.join(_CHOICES[name])}")
        if self.band and self.band[0] >= self.band[1]:
            raise InputError("--band takes the low frequency first")
        if len(self.arrays) > 1:
            raise InputError(f"give only one of {' and '.join(map(flag, self.arrays))}")
        for name in ("speed", "rigid"):
            if getattr(self, name) and {*self.arrays} & {"spacing", "response", "ambisonics"}:
                raise InputError(f"{flag(name)} goes with --pitch, --array or --circle")

    @property
    def arrays(self) -> list[str]:
        """The options that give the array."""
        names = ("spacing", "pitch", "array", "circle", "response")
        return [n for n in names if getattr(self, n) is not None] + ["ambisonics"] * self.ambisonics

    def _part(self, kind: type[Part], **others: Any) -> Part:
        """Each layer gets just the options that it has fields for."""
        names = {field.name for field in fields(kind)} & vars(self).keys()
        return kind(**{name: getattr(self, name) for name in names} | others)

    def array_spec(self, surveyed: bool = False) -> ArraySpec:
        positions = None
        if isinstance(self.array, str | os.PathLike):
            positions = read_positions(Path(self.array))
        elif self.array is not None:
            positions = checked_points(as_array(self.array, "--array"))
        table = None if self.response is None else read_response(self.response)
        return self._part(ArraySpec, positions=positions, table=table, surveyed=surveyed)

    def layout(self, array: ArraySpec) -> Layout:
        known = (
            array.table.sensors
            if array.table
            else None
            if array.positions is None
            else len(array.positions)
        )
        sensors = known if self.channels is None else None
        line = self.circle is None and self.array is None and array.has_positions
        return self._part(Layout, sensors=sensors, uniform_line=line)

    def selection(self, calibrating: bool) -> Selection:
        return self._part(Selection, calibrating=calibrating)

    def listening(self, method: Method | None, surveying: bool) -> Listening:
        """For a method, or else for a calibration."""
        calibration = None
        if self.calibration is not None:
            from sigdoa.frontend.calibration import Calibration  # pydantic is slow to import

            calibration = Calibration.load(Path(self.calibration))
        return self._part(
            Listening,
            array=(array := self.array_spec(surveying)),
            calibration=calibration,
            channels_are_sensors=self.channels is not None
            or self.array is not None
            or not array.has_positions,
            narrowband=method is None or method.narrowband is not None,
            wideband=method is not None,
            needs_uniform_line=method is not None and method.needs_uniform_line,
        )
