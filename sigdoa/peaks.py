"""Reading places off values on a grid: their highest peaks, or where they cross a level."""

import itertools

import numpy as np

from sigdoa.batches import Batch, pick


def highest_peaks(values: Batch, count: int, periodic: bool = False) -> Batch:
    """Equation 7: [B, *grid] -> [B, count] indices into the flattened grid, -1 if peaks run out.

    A peak may stand on the grid's edge. With `periodic`, the last axis has no edge.
    """
    batch, *shape = values.shape
    padded = np.full((batch, *(side + 2 for side in shape)), -np.inf, values.dtype)
    padded[(slice(None), *(slice(1, -1) for _ in shape))] = values
    if periodic:
        padded[..., 0], padded[..., -1] = padded[..., -2], padded[..., 1]
    is_peak, centre = values > -np.inf, (1,) * len(shape)
    for corner in itertools.product(range(3), repeat=len(shape)):
        neighbour = padded[:, *(slice(c, c + side) for c, side in zip(corner, shape, strict=True))]
        if corner != centre:  # of a level top, the first point counts
            is_peak &= values > neighbour if corner < centre else values >= neighbour
    heights = np.where(is_peak, values, -np.inf).reshape(batch, -1)
    rows, found = np.arange(batch), np.empty((batch, count), np.intp)
    for column in found.T:
        best = heights.argmax(-1)
        column[:] = np.where(heights[rows, best] > -np.inf, best, -1)
        heights[rows, best] = -np.inf
    return found


def crossings(curves: Batch, count: int) -> Batch:
    """Where a rising curve passes (k - 1/2) / K: [B, G] -> [B, K] fractional indices.

    On a predicted sigmoid label, these are the sources' posterior medians.
    """
    return level_crossings(curves, (np.arange(count) + 0.5) / count)


def level_crossings(curves: Batch, levels: Batch) -> Batch:
    above = (curves[:, np.newaxis] < levels[:, np.newaxis]).sum(-1).clip(1, curves.shape[-1] - 1)
    low, high = pick(curves, above - 1), pick(curves, above)
    return above - 1 + ((levels - low) / (high - low + 1e-300)).clip(0, 1)
