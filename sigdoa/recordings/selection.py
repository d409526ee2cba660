"""The channels and the stretches of a recording that the user wants."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sigdoa.errors import InputError
from sigdoa.estimators.inputs import whole_number
from sigdoa.model.layout import require_sensors
from sigdoa.recordings.notes import warn
from sigdoa.recordings.options import Options
from sigdoa.recordings.recording import Capture, Point, Recording, Span

_MOST_TUNINGS = 256


@dataclass(frozen=True)
class Tuning:
    """All the samples at one carrier."""

    spans: list[Span]
    frequency: float | None  # Hz
    positions: tuple[Point, ...] | None  # metres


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


def with_sensors(recording: Recording, options: Options) -> Recording:
    """One channel for each sensor. `--channels` counts the file's own, before `--iq` pairs them."""
    if options.channels is not None:
        rows = chosen_channels(options.channels, recording.channels)
        captures = tuple(
            replace(c, positions=c.positions and tuple(c.positions[row] for row in rows))
            for c in recording.declared
        )
        recording = recording.mapped(
            lambda block: block[rows], channels=len(rows), declared=captures
        )
    if options.iq and recording.is_real:
        if recording.channels % 2:
            raise InputError(f"--iq needs channels in pairs, but there are {recording.channels}")
        pairs = {"channels": recording.channels // 2, "audio": False}
        recording = recording.mapped(lambda block: block[::2] + 1j * block[1::2], **pairs)
    require_sensors(recording.channels)
    return recording


def tunings(recording: Recording, options: Options, calibrating: bool = False) -> list[Tuning]:
    """The samples from --start to --stop, at each carrier that --frequency or --band leaves."""
    start = options.in_samples("start", recording.rate) or 0
    stop = options.in_samples("stop", recording.rate) or recording.length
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
        captures = wanted
    carriers = sorted({capture.frequency for capture in captures if capture.frequency})
    if len(carriers) > 1:
        captures = [capture for capture in captures if _is_asked_for(capture, recording, options)]
        if not captures:
            listing = ", ".join(f"{carrier:.9g}" for carrier in carriers[:8])
            raise InputError(
                f"no capture is at that --frequency or --band; they are at {listing} Hz"
            )
    spans: dict[tuple[float | None, tuple[Point, ...] | None], list[Span]] = {}
    for capture in captures:
        frequency = (
            capture.frequency
            if len(carriers) > 1
            else options.frequency or next(iter(carriers), None)
        )
        own = spans.setdefault((frequency, capture.positions), [])
        follows = own and own[-1][1] == capture.start
        own.append((own.pop()[0] if follows else capture.start, capture.stop))
    if len(spans) > _MOST_TUNINGS:
        raise InputError(
            f"the captures are at over {_MOST_TUNINGS} frequencies; give --band or --frequency"
        )
    return [Tuning(own, *key) for key, own in spans.items()]


def _is_asked_for(capture: Capture, recording: Recording, options: Options) -> bool:
    carrier, reach = capture.frequency or 0, (recording.rate or 0) / 2
    if options.frequency and abs(options.frequency - carrier) > 1e-6 * carrier:
        return False
    return not options.band or (
        options.band[0] < carrier + reach and carrier - reach < options.band[1]
    )
