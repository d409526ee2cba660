"""Monte Carlo trials. They depend on the scene and the seed alone, so all methods share them."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sigdoa.batches import Batch, chunks
from sigdoa.evaluation.scenes import MARGIN, Scene
from sigdoa.model.geometry import Line
from sigdoa.model.simulation import (
    draw_covariance,
    draw_gains,
    exact_covariance,
    place_pairs,
    source_covariance,
)
from sigdoa.settings import Array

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
    def line(self) -> Line:
        return Line.uniform(self.array.sensors, self.array.spacing)

    @cached_property
    def angles(self) -> Batch:
        """[trials, 2], ascending."""
        first, separation = self.scene.first_angle, self.scene.separation
        if first is not None:
            return np.tile([first, first + separation], (self.count, 1)).astype(float)
        low, high = self.array.fov
        separations = np.full(self.count, separation)
        return place_pairs(separations, (low + MARGIN, high - MARGIN), self._stream("angles"))

    @cached_property
    def snr_db(self) -> Batch:
        """[trials, 2]."""
        scene = self.scene
        spread = self._stream("powers").uniform(-1, 1, (self.count, 2)) * scene.snr_spread_db
        return scene.snr_db + spread + [scene.power_difference_db, 0]

    def covariances(self) -> Iterator[Batch]:
        """Chunks [B, M, M] of all the trials, in order."""
        scene, sensors = self.scene, self.array.sensors
        errors, noise = self._stream("sensor errors"), self._stream("covariances")
        for rows in chunks(self.count, sensors**2, _CHUNK_ENTRIES):
            steering = self.line.steering(self.line.directions(self.angles[rows]))
            shape = (len(steering), sensors)
            gains = draw_gains(shape, scene.gain_error_db, scene.phase_error_deg, errors)
            sources = source_covariance(self.snr_db[rows], scene.correlation)
            yield draw_covariance(exact_covariance(steering, sources, gains), self.snapshots, noise)

    def _stream(self, purpose: str) -> np.random.Generator:
        """Each purpose has its own, and fields at their defaults are left out of its key.

        So a new field, with draws of its own, changes no trial of a scene that does not set it.
        """
        fields = json.dumps(self.scene.model_dump(exclude_defaults=True), sort_keys=True)
        key = hashlib.sha256(f"trials {purpose} {fields}".encode())
        return np.random.default_rng([self.seed, *key.digest()])
