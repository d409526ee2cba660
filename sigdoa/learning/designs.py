"""Which scenes a dataset holds: the paper's grid of pairs, or pairs at continuous angles."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from sigdoa.batches import Batch, chunks
from sigdoa.grid import angle_grid, count_steps
from sigdoa.learning.dataset import Samples, Stored, pack, write_dataset
from sigdoa.model.geometry import Line
from sigdoa.model.simulation import (
    draw_covariance,
    exact_covariance,
    place_pairs,
    source_covariance,
)
from sigdoa.settings import Array, DecibelRange, Decibels, Settings

_CHUNK_ENTRIES = 2**17  # covariance entries drawn at a time

# From sample numbers [B] to their angles [B, 2] and SNR [B].
Scenes = Callable[[Batch], tuple[Batch, Batch]]


class Design(Settings):
    """The paper's dataset: every pair of grid angles at every SNR."""

    grid_step: PositiveFloat  # degrees
    snr_db: list[Decibels] = Field(min_length=1)
    draws: PositiveInt
    validation_share: float = Field(gt=0, lt=1)
    seed: NonNegativeInt

    def sizes(self, array: Array) -> dict[str, int]:
        pairs = math.comb(count_steps(array.fov, self.grid_step) + 1, 2)
        total = pairs * len(self.snr_db) * self.draws
        validation = round(total * self.validation_share)
        return {"training": total - validation, "validation": validation}

    def write(self, path: Path, array: Array) -> None:
        grid = angle_grid(array.fov, self.grid_step, closed=True)
        pairs, levels = grid[np.transpose(np.triu_indices(len(grid), 1))], np.array(self.snr_db)

        def scenes(numbers: Batch) -> tuple[Batch, Batch]:
            return pairs[numbers % len(pairs)], levels[numbers // len(pairs) % len(levels)]

        rng = np.random.default_rng([self.seed, *b"dataset"])
        _write(path, array, self, self.sizes(array), scenes, rng)


class OffGrid(Settings):
    """Pairs at continuous angles, with separations uniform in their logarithm."""

    min_separation: PositiveFloat  # degrees
    snr_db: DecibelRange
    budget: PositiveFloat  # training samples, as a multiple of the paper's dataset

    def sizes(self, array: Array, design: Design) -> dict[str, int]:
        sizes = design.sizes(array)
        return {**sizes, "training": math.ceil(sizes["training"] * self.budget)}

    def write(self, path: Path, array: Array, design: Design) -> None:
        rng = np.random.default_rng([design.seed, *b"off grid"])
        ends = np.log([self.min_separation, array.fov[1] - array.fov[0]])

        def scenes(numbers: Batch) -> tuple[Batch, Batch]:
            separations = np.exp(rng.uniform(ends[0], ends[1], len(numbers)))
            return place_pairs(separations, array.fov, rng), rng.uniform(*self.snr_db, len(numbers))

        _write(path, array, self, self.sizes(array, design), scenes, rng)


def _write(
    path: Path,
    array: Array,
    design: Settings,
    sizes: dict[str, int],
    scenes: Scenes,
    rng: np.random.Generator,
) -> None:
    """Rows are stored in random order, so any run of them is a fair sample."""
    line = Line.uniform(array.sensors, array.spacing)

    def observations(numbers: Batch) -> Iterator[Stored]:
        for rows in chunks(len(numbers), array.sensors**2, _CHUNK_ENTRIES):
            angles, snr_db = scenes(numbers[rows])
            sources = source_covariance(np.column_stack([snr_db, snr_db]))
            exact = exact_covariance(line.steering(line.directions(angles)), sources)
            upper, diagonal = pack(draw_covariance(exact, array.snapshots, rng))
            yield Samples(upper, diagonal, angles.astype(np.float32), snr_db.astype(np.float32))

    orders = np.split(rng.permutation(sum(sizes.values())), [sizes["training"]])
    parts = [(len(order), observations(order)) for order in orders]
    write_dataset(path, array, design, dict(zip(sizes, parts, strict=True)))
