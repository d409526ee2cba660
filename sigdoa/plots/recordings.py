"""What `--plot` draws: an observation's spectra on a grid of angles."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sigdoa.estimators.inputs import normalised
from sigdoa.estimators.spectral import SPECTRA
from sigdoa.estimators.wideband.search import search_of
from sigdoa.estimators.wideband.spectral import steered_power
from sigdoa.frontend.observation import Narrowband, Observation, Wideband
from sigdoa.model.directions import Directions, Line, wrapped
from sigdoa.model.manifold import Manifold
from sigdoa.model.near_field import near_field
from sigdoa.plots.bearings import bearing_time_figure, direction_figure
from sigdoa.plots.style import save
from sigdoa.support.batches import Batch
from sigdoa.tracking.bearings import Window
from sigdoa.tracking.sources import Bearing, Source

_ROWS = 1000  # of the bearing-time picture


def _angles(space: Directions) -> tuple[Batch, Batch]:
    """Angles [A] and elevations [E] in degrees, of which there is one unless it is estimated."""
    if isinstance(space, Line):
        low, high = space.degrees(np.array(space.limits))
        return np.linspace(low, high, 721), np.zeros(1)
    if space.dimensions == 1:
        return np.linspace(-180, 180, 721), np.zeros(1)
    return np.linspace(-180, 180, 181), np.linspace(-89.999, 89.999, 61)


def _on_axis(source: Source) -> float:
    return float(wrapped(np.array(source.angle_deg)))


def _focused(
    observation: Observation, directions: Batch, sources: Sequence[Source], sharp: bool
) -> dict[str, Batch]:
    """The most power toward each direction, from far away or from any of the sources' ranges."""
    ranges = [s.range / observation.setting.frame.wavelength for s in sources if s.range]
    if not (ranges and (near := near_field(observation.manifold))):
        return _powers(observation, observation.manifold, directions, sharp)
    near = near.at_one_level if isinstance(observation, Wideband) else near
    layers = np.concatenate(
        [near.space.joined(directions, near.scale / r) for r in (np.inf, *ranges)]
    )
    powers = _powers(observation, near, layers, sharp)
    return {name: own.reshape(len(ranges) + 1, -1).max(0) for name, own in powers.items()}


def _powers(
    observation: Observation, manifold: Manifold, directions: Batch, sharp: bool
) -> dict[str, Batch]:
    if isinstance(observation, Wideband):
        search = search_of(manifold, observation.bins)
        return {"Steered power": steered_power(search, observation.spectra())(directions)}
    assert isinstance(observation, Narrowband)
    snapshots = observation.snapshots
    problem, _ = normalised(manifold, snapshots, observation.covariance[np.newaxis])
    names = ["Bartlett", "MVDR"][: 1 + (sharp and snapshots >= 2 * problem.sensors)]
    return {name: SPECTRA[name.lower()].values(problem, 0, directions)[0] for name in names}


def _spectra(
    observation: Observation,
    turn: float,
    axes: tuple[Batch, Batch],
    sources: Sequence[Source],
    sharp: bool,
) -> dict[str, Batch]:
    """[E, A] dB below the peak, and NaN out of view."""
    space, (angles, elevations) = observation.manifold.space, np.meshgrid(axes[0] - turn, axes[1])
    directions = space.from_degrees(angles, elevations)
    seen = space.degrees(space.confined(directions))
    hidden = np.abs(wrapped(seen[..., 0] - angles)) > 0.01
    if space.dimensions > 1:
        hidden |= np.abs(seen[..., 1] - elevations) > 0.01
    spectra = {}
    for name, powers in _focused(observation, directions[~hidden], sources, sharp).items():
        spectra[name], top = np.full(angles.shape, np.nan), powers.max(initial=0)
        spectra[name][~hidden] = 10 * np.log10(np.maximum(powers / top, 1e-12))
    return spectra


def draw_sources(
    observation: Observation, turn: float, sources: Sequence[Source], title: str, path: Path
) -> None:
    setting, axes = observation.setting, _angles(observation.setting.whole.space)
    fields = [[_on_axis(s), s.std_deg, s.elevation_deg, s.elevation_std_deg] for s in sources]
    layout = (setting.positions, setting.live, setting.unit, isinstance(setting.whole.space, Line))
    spectra, marks = (
        _spectra(observation, turn, axes, sources, True),
        np.array(fields, float).reshape(-1, 4),
    )
    save(direction_figure(*layout, *axes, spectra, marks, title), path)


class BearingTimePicture:
    """Keeps the spectra of evenly spaced windows, and thins them out as more arrive."""

    def __init__(self, space: Directions) -> None:
        self.axes = _angles(space)
        self.label = "Angle (°)" if isinstance(space, Line) else "Azimuth (°)"
        self.rows: list[tuple[float, Batch, list[Bearing]]] = []
        self.windows, self.stride = 0, 1

    def add(self, window: Window, time: float, bearings: list[Bearing]) -> None:
        if self.windows % self.stride == 0:
            spectrum = np.full(len(self.axes[0]), np.nan)
            if window.observation:
                [decibels] = _spectra(
                    window.observation, window.turn, self.axes, bearings, False
                ).values()
                spectrum = np.fmax.reduce(decibels)
            self.rows.append((time, spectrum, bearings))
        self.windows += 1
        if len(self.rows) > _ROWS:
            self.rows, self.stride = self.rows[::2], 2 * self.stride

    def save(self, time_label: str, title: str, path: Path) -> None:
        times, spectra, _ = zip(*self.rows, strict=True)
        marks = [(_on_axis(b), time, b.track or 0) for time, _, own in self.rows for b in own]
        image = (self.axes[0], np.array(times), np.array(spectra), np.reshape(marks, (-1, 3)))
        save(bearing_time_figure(*image, (self.label, time_label), title), path)
