"""Other libraries' estimators, each called as its users would, on one trial at a time."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np
from doa_py import algorithm
from doa_py.arrays import UniformCircularArray, UniformLinearArray
from pyargus import directionEstimation as pyargus
from scipy.signal import find_peaks

from sigdoa.support.batches import Batch

_STEP = 0.25  # degrees, of a MUSIC search
_HALF_TURN, _TURN = np.arange(-90, 90, _STEP), np.arange(-180, 180, _STEP)
_CARRIER = 3e8  # Hz, at which doa-py's metres are wavelengths


def _two_peaks(grid: Batch, spectrum: Batch) -> Batch:
    """NaN for any that is missing."""
    peaks = find_peaks(spectrum)[0]
    return np.append([np.nan, np.nan], grid[peaks[np.argsort(spectrum[peaks])]])[-2:]


def doa_py(method: str, sensors: int, sources: int = 2) -> Callable[[Any], object]:
    """Its method of that name, or its root-MUSIC for `auto`, on a half-wave line's snapshots."""
    array = UniformLinearArray(sensors, 0.5)
    if method == "music":
        return lambda x: _two_peaks(_HALF_TURN, algorithm.music(x, 2, array, _CARRIER, _HALF_TURN))
    direct = algorithm.esprit if method == "esprit" else algorithm.root_music
    return lambda x: direct(x, sources, array, _CARRIER)


def doa_py_on_ring(sensors: int, radius: float) -> Callable[[Any], Batch]:
    array, level = UniformCircularArray(sensors, radius), np.stack([_TURN, 0 * _TURN])
    return lambda x: _two_peaks(_TURN, algorithm.music(x, 2, array, _CARRIER, level))


def pyargus_on_ring(sensors: int, radius: float) -> Callable[[Any], Batch]:
    """Its MUSIC, from a covariance."""
    vectors = pyargus.gen_uca_scanning_vectors(sensors, radius, _TURN)
    # pyArgus stores 1 x 1 matrices as numbers, which NumPy no longer allows.
    lenient = SimpleNamespace(**{**vars(np), "abs": lambda z: np.abs(np.asarray(z).squeeze())})

    def music(r: Batch) -> Batch:
        with patch.object(pyargus, "np", lenient):
            spectrum = np.abs(pyargus.DOA_MUSIC(r, vectors, 2))
        return _two_peaks(np.pad(_TURN, 1, "wrap"), np.pad(spectrum, 1, "wrap"))

    return music
