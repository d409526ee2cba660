"""Sharing the bins among directions: a mixture of complex angular Gaussians (Ito et al., 2016).

Against the diffuse background, a source whose steering vector matches a bin by m = |zᴴ a|² has
the likelihood ratio

    r = (1 - κ) / (1 - κ m)^M.

On few sensors far apart, one bin fits many directions. Its neighbours in the frame then join it
in a tile, whose ratio is the product of theirs. The cost is -Σ weight · log(π₀ + Σ_k π_k r_k).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sigdoa.estimators.wideband.bins import Bins
from sigdoa.support.batches import Batch

_CONCENTRATION = 0.9  # κ
_STRAY = 0.2  # the chance that a bin in a source's tile is background
_NATS_PER_SENSOR = 1.9  # that one bin tells of a direction
_FREQUENCIES_PER_BIN = 8  # that a tile must span to hold one more bin
_FULL_SENSORS = 8  # beyond which real errors keep the ratio from growing
_CLUSTERS = 24
_NEW_SHARE = 0.1


@dataclass(frozen=True)
class Mixture:
    bins: Bins

    @cached_property
    def _width(self) -> int:
        """Frequencies to a tile: enough bins to tell all the directions of the search apart."""
        search = self.bins.search
        told = _NATS_PER_SENSOR * (search.manifold.sensors - 1)
        needed = round((math.log(len(search.points)) + 1) / told)
        return _FREQUENCIES_PER_BIN * needed if needed > 1 else 1

    @cached_property
    def _tiles(self) -> tuple[Batch, Batch, Batch]:
        """The bins in the order of their tiles, where each tile starts, and each tile's cluster.

        A room's echoes distort each frequency in its own way, so tiles err together within a
        cluster of frequencies. Time parts the clusters only where the bands are too few.
        """
        frames = self.bins.frames
        bands = np.broadcast_to(np.arange(len(frames))[:, np.newaxis] // self._width, frames.shape)
        length, periods = frames.max() + 1, math.ceil(_CLUSTERS / (bands.max() + 1))
        tiles, joined = (bands * length + frames).ravel(), max(1, bands.max() // (2 * _CLUSTERS))
        order = tiles.argsort() if self._width > 1 else np.arange(len(tiles))
        starts = np.flatnonzero(np.diff(tiles[order], prepend=-1))
        clusters = (bands // joined * periods + frames * periods // length).ravel()
        return order, starts, clusters[order[starts]]

    @cached_property
    def weights(self) -> Batch:
        order, starts, _ = self._tiles
        weights = np.maximum.reduceat(self.bins.weights.ravel()[order], starts)
        return weights.astype(np.float32)

    @cached_property
    def _clusters(self) -> Batch:
        """[clusters, tiles], each tile's weight in its own cluster's row."""
        clusters = np.zeros((self._tiles[2].max() + 1, len(self.weights)), np.float32)
        clusters[self._tiles[2], np.arange(len(self.weights))] = self.weights
        return clusters

    def by_cluster(self, values: Batch) -> Batch:
        """Weighted sums over the tiles of each cluster: [tiles, P] -> [clusters, P]."""
        return (self._clusters @ values).astype(float)

    def ratios(self, directions: Batch | None = None) -> Batch:
        """[tiles, G], by default for the directions of the search."""
        ratios = bin_ratios(self.bins.matches(directions), self.bins.vectors.shape[-1])
        if self._width == 1:
            return ratios
        order, starts, _ = self._tiles
        logs = np.add.reduceat(np.log(_STRAY + (1 - _STRAY) * ratios)[order], starts)
        return np.exp(np.minimum(logs, 60))

    def shares(self, ratios: Batch) -> Batch:
        """π [K] by expectation-maximisation. The background has the rest."""
        shares = np.full(ratios.shape[1], _NEW_SHARE / ratios.shape[1] ** 0.5, np.float32)
        weights = self.weights / (self.weights.sum() + 1e-30)
        for _ in range(5):
            shares = shares * (weights / (ratios @ shares + background(shares)) @ ratios)
        return shares

    @cached_property
    def _searched(self) -> Batch:
        return self.ratios()

    def scan(self, others: Batch, stride: int = 1) -> Batch:
        """[G], the log likelihood, but for a constant, with a source added to `others` [tiles]."""
        likelihoods = self._searched[::stride] + others[::stride, np.newaxis] / _NEW_SHARE
        return self.weights[::stride] @ np.log(likelihoods, out=likelihoods)


def bin_ratios(matches: Batch, sensors: int) -> Batch:
    tempering, logs = min(1, _FULL_SENSORS / sensors), matches * -_CONCENTRATION
    logs += 1
    np.log(logs, out=logs)
    logs *= -sensors * tempering
    logs += tempering * math.log(1 - _CONCENTRATION)
    return np.exp(logs, out=logs)


def background(shares: Batch) -> float:
    return max(1 - float(shares.sum()), 0.01)
