"""A readout of your own, for a label in which each source is a peak."""

import numpy as np


def quantiles(curves, grid, sources):
    """Curves [trials, G] over the grid [G] -> angles [trials, sources] in degrees."""
    mass = np.cumsum(curves.clip(0) ** 2, axis=-1)
    shares = (np.arange(sources) + 0.5) / sources
    return np.array([np.interp(shares * row[-1], row, grid) for row in mass])
