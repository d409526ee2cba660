"""What `--plot` draws: a finder's spectra on a grid of angles."""

from pathlib import Path
from typing import Any

import numpy as np

from sigdoa.batches import Batch
from sigdoa.model.geometry import Geometry, Line, wrapped
from sigdoa.plots.bearings import bearing_time_figure, direction_figure
from sigdoa.plots.style import save
from sigdoa.recordings.finding import Finder, Finding

_ROWS = 1000  # of the bearing-time picture


def _angles(geometry: Geometry) -> tuple[Batch, Batch]:
    """Angles [A] and elevations [E] in degrees, of which there is one unless it is estimated."""
    if isinstance(geometry, Line):
        low, high = geometry.degrees(np.array(geometry.limits))
        return np.linspace(low, high, 721), np.zeros(1)
    if geometry.dimensions == 1:
        return np.linspace(-180, 180, 721), np.zeros(1)
    return np.linspace(-180, 180, 181), np.linspace(-89.999, 89.999, 61)


def _spectra(finder: Finder, window: Any = None) -> dict[str, Batch]:
    """[E, A] dB below the peak, and NaN out of view."""
    geometry = finder.geometry
    angles, elevations = np.meshgrid(*_angles(geometry))
    directions = geometry.directions(angles, elevations)
    seen = geometry.degrees(geometry.confined(directions))
    hidden = np.abs(wrapped(seen[..., 0] - angles)) > 0.01
    if geometry.dimensions > 1:
        hidden |= np.abs(seen[..., 1] - elevations) > 0.01
    spectra = {}
    for name, powers in finder.spectra(directions[~hidden], window).items():
        spectra[name] = np.full(angles.shape, np.nan)
        spectra[name][~hidden] = 10 * np.log10(np.maximum(powers / powers.max(), 1e-12))
    return spectra


def draw_finding(finder: Finder, finding: Finding, title: str, path: Path) -> None:
    marks = np.array(
        [[s.angle_deg, s.std_deg, s.elevation_deg, s.elevation_std_deg] for s in finding.sources()],
        float,
    )
    is_line, title = (
        isinstance(finder.geometry, Line),
        title + " The model does not fit." * (not finding.fits),
    )
    layout = (*finder.layout, is_line)
    save(
        direction_figure(
            *layout, *_angles(finder.geometry), _spectra(finder), marks.reshape(-1, 4), title
        ),
        path,
    )


class BearingTimePicture:
    """Keeps the spectra of evenly spaced windows, and thins them out as more arrive."""

    def __init__(self) -> None:
        self.rows: list[tuple[float, Batch, list[tuple[float, int]]]] = []
        self.windows, self.stride = 0, 1

    def add(
        self, finder: Finder, window: Any, time: float, angles: list[tuple[float, int]]
    ) -> None:
        """Each angle comes with its track, or with 0."""
        if self.windows % self.stride == 0:
            self.geometry = finder.geometry
            spectrum = np.full(len(_angles(self.geometry)[0]), np.nan)
            if window is not None:
                spectrum = np.fmax.reduce(next(iter(_spectra(finder, window).values())))
            self.rows.append((time, spectrum, angles))
        self.windows += 1
        if len(self.rows) > _ROWS:
            self.rows, self.stride = self.rows[::2], 2 * self.stride

    def save(self, time_label: str, title: str, path: Path) -> None:
        times, spectra, _ = zip(*self.rows, strict=True)
        marks = np.reshape(
            [(angle, time, track) for time, _, angles in self.rows for angle, track in angles],
            (-1, 3),
        )
        angle_label = "Angle (°)" if isinstance(self.geometry, Line) else "Azimuth (°)"
        image = (_angles(self.geometry)[0], np.array(times), np.array(spectra))
        save(bearing_time_figure(*image, marks, (angle_label, time_label), title), path)
