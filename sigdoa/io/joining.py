"""Several recordings as the channels of one."""

from dataclasses import replace

import numpy as np

from sigdoa.io.layout import Warn
from sigdoa.io.recording import Capture, Recording
from sigdoa.support.errors import InputError


def side_by_side(parts: list[Recording], warn: Warn) -> Recording:
    if len(parts) == 1:
        return parts[0]
    origins = [part.origin for part in parts]
    parts = [part.from_origin(max(origins)) for part in _in_order(parts)]
    lengths = [part.length for part in parts]
    if min(lengths) <= 0:
        raise InputError(f"the files share no samples: their core:offset are {origins}")
    tunings = {
        tuple(
            (c.start, c.frequency, c.calibrating) for c in part.captures if c.start < min(lengths)
        )
        for part in parts
    }
    if len({(part.rate, part.is_real) for part in parts}) > 1 or len(tunings) > 1:
        raise InputError("the files differ in sample rate, frequency, captures or sample type")
    if min(origins) < max(origins):
        warn(f"the channels start apart; using the {min(lengths)} samples that they share")
    elif min(lengths) < max(lengths):
        warn(
            f"the channels differ in length, from {min(lengths)} to {max(lengths)} samples; "
            f"using the first {min(lengths)}, on the assumption that they start together"
        )
    return replace(
        parts[0],
        channels=sum(part.channels for part in parts),
        length=min(lengths),
        read=lambda start, stop: np.concatenate([part.read(start, stop) for part in parts]),
        declared=tuple(map(_together, *(part.captures for part in parts))),
    )


def _in_order(parts: list[Recording]) -> list[Recording]:
    places = [part.first_channel for part in parts]
    if any(places):
        if None in places or len(set(places)) < len(places):
            raise InputError(f"the files' spatial:channel_index must all differ, but are {places}")
        parts = sorted(parts, key=lambda part: part.first_channel or 0)
        ends = [(part.first_channel or 0) + part.channels for part in parts[:-1]]
        if (
            ends != [part.first_channel for part in parts[1:]]
            and not parts[0].captures[0].positions
        ):
            raise InputError(f"a channel is missing between the spatial:channel_index {places}")
    return parts


def _together(*captures: Capture) -> Capture:
    known = all(capture.positions for capture in captures)
    positions = tuple(point for capture in captures for point in capture.positions or ())
    stop = min(capture.stop for capture in captures)
    aperture, *others = {capture.aperture for capture in captures} - {None} or [None]
    if others:
        raise InputError("the files disagree about where the array faces")
    return replace(
        captures[0], stop=stop, positions=positions if known else None, aperture=aperture
    )
