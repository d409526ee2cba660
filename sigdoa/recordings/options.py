"""What the user can say about a recording. docs/recordings.md explains each option."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from sigdoa.errors import InputError
from sigdoa.estimators.inputs import as_array, positive_number, real_number, whole_number

PathLike = str | os.PathLike[str]

_CHOICES = {"sensors_in": ("rows", "columns"), "columns": ("interleaved", "blocks", "real")}
_LARGEST, _SMALLEST = 1e18, 1e-12


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Options:
    # The array, by one of the first four
    spacing: float | None = None  # wavelengths
    pitch: float | None = None  # metres
    array: PathLike | ArrayLike | None = None  # a CSV of positions in metres, or the positions
    circle: float | None = None  # its radius in metres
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
    method: PathLike = "auto"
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
        for name in given.keys() & _CHOICES.keys():
            if given[name] not in _CHOICES[name]:
                raise InputError(f"{flag(name)} is one of {', '.join(_CHOICES[name])}")
        if self.band and self.band[0] >= self.band[1]:
            raise InputError("--band takes the low frequency first")
        if len(given.keys() & {"spacing", "pitch", "array", "circle"}) > 1:
            raise InputError("give only one of --spacing, --pitch, --array and --circle")
        if self.speed is not None and self.spacing is not None:
            raise InputError("--speed goes with --pitch, --array or --circle")

    def in_samples(self, name: str, rate: float | None) -> int | None:
        """The option `start`, `stop` or `window`."""
        if (value := getattr(self, name)) is None:
            return None
        text, least = str(value).strip(), int(name != "start")
        try:
            number = float(text.removesuffix("s"))
        except ValueError:
            number = math.nan
        if not math.isfinite(number) or abs(number) > _LARGEST:
            raise InputError(f"{flag(name)} takes samples, or seconds as in 1.5s, not {value!r}")
        if text.endswith("s"):
            if rate is None:
                raise InputError(f"{flag(name)} in seconds needs --rate")
            number = round(number * rate)
        return whole_number(number, f"{flag(name)} in samples", least)
