"""Reading places off values on a grid: their highest peaks, or where they cross a level."""

import itertools
from functools import cache
from typing import Any

import numpy as np

from sigdoa.support.batches import Batch, pick


def highest_peaks(values: Batch, count: int, periodic: bool = False) -> Batch:
    """Equation 7: [B, *grid] -> [B, count] indices into the flattened grid, -1 if peaks run out.

    A peak may stand on the grid's edge. With `periodic`, the last axis has no edge.
    """
    batch, *shape = values.shape
    padded = np.full((batch, *(side + 2 for side in shape)), -np.inf, values.dtype)
    middle, neighbours = _shifts(len(shape))
    padded[middle] = values
    if periodic:
        padded[..., 0], padded[..., -1] = padded[..., -2], padded[..., 1]
    is_peak: Any = True
    for before, after in neighbours:  # of a level top, the first point counts
        is_peak &= (values > padded[before]) & (values >= padded[after])
    heights = np.where(is_peak, values, -np.inf).reshape(batch, -1)
    rows, found = np.arange(batch), np.empty((count, batch), np.intp)
    tops = np.empty((count, batch))
    for number in range(count):
        found[number] = best = heights.argmax(-1)
        tops[number] = heights[rows, best]
        heights[rows, best] = -np.inf
    return np.where(tops > -np.inf, found, -1).T


@cache
def _shifts(axes: int) -> tuple[Any, list[tuple[Any, Any]]]:
    """Indices into a padded grid: of the grid itself, and of each two opposite neighbours."""
    sides = [slice(0, -2), slice(1, -1), slice(2, None)]
    shifts = [(..., *shift) for shift in itertools.product(sides, repeat=axes)]
    half = len(shifts) // 2
    return shifts[half], list(zip(shifts[:half], shifts[:half:-1], strict=True))


def crossings(curves: Batch, count: int) -> Batch:
    """Where a rising curve passes (k - 1/2) / K: [B, G] -> [B, K] fractional indices.

    On a predicted sigmoid label, these are the sources' posterior medians.
    """
    return level_crossings(curves, (np.arange(count) + 0.5) / count)


def level_crossings(curves: Batch, levels: Batch) -> Batch:
    above = (curves[:, np.newaxis] < levels[:, np.newaxis]).sum(-1).clip(1, curves.shape[-1] - 1)
    low, high = pick(curves, above - 1), pick(curves, above)
    return above - 1 + ((levels - low) / (high - low + 1e-300)).clip(0, 1)
