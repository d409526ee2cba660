"""Which scenes a dataset holds: sources on the paper's grid, or at continuous angles."""

import itertools
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from sigdoa.learning.dataset import Samples, Stored, pack, write_dataset
from sigdoa.model.conditions import Conditions, array_manifold
from sigdoa.model.placing import place_sources, placed_by, scatter_sources
from sigdoa.model.simulation import covariance_of
from sigdoa.support.batches import Batch, chunks
from sigdoa.support.grid import angle_grid, count_steps
from sigdoa.support.settings import (
    Array,
    Count,
    DecibelRange,
    Decibels,
    FileName,
    FunctionName,
    Settings,
    counts_of,
)
from sigdoa.support.user_code import function_named

_CHUNK_ENTRIES = 2**17  # covariance entries drawn at a time

# From sample numbers [B] and a number of sources to their angles [B, K] and SNR [B].
Places = Callable[[Batch, int], tuple[Batch, Batch]]


def combinations(scene: dict[str, Any]) -> list[dict[str, Any]]:
    """Of the values of each key, where a list gives several."""
    lists = [value if isinstance(value, list) else [value] for value in scene.values()]
    return [dict(zip(scene, row, strict=True)) for row in itertools.product(*lists)]


def scenes_of(scene: dict[str, Any]) -> list[Conditions]:
    return [Conditions(**fields) for fields in combinations(scene)]


class Design(Settings):
    """The paper's dataset: every pair of grid angles at every SNR.

    Any other number of sources has as many samples, at grid angles that are drawn at random.
    """

    sources: Count | Annotated[list[Count], Field(min_length=1)] = 2
    scene: dict[str, Any] = Field(default={})  # of `Conditions`; a list is drawn from uniformly
    grid_step: PositiveFloat  # degrees
    snr_db: list[Decibels] = Field(min_length=1)
    draws: PositiveInt
    validation_share: float = Field(gt=0, lt=1)
    seed: NonNegativeInt
    # In place of the grid: independent angles, those of a user's function, or a user's own data.
    min_separation: PositiveFloat | None = None  # degrees
    placement: FunctionName | None = None
    file: FileName | None = None

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(map(bool, [self.min_separation, self.placement, self.file])) > 1:
            raise ValueError("give only one of min_separation, placement and file")
        return self

    @property
    def on_grid(self) -> bool:
        return not (self.min_separation or self.placement or self.file)

    @property
    def counts(self) -> tuple[int, ...]:
        return counts_of(self.sources)

    def scenes(self) -> list[Conditions]:
        return scenes_of(self.scene)

    def sizes(self, array: Array) -> dict[str, int]:
        pairs = math.comb(count_steps(array.fov, self.grid_step) + 1, 2)
        total = pairs * len(self.snr_db) * self.draws
        validation = round(total * self.validation_share)
        return {"training": total - validation, "validation": validation}

    def write(self, path: Path, array: Array) -> None:
        grid = angle_grid(array.fov, self.grid_step, closed=True)
        pairs, levels = grid[np.transpose(np.triu_indices(len(grid), 1))], np.array(self.snr_db)
        rng = np.random.default_rng([self.seed, *b"dataset"])
        own = function_named(self.placement) if self.placement else None

        def places(numbers: Batch, sources: int) -> tuple[Batch, Batch]:
            snr_db = levels[numbers // len(pairs) % len(levels)]
            if own:
                return placed_by(own, len(numbers), sources, array.fov, rng), snr_db
            if gap := self.min_separation:
                return scatter_sources(len(numbers), sources, gap, array.fov, rng), snr_db
            if sources == 2:
                return pairs[numbers % len(pairs)], snr_db
            chosen = rng.random((len(numbers), len(grid))).argpartition(sources - 1)[:, :sources]
            return grid[np.sort(chosen)], snr_db

        self._write(path, array, self.model_dump(exclude_none=True), self.sizes(array), places, rng)

    def write_off_grid(self, path: Path, array: Array, off_grid: "OffGrid") -> None:
        rng = np.random.default_rng([self.seed, *b"off grid"])

        def places(numbers: Batch, sources: int) -> tuple[Batch, Batch]:
            widest = (array.fov[1] - array.fov[0]) / max(1, sources - 1)
            ends = np.log([off_grid.min_separation, widest])
            gaps = np.exp(rng.uniform(ends[0], ends[1], (len(numbers), sources - 1)))
            return place_sources(gaps, array.fov, rng), rng.uniform(*off_grid.snr_db, len(numbers))

        description = off_grid.model_dump() | self.model_dump(include={"sources", "scene"})
        self._write(path, array, description, off_grid.sizes(array, self), places, rng)

    def _write(
        self,
        path: Path,
        array: Array,
        description: dict[str, Any],
        sizes: dict[str, int],
        places: Places,
        rng: np.random.Generator,
    ) -> None:
        """Rows are stored in random order, so any run of them is a fair sample."""
        manifold, sensors = array_manifold(array), array.size
        kinds = list(itertools.product(self.counts, self.scenes()))
        choices, powers, errors = rng.spawn(3)

        def observe(numbers: Batch) -> Stored:
            covariance = np.empty((len(numbers), sensors, sensors), complex)
            angles = np.full((len(numbers), self.counts[-1]), np.nan, np.float32)
            snr_db, drawn = (
                np.empty_like(angles[:, 0]),
                choices.integers(len(kinds), size=len(angles)),
            )
            for kind in np.unique(drawn):
                (sources, scene), rows = kinds[kind], drawn == kind
                placed, level = places(numbers[rows], sources)
                levels, snapshots = (
                    scene.levels(level, sources, powers),
                    scene.snapshots or array.snapshots,
                )
                factors = scene.factors(manifold, placed, levels, snapshots, errors, rng)
                covariance[rows] = np.concatenate([covariance_of(f, snapshots) for f in factors])
                angles[rows, :sources], snr_db[rows] = placed, level
            return Samples(*pack(covariance), angles, snr_db)

        def observations(numbers: Batch) -> Iterator[Stored]:
            for rows in chunks(len(numbers), sensors**2, _CHUNK_ENTRIES):
                yield observe(numbers[rows])

        orders = np.split(rng.permutation(sum(sizes.values())), [sizes["training"]])
        parts = [(len(order), observations(order)) for order in orders]
        write_dataset(path, array, description, dict(zip(sizes, parts, strict=True)))


class OffGrid(Settings):
    """Sources at continuous angles, with separations uniform in their logarithm."""

    min_separation: PositiveFloat  # degrees
    snr_db: DecibelRange
    budget: float = Field(gt=0, le=1e9)  # training samples, as a multiple of the paper's dataset

    def sizes(self, array: Array, design: Design) -> dict[str, int]:
        sizes = design.sizes(array)
        return {**sizes, "training": math.ceil(sizes["training"] * self.budget)}
