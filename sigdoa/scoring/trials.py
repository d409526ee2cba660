"""Monte Carlo trials. They depend on the scene and the seed alone, so all methods share them."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from sigdoa.model.array import Array
from sigdoa.model.simulation import draw_covariance, draw_gains, exact_covariance, place_pairs
from sigdoa.scoring.scenes import MARGIN, Scene

_CHUNK_ENTRIES = 2**18


@dataclass(frozen=True)
class Trials:
    array: Array
    scene: Scene
    count: int
    seed: int

    @property
    def snapshots(self) -> int:
        return self.scene.snapshots or self.array.snapshots

    @cached_property
    def angles(self) -> Tensor:
        """[trials, 2], ascending."""
        first, separation = self.scene.first_angle, self.scene.separation
        if first is not None:
            pair = torch.tensor([first, first + separation], dtype=torch.float64)
            return pair.repeat(self.count, 1)
        separations = torch.full((self.count,), separation, dtype=torch.float64)
        low, high = self.array.fov
        return place_pairs(separations, (low + MARGIN, high - MARGIN), self._stream("angles"))

    @cached_property
    def snr_db(self) -> Tensor:
        """[trials, 2]."""
        scene = self.scene
        spread = self._stream("powers").uniform(-1, 1, (self.count, 2)) * scene.snr_spread_db
        return torch.from_numpy(scene.snr_db + spread + [scene.power_difference_db, 0])

    def covariances(self) -> Iterator[Tensor]:
        """Chunks [B, M, M] of all the trials, in order."""
        scene, sensors, rng = self.scene, self.array.sensors, self._stream("covariances")
        size = max(1, _CHUNK_ENTRIES // sensors**2)
        for angles, snr_db in zip(self.angles.split(size), self.snr_db.split(size), strict=True):
            gains = draw_gains(
                (len(angles), sensors), scene.gain_error_db, scene.phase_error_deg, rng
            )
            exact = exact_covariance(
                angles, snr_db, sensors, self.array.spacing, scene.correlation, gains
            )
            yield draw_covariance(exact, self.snapshots, rng)

    def _stream(self, purpose: str) -> np.random.Generator:
        key = hashlib.sha256(f"trials {purpose} {self.scene.model_dump_json()}".encode())
        return np.random.default_rng([self.seed, *key.digest()])
