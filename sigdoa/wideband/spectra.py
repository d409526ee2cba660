"""An array across the bins of a short-time Fourier transform.

Shapes: F bins, T frames, M sensors, G directions.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sigdoa.batches import Batch
from sigdoa.model.geometry import Geometry, Line
from sigdoa.model.layout import geometry_of

_STEP, _LONGEST_STEP = 0.35, 0.14  # between the points of the search, in beamwidths and in w


@dataclass(frozen=True, eq=False)
class Manifold:
    geometry: Geometry  # in wavelengths at the last bin
    frame: int  # samples
    bins: range

    @cached_property
    def scales(self) -> Batch:
        """[F], each bin's frequency over the last one's."""
        return np.array(self.bins) / self.bins[-1]

    @cached_property
    def _window(self) -> Batch:
        return np.hanning(self.frame + 1)[:-1].astype(np.float32)

    def transform(self, samples: Batch, most: float = math.inf) -> Batch:
        """[M, n] -> [M, T, F + 2], with a bin to spare at each end.

        Frames overlap by half, unless that would make more than `most`.
        """
        frames = sliding_window_view(samples.astype(np.float32), self.frame, -1)
        spectra = np.fft.rfft(
            frames[:, :: max(self.frame // 2, int(frames.shape[1] / most))] * self._window
        )
        return spectra[..., self.bins.start - 1 : self.bins.stop + 1]

    def steering(self, directions: Batch, scales: Batch) -> Batch:
        """[G, C], [F] -> [F, M, G]."""
        turns = (2 * np.pi * self.geometry.positions @ directions.T).astype(np.float32)
        phases = scales.astype(np.float32)[:, np.newaxis, np.newaxis] * turns
        waves = np.empty(phases.shape, np.complex64)
        waves.real, waves.imag = np.cos(phases), np.sin(phases)
        return waves

    @cached_property
    def step(self) -> float:
        return min(_STEP * self.geometry.beamwidth, _LONGEST_STEP)

    @cached_property
    def points(self) -> Batch:
        """[G, C], one direction in view from each cell that is a step wide."""
        geometry, rows = self.geometry, math.ceil(3 * math.pi / self.step) | 1
        half = np.linspace(-90, 90, rows)
        angles = half if isinstance(geometry, Line) else np.linspace(-180, 180, 2 * rows)
        points = geometry.directions(*np.meshgrid(angles, half if geometry.dimensions > 1 else 0))
        points = geometry.confined(points.reshape(-1, points.shape[-1]))
        cells = np.rint(points / self.step)
        central = np.argsort(np.abs(points / self.step - cells).sum(-1))
        return points[central[np.unique(cells[central], axis=0, return_index=True)[1]]]

    @cached_property
    def table(self) -> Batch:
        return self.steering(self.points, self.scales)

    @cached_property
    def diffuse(self) -> tuple[Batch, Batch]:
        """Eigenvalues [F, M] and vectors of a diffuse field's coherence, sinc(2 d) (Cook, 1955)."""
        positions = self.geometry.positions
        distances = np.linalg.norm(positions[:, np.newaxis] - positions, axis=-1)
        return np.linalg.eigh(np.sinc(2 * self.scales[:, np.newaxis, np.newaxis] * distances))


def unaliased(positions: Batch, *view: Any) -> Geometry:
    """A geometry that keeps the directions which alias at one frequency, as others part them.

    It is classed at a small size, at which no field of view is ambiguous.
    """
    size = np.ptp(positions, axis=0).max() / 0.4
    small = geometry_of(positions / size, *view)
    return replace(small, positions=small.positions * size, aliases=True)
