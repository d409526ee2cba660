"""Following sources from window to window.

Each track is a Kalman filter on w and its rate of change, with the same variances on every axis.
Detections go to tracks by global nearest neighbour (Blackman and Popoli, 1999).
"""

from dataclasses import dataclass, field

import numpy as np

from sigdoa.model.directions import Directions
from sigdoa.support.batches import Batch

_TRANSITION = np.array([[1.0, 1.0], [0.0, 1.0]])
# Deviations of w, in which 0.017 is about a degree, with time in windows.
_FIRST_RATE, _ACCELERATION, _JITTER = 0.04, 0.004, 0.003
_GATE = 4.5  # deviations
_FURTHEST = 0.35  # of w, from where a track is expected
_HITS = 3  # that confirm a track
_PAUSE, _UNCONFIRMED_PAUSE = 40, 3  # windows that a track outlasts


@dataclass
class _Track:
    state: Batch  # [2, C]
    covariance: Batch  # [2, 2]
    hits: int = 1
    missed: int = 0
    number: int | None = None

    def predict(self) -> None:
        self.state = _TRANSITION @ self.state
        noise = _ACCELERATION**2 * np.array([[1 / 3, 1 / 2], [1 / 2, 1]])
        self.covariance = _TRANSITION @ self.covariance @ _TRANSITION.T + noise
        self.missed += 1

    def update(self, offset: Batch, variance: float) -> None:
        gain = self.covariance[0] / (self.covariance[0, 0] + variance)
        self.state = self.state + np.outer(gain, offset)
        self.covariance = self.covariance - np.outer(gain, self.covariance[0])
        self.hits, self.missed = self.hits + 1, 0


@dataclass
class Tracker:
    tracks: list[_Track] = field(default_factory=list)
    confirmed: int = 0

    def __call__(self, space: Directions, directions: Batch, variances: Batch) -> list[int | None]:
        """Each source's track, counting from 1, or None until that is confirmed."""
        from scipy.optimize import linear_sum_assignment  # slow to import

        self.tracks = [
            t for t in self.tracks if t.missed < (_PAUSE if t.number else _UNCONFIRMED_PAUSE)
        ]
        for track in self.tracks:
            track.predict()
        tracks, variances = self.tracks, variances + _JITTER**2
        expected = np.reshape([t.state[0] for t in tracks], (len(tracks), 1, directions.shape[1]))
        offsets = space.offset(expected, directions)  # [tracks, K, C]
        spreads = np.reshape([t.covariance[0, 0] for t in tracks], (-1, 1)) + variances
        squares = (offsets**2).sum(-1)
        gated = squares < np.minimum(_GATE**2 * spreads, _FURTHEST**2)
        sure = np.array([t.number is not None for t in tracks], bool)
        cost = squares / spreads + np.log(spreads) - _GATE**2 * sure[:, np.newaxis]
        pairs = [
            p
            for p in zip(*linear_sum_assignment(np.where(gated, cost, 1e6)), strict=True)
            if gated[p]
        ]
        idle = sure & ~np.isin(np.arange(len(tracks)), [row for row, _ in pairs])
        numbers: list[int | None] = [None] * len(directions)
        for row, source in pairs:
            # Sources that cross merge for a while, and what is seen then is neither of them.
            merged = (idle & gated[:, source]).any()
            tracks[row].update(offsets[row, source], variances[source] + merged * _FURTHEST**2)
            if tracks[row].number is None and tracks[row].hits >= _HITS:
                tracks[row].number = self.confirmed = self.confirmed + 1
            numbers[source] = tracks[row].number
        for source in set(range(len(directions))) - {source for _, source in pairs}:
            state = np.array([directions[source], 0 * directions[source]])
            tracks.append(_Track(state, np.diag([variances[source], _FIRST_RATE**2])))
        return numbers
