"""Sources as they are reported, and pooling those of one scene."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sigdoa.estimators.result import Estimate
from sigdoa.frontend.observation import Frame, Setting
from sigdoa.model.directions import wrapped

_ELEVATION = ("elevation_deg", "elevation_std_deg")
_SIGMAS = 4


@dataclass(frozen=True)
class Source:
    """Angles are in degrees. `angle_deg` is from broadside on a line, and otherwise the azimuth."""

    angle_deg: float
    std_deg: float
    snr_db: float
    elevation_deg: float | None  # None on a line
    elevation_std_deg: float | None
    ambiguous: bool  # another direction would give the same data
    range: float | None  # in the array's unit; None where the data shows no curvature
    range_std: float | None
    bearing_deg: float | None  # clockwise from north; None without a heading

    def as_json(self) -> dict[str, Any]:
        optional = (*_ELEVATION, "bearing_deg")
        return {k: v for k, v in vars(self).items() if v is not None or k not in optional}

    def agrees_with(self, other: "Source") -> bool:
        around = wrapped(np.array(self.angle_deg - other.angle_deg))
        up = (self.elevation_deg or 0) - (other.elevation_deg or 0)
        up_std = math.hypot(self.elevation_std_deg or 0, other.elevation_std_deg or 0)
        std = math.hypot(self.std_deg, other.std_deg)
        return bool(abs(around) <= _SIGMAS * std and abs(up) <= _SIGMAS * up_std + 1e-9)


@dataclass(frozen=True)
class Bearing(Source):
    """A source in one window."""

    start_sample: int
    time_s: float | None  # of the window's middle, if the rate is known
    fits: bool
    track: int | None  # None until it is confirmed


def columns(setting: Setting) -> list[str]:
    """Of the table of bearings."""
    first = ["start_sample", "time_s", "angle_deg", "std_deg", "snr_db", "fits"]
    last = ["ambiguous", "track", "range", "range_std"]
    heights = _ELEVATION * setting.whole.space.has_elevation
    return [*first, *heights, *last, *["bearing_deg"] * (setting.frame.heading is not None)]


def sources_of(found: Estimate, frame: Frame, turn: float = 0.0) -> list[Source]:
    """In its order, with `turn` degrees added to each angle."""
    angles, none = (
        wrapped(found.angles + turn) if turn else found.angles,
        np.full(found.count, None),
    )
    elevation, spread = found.elevation, found.elevation_std
    heights = (none, none) if elevation is None or spread is None else (elevation, spread)
    ranges = (
        np.where(np.isnan(r), none, frame.wavelength * r) for r in (found.range, found.range_std)
    )
    leftward = -angles if frame.mirror else angles
    # A bearing just below zero rounds to 360.
    bearings = none if frame.heading is None else (frame.heading - leftward) % 360 % 360
    fields = (
        angles,
        found.std.round(12),
        found.snr_db,
        *heights,
        found.ambiguous,
        *ranges,
        bearings,
    )
    return [Source(*row) for row in zip(*(field.tolist() for field in fields), strict=True)]


def pooled(groups: Sequence[list[Source]], most: int | None) -> list[Source]:
    """The `most` strongest, ascending. One that several groups agree on is given once."""
    numbered = [(number, source) for number, group in enumerate(groups) for source in group]
    kept: list[tuple[int, Source]] = []
    for number, source in sorted(numbered, key=lambda pair: pair[1].std_deg):
        if not any(number != group and source.agrees_with(other) for group, other in kept):
            kept.append((number, source))
    strongest = sorted((source for _, source in kept), key=lambda source: -source.snr_db)[:most]
    return sorted(strongest, key=lambda source: source.angle_deg)
