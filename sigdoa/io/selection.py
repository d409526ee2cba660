"""The channels and the stretches of a recording that the user wants."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sigdoa.io.layout import Warn
from sigdoa.io.recording import Aperture, Capture, Point, Recording, Span
from sigdoa.model.layout import require_sensors
from sigdoa.support.errors import InputError
from sigdoa.support.values import whole_number

_MOST_SAMPLES = 1e18


@dataclass(frozen=True, kw_only=True)
class Selection:
    channels: str | Sequence[int] | None = None  # counting from 1
    iq: bool = False
    start: int | str | None = None  # samples, or seconds as "1.5s"
    stop: int | str | None = None
    frequency: float | None = None  # Hz
    band: tuple[float, float] | None = None
    calibrating: bool = False  # prefer the captures that are marked as calibration


@dataclass(frozen=True)
class Tuning:
    """All the samples at one carrier, with the array in one place."""

    spans: list[Span]
    frequency: float | None  # Hz
    positions: tuple[Point, ...] | None  # metres
    turn: float  # degrees clockwise from where the array first faced


def in_samples(value: int | str, option: str, rate: float | None, least: int = 1) -> int:
    text = str(value).strip()
    try:
        number = float(text.removesuffix("s"))
    except ValueError:
        number = math.nan
    if not abs(number) <= _MOST_SAMPLES:
        raise InputError(f"{option} takes samples, or seconds as in 1.5s, not {value!r}")
    if text.endswith("s"):
        if rate is None:
            raise InputError(f"{option} in seconds needs --rate")
        number = round(number * rate)
    return whole_number(number, f"{option} in samples", least)


def chosen_channels(wanted: str | Sequence[int] | None, available: int) -> list[int]:
    """From "3-6,1", counting from 1, to indices."""
    if wanted is None:
        return list(range(available))
    numbers: list[int] = []
    for item in wanted.split(",") if isinstance(wanted, str) else map(str, np.ravel(wanted)):
        if not (match := re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", item)):
            raise InputError(f"--channels takes numbers and ranges as in 3-6,1, not {wanted!r}")
        first, last = (
            whole_number(int(n), "each of --channels", 1, available)
            for n in (match[1], match[2] or match[1])
        )
        numbers += range(first, last + 1) if first <= last else range(first, last - 1, -1)
    if len(set(numbers)) < len(numbers):
        raise InputError("--channels names a channel twice")
    return [number - 1 for number in numbers]


def with_sensors(recording: Recording, selection: Selection) -> Recording:
    """One channel for each sensor. `--channels` counts the file's own, before `--iq` pairs them."""
    if selection.channels is not None:
        rows = chosen_channels(selection.channels, recording.channels)
        captures = tuple(
            replace(c, positions=c.positions and tuple(c.positions[row] for row in rows))
            for c in recording.declared
        )
        recording = recording.mapped(
            lambda block: block[rows], channels=len(rows), declared=captures
        )
    if selection.iq and recording.is_real:
        if recording.channels % 2:
            raise InputError(f"--iq needs channels in pairs, but there are {recording.channels}")
        pairs = {"channels": recording.channels // 2, "is_real": False, "audio": False}
        recording = recording.mapped(lambda block: block[::2] + 1j * block[1::2], **pairs)
    require_sensors(recording.channels)
    return recording


def tunings(recording: Recording, selection: Selection, warn: Warn) -> list[Tuning]:
    """The samples from --start to --stop, at each carrier that --frequency or --band leaves."""
    captures = _in_time(recording, selection, warn)
    several = len(carriers := sorted({c.frequency for c in captures if c.frequency})) > 1
    if several and not (
        captures := [c for c in captures if _is_asked_for(c, recording, selection)]
    ):
        listing = ", ".join(f"{carrier:.9g}" for carrier in carriers[:8])
        raise InputError(f"no capture is at that --frequency or --band; they are at {listing} Hz")
    spans: dict[tuple[float | None, tuple[Point, ...] | None, float], list[Span]] = {}
    for capture, turn in zip(captures, _turns(captures, warn), strict=True):
        frequency = capture.frequency if several else selection.frequency or capture.frequency
        own = spans.setdefault((frequency, capture.positions, turn), [])
        follows = own and own[-1][1] == capture.start
        own.append((own.pop()[0] if follows else capture.start, capture.stop))
    return [Tuning(own, *key) for key, own in spans.items()]


def _in_time(recording: Recording, selection: Selection, warn: Warn) -> list[Capture]:
    start = in_samples(selection.start or 0, "--start", recording.rate, 0)
    stop, calibrating = recording.length, selection.calibrating
    if selection.stop is not None:
        stop = in_samples(selection.stop, "--stop", recording.rate)
    if start >= min(stop, recording.length):
        raise InputError(f"--start and --stop leave none of the {recording.length} samples")
    if stop > recording.length:
        warn(f"--stop is past the end of the {recording.length} samples")
    captures = [
        replace(c, start=max(c.start, start), stop=min(c.stop, stop)) for c in recording.captures
    ]
    captures = [capture for capture in captures if capture.start < capture.stop]
    if wanted := [capture for capture in captures if capture.calibrating == calibrating]:
        if len(wanted) < len(captures):
            warn(
                f"{'using only' if calibrating else 'left out'} the captures marked as calibration"
            )
        return wanted
    return captures


def _turns(captures: list[Capture], warn: Warn) -> list[float]:
    apertures = [capture.aperture or Aperture(None, (0, 0)) for capture in captures]
    if len(set(apertures)) == 1:
        return [0.0] * len(captures)
    if any(any(aperture.tilt) for aperture in apertures):
        raise InputError(
            "the array is tilted, and moves between its captures; choose one by --start and --stop"
        )
    known = [aperture.heading for aperture in apertures if aperture.heading is not None]
    if len(known) < len(apertures):
        warn("some captures give no heading, so their angles are in the array's own frame")
    return [0.0 if heading is None else (heading - known[0]) % 360 for heading, _ in apertures]


def _is_asked_for(capture: Capture, recording: Recording, selection: Selection) -> bool:
    carrier, reach = capture.frequency or 0, (recording.rate or 0) / 2
    if selection.frequency and abs(selection.frequency - carrier) > 1e-6 * carrier:
        return False
    return not selection.band or (
        selection.band[0] < carrier + reach and carrier - reach < selection.band[1]
    )
