"""The time-frequency bins that say most about directions, as unit vectors across the sensors.

Where a sound begins, its direct path has arrived and its echoes have not (the precedence effect).
So bins are weighted by their onset. Steady sounds have none, and vote by their coherence.
Shapes: F frequencies, n bins at each, M sensors, G directions.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from sigdoa.estimators.wideband.search import Search
from sigdoa.support.batches import Batch
from sigdoa.support.linalg import adjoint, diagonal, squared

_SHARE, _FEWEST = 0.09, 8  # of each bin's frames
_MOST_BINS = 20_000
_MEMORY = 0.3 * 0.7 ** np.arange(8)  # weights of the frames before an onset
_STEADY, _SHARPEST = 0.3, 3.0  # the weights of a perfectly coherent bin and of the sharpest onset
# White noise over the diffuse field
_LOADINGS = np.array([2e-5, 3e-4, 0.002, 0.01, 0.03, 0.1, 0.3, 1, 3, 30])
_CHANCE_ONSET = 2.5  # over M, the nats by which noise seldom stands above its past
_ROUNDING = 1e-11  # of the strongest bin's power
_LEAST_LOADING = 0.2
# A bin that holds only another's side lobe has the wrong frequency. This is above a Hann window's.
_SIDE = np.arange(2, 128)
_LOBES = np.r_[0.1, 10 / (np.pi * _SIDE * (_SIDE**2 - 1.0)) ** 2]
_LEAKAGE = np.r_[_LOBES[::-1], 0, _LOBES]


@dataclass(frozen=True)
class Bins:
    search: Search
    raw: Batch  # [F, n, M]
    weights: Batch  # [F, n]
    frames: Batch  # [F, n]
    loadings: Batch  # [F], white noise over the diffuse field
    frequencies: Batch  # [F], as in `Search`, but at the centre of each bin's power

    @classmethod
    def of(cls, search: Search, blocks: Iterable[Batch], count: int) -> Self:
        """From `count` blocks of spectra, in memory that does not grow with their number."""
        parts, first = [], 0
        covariance, power = np.zeros(1), np.zeros(1)
        for spectra in blocks:
            z = np.ascontiguousarray(spectra[..., 1:-1].T)
            covariance = covariance + z.swapaxes(1, 2) @ z.conj()
            power = power + squared(spectra).sum((0, 1))
            loadings = _likeliest_loadings(search, covariance)
            whitener = _whitener(search, loadings)
            most = math.ceil(_MOST_BINS / (count * len(z)))
            frames, onsets = _onsets(squared(z @ whitener.swapaxes(1, 2)).sum(-1), most)
            weights = np.minimum(onsets - _CHANCE_ONSET / z.shape[-1], _SHARPEST)
            parts.append((z[np.arange(len(z))[:, np.newaxis], frames], weights, first + frames))
            first += z.shape[1]
        vectors, weights, frames = (np.concatenate(p, axis=1) for p in zip(*parts, strict=True))
        whitened = whitener @ covariance @ adjoint(whitener)
        purity = squared(whitened / (diagonal(whitened).sum(1)[:, None, None] + 1e-30)).sum((1, 2))
        sensors = vectors.shape[-1]
        steady = _STEADY * np.maximum(purity * sensors - 1 - sensors / first, 1e-4) / (sensors - 1)
        weights = np.maximum(weights, steady[:, np.newaxis].astype(np.float32)) * vectors.any(-1)
        leakage = np.convolve(power, _LEAKAGE)[len(_LEAKAGE) // 2 :][: len(power)]
        weights *= (power > leakage + _ROUNDING * power.max())[1:-1, np.newaxis]
        # Under a Hann window, three magnitudes place a tone within its bin (Grandke, 1983).
        below, own, above = (np.sqrt(power[k : len(power) - 2 + k]) for k in range(3))
        offsets = 2 * (above - below) / (below + 2 * own + above + 1e-30)
        frequencies = search.frequencies + offsets / search.bins[-1]
        return cls(search, vectors, weights, frames, loadings, frequencies)

    def loaded(self) -> Self:
        """Whitened less, for fitting: whitening in full magnifies echoes and the array's errors."""
        return replace(self, loadings=np.maximum(self.loadings, _LEAST_LOADING))

    @cached_property
    def whitener(self) -> Batch:
        return _whitener(self.search, self.loadings)

    @cached_property
    def vectors(self) -> Batch:
        """[F, n, M], whitened and of unit length."""
        vectors = self.raw @ self.whitener.swapaxes(1, 2)
        return vectors / (np.sqrt(squared(vectors).sum(-1, keepdims=True)) + 1e-30)

    @property
    def onset_share(self) -> float:
        return float(self.weights[self.weights > _STEADY].sum() / (self.weights.sum() + 1e-30))

    def matches(self, directions: Batch | None = None) -> Batch:
        """|zᴴ a|² for whitened unit steering vectors a, by default the search's: [F n, G]."""
        waves = self.search.table
        if directions is not None:
            waves = self.search.manifold.response(directions, self.frequencies)
        waves = self.whitener @ waves
        waves *= squared(waves).sum(1, keepdims=True) ** -0.5
        return squared(self.vectors.conj() @ waves).reshape(self.weights.size, -1)


def _onsets(power: Batch, most: int) -> tuple[Batch, Batch]:
    """[F, T] -> the frames [F, n] that stand highest above their past, and by how many nats."""
    frames = power.shape[1]
    floor = np.partition(power, frames // 10, axis=1)[:, frames // 10, np.newaxis]
    before = np.concatenate([np.repeat(power[:, :1], len(_MEMORY), axis=1), power], axis=1)
    past = 2 * floor + 1e-4 * power.mean(1, keepdims=True) + 1e-30
    for lag, share in enumerate(_MEMORY.tolist(), 1):
        past = past + share * before[:, len(_MEMORY) - lag : -lag]
    onset, kept = power / past, min(frames, most, max(_FEWEST, round(_SHARE * frames)))
    chosen = np.argpartition(-onset, kept - 1, axis=1)[:, :kept]
    return chosen, np.log(np.take_along_axis(onset, chosen, 1) + 1e-30)


def _likeliest_loadings(search: Search, covariance: Batch) -> Batch:
    """Of each bin, if it held only diffuse and white noise."""
    values, axes = search.diffuse
    powers = (
        axes.conj() * ((covariance if np.iscomplexobj(axes) else covariance.real) @ axes)
    ).real.sum(1)
    noises = values + _LOADINGS[:, np.newaxis, np.newaxis]
    cost = np.log((powers / noises).sum(-1) + 1e-30) + np.log(noises).mean(-1)
    return _LOADINGS[cost.argmin(0)]


def _whitener(search: Search, loadings: Batch) -> Batch:
    values, axes = search.diffuse
    roots = np.sqrt(values + loadings[:, np.newaxis])
    return (adjoint(axes) / roots[..., np.newaxis]).astype(np.complex64)
