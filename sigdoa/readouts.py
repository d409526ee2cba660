"""From a predicted label to angles. Each maps [B, G] curves to [B, K] fractional grid indices.

A source that is not found is NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from sigdoa.labels import Label

SOURCES = 2  # that an HMC-ViT is trained on


def monotone(curves: Tensor) -> Tensor:
    """Isotonic regression of curves in [0, 1]: the smoothing that precedes equation 6."""
    from scipy.optimize import isotonic_regression  # slow to import, and `auto` does without it

    # Stacked like stairs, the curves cannot pool with each other, so one call smooths them all.
    stairs = 2 * torch.arange(len(curves), device=curves.device).unsqueeze(-1)
    smoothed = isotonic_regression((curves + stairs).flatten().cpu().numpy()).x
    return torch.from_numpy(smoothed).to(curves).view_as(curves) - stairs


def derivative(curves: Tensor, grid_step: float = 1.0) -> Tensor:
    """Equation 6, with one-sided differences at the two ends."""
    return torch.gradient(curves, spacing=grid_step, dim=-1)[0]


def spectra_of(curves: Tensor, label: Label) -> Tensor:
    """Curves in which each source is a peak."""
    return derivative(monotone(curves), label.grid_step) if label.cumulative else curves


def peaks(spectra: Tensor, sources: int, *, circular: bool = False) -> Tensor:
    """Equation 7: the highest local maxima."""
    left, right = spectra.roll(1, -1), spectra.roll(-1, -1)
    if not circular:
        left[:, 0] = right[:, -1] = -torch.inf
    heights = spectra.masked_fill((spectra <= left) | (spectra < right), -torch.inf)
    highest, indices = heights.topk(sources)
    return indices.double().masked_fill(highest.isneginf(), torch.nan)


def interpolated_peaks(spectra: Tensor, sources: int) -> Tensor:
    """Each peak moved to the top of the parabola through it and its neighbours."""
    found = peaks(spectra, sources)
    indices = found.nan_to_num().long()
    padded = functional.pad(spectra, (1, 1), mode="reflect")
    left, top, right = (padded.gather(-1, indices + shift) for shift in range(3))
    return found + ((left - right) / (2 * (left - 2 * top + right))).nan_to_num()


def highest_bins(spectra: Tensor, sources: int) -> Tensor:
    return spectra.topk(sources).indices.double()


def crossings(curves: Tensor, sources: int) -> Tensor:
    """Where a rising curve passes (k - 1/2) / K, which is each source's posterior median."""
    levels = (torch.arange(sources, dtype=curves.dtype, device=curves.device) + 0.5) / sources
    above = (curves.unsqueeze(1) < levels.unsqueeze(-1)).sum(-1).clamp(1, curves.shape[-1] - 1)
    low, high = curves.gather(-1, above - 1), curves.gather(-1, above)
    return above - 1 + ((levels - low) / (high - low)).nan_to_num().clamp(0, 1)


@dataclass(frozen=True)
class Readout:
    find: Callable[[Tensor, int], Tensor]
    reads_cumulative: bool = False  # the curve itself, not a spectrum of peaks

    def suits(self, label: Label) -> bool:
        return label.cumulative or not self.reads_cumulative

    def angles(self, curves: Tensor, label: Label, fov: tuple[float, float]) -> Tensor:
        """[B, G] -> [B, 2] degrees, by equation 7's map from grid index to angle."""
        curves = monotone(curves) if self.reads_cumulative else spectra_of(curves, label)
        return fov[0] + label.grid_step * self.find(curves, SOURCES)


READOUTS = {
    "peaks": Readout(peaks),
    "interpolated": Readout(interpolated_peaks),
    "highest_bins": Readout(highest_bins),
    "crossings": Readout(crossings, reads_cumulative=True),
}
