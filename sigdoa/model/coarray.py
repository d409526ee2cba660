"""The difference coarray: the distinct baselines between an array's sensors."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from sigdoa.model.manifold import Manifold
from sigdoa.model.points import Points
from sigdoa.support.batches import Batch


@dataclass(frozen=True, eq=False)
class Coarray:
    """Zero, and one baseline of each opposite pair. Entry (m, n) of a matrix has p_n - p_m."""

    sensors: int
    phases: Batch  # [C, L], 2π times each baseline, from zero
    entries: Batch  # of the flattened matrix, baseline after baseline
    starts: Batch  # [L], where each baseline's entries begin
    lags: Batch | None  # [L], in pitches, if the array is a line on a lattice

    def sums(self, matrices: Batch) -> Batch:
        """[B, M, M] -> [B, L]."""
        flat = matrices.reshape(len(matrices), -1)
        return np.add.reduceat(flat.take(self.entries, axis=-1), self.starts, axis=-1)

    def spread(self, values: Batch) -> Batch:
        """Hermitian matrices with each baseline's value at its entries: [B, L] -> [B, M, M]."""
        return np.concatenate([values, values.conj()], axis=-1).take(self._places, axis=-1)

    @cached_property
    def _places(self) -> Batch:
        """[M, M], each entry's baseline, plus L for the opposite of one."""
        sizes = np.diff(self.starts, append=len(self.entries))
        places = np.full((self.sensors, self.sensors), -1)
        places.flat[self.entries] = np.repeat(np.arange(len(sizes)), sizes)
        return np.where(places < 0, places.T + len(sizes), places)

    @cached_property
    def run(self) -> int:
        """The sensors of the longest uniform line whose baselines all occur."""
        return 0 if self.lags is None else int((self.lags == np.arange(len(self.lags))).sum())

    def augmented(self, covariance: Batch) -> Batch:
        """That line's covariance: R_mn is the mean over lag m - n (Pillai and others, 1985)."""
        means = self.sums(covariance) / np.diff(self.starts, append=len(self.entries))
        lag = np.subtract.outer(np.arange(self.run), np.arange(self.run))
        return np.where(lag < 0, means[:, np.abs(lag)].conj(), means[:, np.abs(lag)])


@lru_cache(maxsize=16)
def coarray(manifold: Manifold) -> Coarray:
    assert manifold.baselines is not None
    lattice, baselines = manifold.lattice, -manifold.baselines.reshape(manifold.sensors**2, -1)
    if lattice:
        keys = np.subtract.outer(lattice.indices, lattice.indices).reshape(-1, 1)
    else:
        keys = np.rint(baselines * 1e6).astype(np.int64)
    order = np.lexsort(keys.T)
    entries = order[(~keys[order].any(-1)).argmax() :]  # sorted, the negative half comes first
    starts = np.flatnonzero(np.r_[True, np.diff(keys[entries], axis=0).any(-1)])
    lags = keys[entries[starts], 0] if lattice else None
    distinct = lattice.pitch * keys if lattice else baselines
    return Coarray(manifold.sensors, 2 * np.pi * distinct[entries[starts]].T, entries, starts, lags)


def uniform_run(manifold: Manifold) -> int:
    return coarray(manifold).run if manifold.lattice else 0


def capacity(manifold: Manifold) -> int:
    """The most uncorrelated sources whose directions and powers a covariance can determine.

    Each baseline but zero gives two numbers. Sources that the eigenvectors show need none.
    """
    if not isinstance(manifold, Points):
        return manifold.sensors - 1
    numbers = 2 * (len(coarray(manifold).starts) - 1)
    return max(numbers // (manifold.space.dimensions + 1), manifold.places - 1)
