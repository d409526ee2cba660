"""From each window's estimate to its rows, which carry their tracks."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from sigdoa.estimators.result import Estimate
from sigdoa.frontend.observation import Observation
from sigdoa.model.directions import Directions
from sigdoa.tracking.sources import Bearing, sources_of
from sigdoa.tracking.tracks import Tracker


class Window(NamedTuple):
    start: int
    observation: Observation | None = None  # None if it holds nothing to estimate from
    found: Estimate | None = None
    turn: float = 0.0  # degrees to add to its angles


@dataclass
class Bearings:
    size: int  # of a window, in samples
    rate: float | None
    space: Directions  # of the tracks, whichever sensors a window has
    tracker: Tracker = field(default_factory=Tracker)

    def time(self, window: Window) -> float:
        """Of its middle: in seconds if the rate is known, and otherwise in samples."""
        return (window.start + self.size / 2) / (self.rate or 1)

    def shared(self, window: Window) -> dict[str, Any]:
        """The fields that its rows share."""
        fits = bool(window.found and window.found.fits)
        time = self.time(window) if self.rate else None
        return {"start_sample": window.start, "time_s": time, "fits": fits}

    def __call__(self, window: Window) -> list[Bearing]:
        sources, variances = [], np.empty(0)
        if (found := window.found) and window.observation:
            sources = sources_of(found, window.observation.setting.frame, window.turn)
            variances = found.details.covariance.trace(0, 1, 2) / found.manifold.space.dimensions
        angles = np.array([source.angle_deg for source in sources])
        elevations = np.array([source.elevation_deg or 0 for source in sources])
        tracks = self.tracker(self.space, self.space.from_degrees(angles, elevations), variances)
        rows = (
            Bearing(**vars(source), **self.shared(window), track=track)
            for source, track in zip(sources, tracks, strict=True)
        )
        return sorted(rows, key=lambda row: row.angle_deg)
