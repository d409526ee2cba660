"""From a predicted label to angles. Each maps [B, G] curves to [B, K] fractional grid indices.

A source that is not found is NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from sigdoa.batches import Batch, pick
from sigdoa.learning.labels import Label
from sigdoa.peaks import crossings, highest_peaks

SOURCES = 2  # that an HMC-ViT is trained on


def monotone(curves: Batch) -> Batch:
    """Isotonic regression of curves in [0, 1]: the smoothing that precedes equation 6."""
    # Stacked like stairs, the curves cannot pool with each other, so one call smooths them all.
    stairs = 2 * np.arange(len(curves))[:, np.newaxis]
    return isotonic_regression((curves + stairs).ravel()).x.reshape(curves.shape) - stairs


def derivative(curves: Batch, grid_step: float = 1.0) -> Batch:
    """Equation 6, with one-sided differences at the two ends."""
    return np.gradient(curves, grid_step, axis=-1)


def spectra_of(curves: Batch, label: Label) -> Batch:
    """Curves in which each source is a peak."""
    return derivative(monotone(curves), label.grid_step) if label.cumulative else curves


def peaks(spectra: Batch, sources: int) -> Batch:
    """Equation 7: the highest local maxima."""
    found = highest_peaks(spectra, sources)
    return np.where(found < 0, np.nan, found)


def interpolated_peaks(spectra: Batch, sources: int) -> Batch:
    """Each peak moved to the top of the parabola through it and its neighbours."""
    found = peaks(spectra, sources)
    indices, padded = np.nan_to_num(found).astype(int), np.pad(spectra, [(0, 0), (1, 1)], "reflect")
    left, top, right = (pick(padded, indices + shift) for shift in range(3))
    return found + (left - right) / (2 * (left - 2 * top + right) - 1e-300)


def highest_bins(spectra: Batch, sources: int) -> Batch:
    return np.argpartition(spectra, -sources)[:, -sources:].astype(float)


@dataclass(frozen=True)
class Readout:
    find: Callable[[Batch, int], Batch]
    reads_cumulative: bool = False  # the curve itself, not a spectrum of peaks

    def suits(self, label: Label) -> bool:
        return label.cumulative or not self.reads_cumulative

    def angles(self, curves: Batch, label: Label, fov: tuple[float, float]) -> Batch:
        """[B, G] -> [B, 2] degrees, by equation 7's map from grid index to angle."""
        curves = monotone(curves) if self.reads_cumulative else spectra_of(curves, label)
        return fov[0] + label.grid_step * self.find(curves, SOURCES)


READOUTS = {
    "peaks": Readout(peaks),
    "interpolated": Readout(interpolated_peaks),
    "highest_bins": Readout(highest_bins),
    "crossings": Readout(crossings, reads_cumulative=True),
}
