"""The shape of each trial's spectrum, in the terms of the paper's section 5.2."""

import numpy as np
from scipy.signal import find_peaks

from sigdoa.support.batches import Batch, pick
from sigdoa.support.peaks import highest_peaks

VISIBLE = 0.02  # how far a peak must stand out of its surroundings, as a share of the highest
NEAR = 3.0  # degrees from a source


def side_lobes(spectra: Batch, sources: int) -> Batch:
    """The highest local maximum but the K highest, as a share of the highest: [B, G] -> [B]."""
    found = highest_peaks(spectra, sources + 1)
    heights = np.where(found < 0, 0, pick(spectra, found)).clip(0)
    return heights[:, -1] / np.maximum(heights[:, 0], 1e-300)


def spectrum_shapes(grid: Batch, spectra: Batch, truth: Batch) -> dict[str, Batch]:
    """[G] degrees, [B, G] and [B, K] degrees -> columns of [B]. Heights are shares of the highest.

    `peaks`: how many visible ones are near the sources.
    `error`: the largest distance from a source to its peak among the K highest.
    `side_lobe`: the height of the next local maximum, wherever it is.
    `between`: the height of the highest other one that lies between those K.
    `width`: the degrees that are above half height.
    """
    sources = truth.shape[1]
    heights = spectra / np.maximum(spectra.max(-1, keepdims=True), 1e-300)
    # Walls keep the trials apart, so one call finds all their peaks. A moat frees those at an end.
    moated = np.pad(heights.clip(0), [(0, 0), (1, 1)])
    walled = np.pad(moated, [(0, 0), (1, 1)], constant_values=2)
    places, found = find_peaks(walled.ravel(), height=(None, 1), prominence=0)
    prominence = np.zeros(walled.shape)
    prominence.flat[places] = found["prominences"]
    prominence = prominence[:, 2:-2]

    near = (np.abs(grid - truth[..., np.newaxis]) <= NEAR).any(1)
    maxima = np.where(prominence > 0, heights, 0)
    highest = np.argsort(-maxima, kind="stable")[:, :sources]
    angles = np.sort(grid[highest])
    np.put_along_axis(maxima, highest, 0, -1)
    return {
        "peaks": (near & (prominence >= VISIBLE)).sum(-1),
        "error": np.abs(angles - truth).max(-1),
        "side_lobe": side_lobes(spectra, sources),
        "between": (maxima * (angles[:, :1] < grid) * (grid < angles[:, -1:])).max(-1),
        "width": (heights >= 0.5).sum(-1) * (grid[1] - grid[0]),
    }
