"""The paper's dataset: every pair of grid angles at every SNR, in one HDF5 file."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from sigdoa.errors import InputError
from sigdoa.files import replacing
from sigdoa.model.array import Array, angle_grid, count_steps
from sigdoa.model.simulation import draw_covariance, exact_covariance
from sigdoa.networks.hmc_vit import pack
from sigdoa.settings import Decibels, Settings

FORMAT_VERSION = 1
_CHUNK_ENTRIES = 2**19  # covariance entries drawn at a time
_COLUMNS = {
    "upper": "sample covariance above the diagonal, row by row, at unit noise power",
    "diagonal": "diagonal of the sample covariance",
    "angles": "degrees from broadside, ascending, positive toward the first sensor",
    "snr_db": "signal-to-noise ratio of each source at one sensor",
}


class Samples(NamedTuple):
    upper: Tensor  # [B, M (M - 1) / 2]
    diagonal: Tensor  # [B, M]
    angles: Tensor  # [B, 2]
    snr_db: Tensor  # [B]


class Design(Settings):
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


def sample_bytes(sensors: int) -> int:
    return 4 * (sensors**2 + 3)


def draw_samples(array: Array, angles: Tensor, snr_db: Tensor, rng: np.random.Generator) -> Samples:
    """One observation of each pair of equal-power sources, in single precision."""
    powers = snr_db.unsqueeze(-1).expand_as(angles)
    exact = exact_covariance(angles, powers, array.sensors, array.spacing)
    upper, diagonal = pack(draw_covariance(exact, array.snapshots, rng))
    return Samples(upper.to(torch.complex64), diagonal.float(), angles.float(), snr_db.float())


def _draw_chunks(
    array: Array, design: Design, order: Tensor, rng: np.random.Generator
) -> Iterator[tuple[int, Samples]]:
    """Sample n is pair n % pairs at SNR number (n // pairs) % SNRs."""
    grid = angle_grid(array.fov, design.grid_step, closed=True)
    pairs = torch.triu_indices(len(grid), len(grid), 1).T
    levels = torch.tensor(design.snr_db, dtype=torch.float64)
    chunk = max(1, _CHUNK_ENTRIES // array.sensors**2)
    for start in range(0, len(order), chunk):
        numbers = order[start : start + chunk]
        angles = grid[pairs[numbers % len(pairs)]]
        yield start, draw_samples(array, angles, levels[numbers // len(pairs) % len(levels)], rng)


def write_dataset(path: Path, array: Array, design: Design) -> None:
    """Rows are stored in random order, so any run of them is a fair sample."""
    sizes = design.sizes(array)
    rng = np.random.default_rng([design.seed, *b"dataset"])
    orders = torch.from_numpy(rng.permutation(sum(sizes.values()))).tensor_split(
        [sizes["training"]]
    )
    with replacing(path) as scratch, h5py.File(scratch, "w") as file:
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["array"] = array.model_dump_json()
        file.attrs["design"] = design.model_dump_json()
        for (split, size), order in zip(sizes.items(), orders, strict=True):
            group = file.create_group(split)
            for start, samples in _draw_chunks(array, design, order, rng):
                for name, tensor in samples._asdict().items():
                    values = tensor.numpy()
                    if start == 0:
                        shape = (size, *values.shape[1:])
                        group.create_dataset(name, shape, values.dtype, track_times=False)
                        group[name].attrs["description"] = _COLUMNS[name]
                    group[name][start : start + len(values)] = values


class Dataset:
    """A file from `write_dataset`, read by runs of rows."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with h5py.File(path) as file:
            if file.attrs.get("format_version") != FORMAT_VERSION:
                raise InputError(f"{path} is not a sigdoa dataset of format {FORMAT_VERSION}")
            self.array = Array.model_validate(json.loads(file.attrs["array"]))
            self.sizes: dict[str, int] = {split: len(file[split]["angles"]) for split in file}

    def read(self, split: str, start: int, stop: int, device: torch.device) -> Samples:
        with h5py.File(self.path) as file:
            columns = (file[split][name][start:stop] for name in Samples._fields)
            return Samples(*(torch.from_numpy(column).to(device) for column in columns))
