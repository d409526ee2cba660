"""Snapshots for the rows of a dataset, which are drawn as a network needs them."""

import numpy as np

from sigdoa.learning.dataset import Dataset, Stored, unpack
from sigdoa.learning.designs import scenes_of
from sigdoa.learning.networks.network import Network
from sigdoa.model.conditions import array_manifold
from sigdoa.model.simulation import snapshots_with
from sigdoa.support.batches import Batch


class Snapshots:
    """A simulated row is observed afresh each time, at its angles and SNR.

    A measured row gives its own snapshots, or else Gaussian ones that have its covariance.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.manifold = dataset, array_manifold(dataset.array)
        self.scenes = scenes_of(dataset.design.get("scene", {}))

    @property
    def gaussian(self) -> bool:
        """Whether they are independent and Gaussian, and so say no more than their covariance."""
        return not self.dataset.has_snapshots and all(scene.gaussian for scene in self.scenes)

    def __call__(self, split: str, rows: Batch, stored: Stored, rng: np.random.Generator) -> Batch:
        """[B, M, N] for the `stored` samples, which are those `rows` of the split."""
        if self.dataset.has_snapshots:
            return self.dataset.snapshots(split, rows)
        usual = self.dataset.array.snapshots
        if "file" in self.dataset.design:
            return snapshots_with(unpack(stored), usual, rng).astype(np.complex64)
        # The rows of a batch are equally long.
        length = self.scenes[rng.integers(len(self.scenes))].snapshots or usual
        scenes = [scene for scene in self.scenes if (scene.snapshots or usual) == length]
        kinds = np.c_[rng.integers(len(scenes), size=len(rows)), np.isfinite(stored.angles).sum(-1)]
        x = np.empty((len(rows), self.manifold.sensors, length), np.complex64)
        for number, count in np.unique(kinds, axis=0):
            own, scene = (kinds == (number, count)).all(-1), scenes[number]
            angles = stored.angles[own, :count].astype(float)
            levels = scene.levels(stored.snr_db[own].astype(float), count, rng)
            x[own] = scene.samples(self.manifold, angles, levels, length, rng)
        return x


def snapshots_for(network: type[Network], dataset: Dataset) -> Snapshots | None:
    return Snapshots(dataset) if network.input == "snapshots" else None
