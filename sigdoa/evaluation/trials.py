"""Monte Carlo trials. They depend on the scene and the seed alone, so all methods share them."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sigdoa.evaluation.scenes import MARGIN, Scene
from sigdoa.io.labelled import Labelled
from sigdoa.model.conditions import SNAPSHOT_ENTRIES, array_manifold
from sigdoa.model.placing import place_sources, placed_by, scatter_sources
from sigdoa.model.points import Points
from sigdoa.model.simulation import covariance_of, snapshots_of, snapshots_with
from sigdoa.support.batches import Batch, chunks
from sigdoa.support.errors import InputError
from sigdoa.support.settings import Array
from sigdoa.support.user_code import function_named

_CHUNK_ENTRIES = 2**18
_SAME_SNR = 1e-3  # dB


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
    def manifold(self) -> Points:
        return array_manifold(self.array)

    @cached_property
    def angles(self) -> Batch:
        """[trials, K], ascending."""
        scene = self.scene
        gap, rng, (low, high) = scene.separation or 0.0, self._stream("angles"), self.array.fov
        view = (low + MARGIN, high - MARGIN)
        if scene.placement:
            function = function_named(scene.placement)
            return placed_by(function, self.count, scene.sources, self.array.fov, rng)
        if scene.min_separation:
            return scatter_sources(self.count, scene.sources, scene.min_separation, view, rng)
        if scene.first_angle is not None:
            return np.tile(scene.first_angle + gap * np.arange(scene.sources), (self.count, 1))
        angles = place_sources(np.full((self.count, scene.sources - 1), gap), view, rng)
        if scene.from_whole_degree is not None:
            excess = angles[:, :1] - angles[:, :1].round()
            angles += np.copysign(scene.from_whole_degree, excess) - excess
        return angles

    @cached_property
    def snr_db(self) -> Batch:
        """[trials, K]."""
        level = np.full(self.count, self.scene.snr_db)
        return self.scene.levels(level, self.scene.sources, self._stream("powers"))

    def covariances(self) -> Iterator[Batch]:
        """Chunks [B, M, M] of all the trials, in order."""
        return (covariance_of(factor, self.snapshots) for factor in self._factors())

    def samples(self) -> Iterator[Batch]:
        """Chunks [B, M, N] of the snapshots that have those very covariances."""
        rng, gaussian = self._stream("snapshots"), self.scene.gaussian
        for factor in self._factors():
            for rows in chunks(len(factor), self.array.size * self.snapshots, SNAPSHOT_ENTRIES):
                yield snapshots_of(factor[rows], self.snapshots, rng) if gaussian else factor[rows]

    def data(self, kind: str) -> Iterator[Batch]:
        """`covariances` or `snapshots`."""
        return self.samples() if kind == "snapshots" else self.covariances()

    def _factors(self) -> Iterator[Batch]:
        scene, manifold = self.scene, self.manifold
        errors, noise = self._stream("sensor errors"), self._stream("covariances")
        for rows in chunks(self.count, manifold.sensors**2, _CHUNK_ENTRIES):
            angles, levels = self.angles[rows], self.snr_db[rows]
            yield from scene.factors(manifold, angles, levels, self.snapshots, errors, noise)

    def _stream(self, purpose: str) -> np.random.Generator:
        """Each purpose has its own, and fields at their defaults are left out of its key.

        So a new field, with draws of its own, changes no trial of a scene that does not set it.
        """
        fields = json.dumps(self.scene.model_dump(exclude_defaults=True), sort_keys=True)
        key = hashlib.sha256(f"trials {purpose} {fields}".encode())
        return np.random.default_rng([self.seed, *key.digest()])


@dataclass(frozen=True)
class MeasuredTrials(Trials):
    """The rows of a user's file, in place of draws."""

    rows: Labelled

    @cached_property
    def angles(self) -> Batch:
        return self.rows.angles[:, : self.scene.sources]

    def covariances(self) -> Iterator[Batch]:
        return (covariance for covariance, _ in self.rows.observations())

    def samples(self) -> Iterator[Batch]:
        """The file's own, or else Gaussian ones that have its covariances."""
        rng = self._stream("snapshots")
        for covariance, own in self.rows.observations():
            for rows in chunks(len(own), self.array.size * self.snapshots, SNAPSHOT_ENTRIES):
                if self.rows.has_snapshots:
                    yield own[rows]
                else:
                    yield snapshots_with(covariance[rows], self.snapshots, rng)


def measured_trials(array: Array, scene: Scene, rows: Labelled, seed: int) -> MeasuredTrials:
    """Those `rows` that have the scene's number of sources, and its SNR if it names one."""
    chosen, what = rows.sources == scene.sources, f"{scene.sources} angles"
    if scene.snr_db is not None:
        chosen &= np.abs(rows.snr_db - scene.snr_db) < _SAME_SNR
        what += f" and an snr_db of {scene.snr_db:g}"
    if not chosen.any():
        raise InputError(f"{rows.path}: no row to score on has {what}")
    if rows.has_snapshots and rows.shape[1] != (scene.snapshots or array.snapshots):
        raise InputError(
            f"{rows.path}: {rows.column} are {rows.shape[1]} long; give the scene those snapshots"
        )
    return MeasuredTrials(array, scene, int(chosen.sum()), seed, rows.where(chosen))
