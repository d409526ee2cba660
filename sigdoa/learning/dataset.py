"""Training samples in an HDF5 file. docs/formats.md describes it."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import h5py
import numpy as np
from numpy.typing import NDArray

from sigdoa.support.errors import InputError
from sigdoa.support.files import replacing
from sigdoa.support.settings import Array, counts_of

FORMAT_VERSION = 1
_COLUMNS = {
    "upper": "sample covariance above the diagonal, row by row, at unit noise power",
    "diagonal": "diagonal of the sample covariance",
    "angles": "degrees, ascending, with NaN beyond the row's number of sources",
    "snr_db": "signal-to-noise ratio of each source at one sensor",
}

Column = TypeVar("Column")  # an array or a tensor


class Samples(NamedTuple, Generic[Column]):
    upper: Column  # [B, M (M - 1) / 2]
    diagonal: Column  # [B, M]
    angles: Column  # [B, K]
    snr_db: Column  # [B]


Stored = Samples[NDArray[Any]]


def sample_bytes(sensors: int, sources: int) -> int:
    return 4 * (sensors**2 + sources + 1)


def pack(covariance: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """[B, M, M] -> the columns `upper` and `diagonal`, in single precision."""
    upper = covariance[:, *np.triu_indices(covariance.shape[-1], 1)]
    return upper.astype(np.complex64), covariance.diagonal(0, 1, 2).real.astype(np.float32)


def unpack(stored: Stored) -> NDArray[Any]:
    """[B, M, M]."""
    sensors = stored.diagonal.shape[-1]
    half = (stored.diagonal[..., np.newaxis] * np.eye(sensors) / 2).astype(np.complex128)
    half[:, *np.triu_indices(sensors, 1)] = stored.upper
    return half + half.conj().mT


def write_dataset(
    path: Path,
    array: Array,
    design: dict[str, Any],
    splits: Mapping[str, tuple[int, Iterable[Stored]]],
) -> None:
    """`splits` gives each one's number of rows, and its rows in chunks."""
    with replacing(path) as scratch, h5py.File(scratch, "w") as file:
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["array"] = array.model_dump_json(exclude_none=True)
        file.attrs["design"] = json.dumps(design)
        for split, (size, chunks) in splits.items():
            group, start = file.create_group(split), 0
            for samples in chunks:
                for name, values in samples._asdict().items():
                    if start == 0:
                        shape = (size, *values.shape[1:])
                        group.create_dataset(name, shape, values.dtype, track_times=False)
                        group[name].attrs["description"] = _COLUMNS[name]
                    group[name][start : start + len(values)] = values
                start += len(samples.angles)


class Dataset:
    """A file from `write_dataset`, read by runs of rows."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with h5py.File(path) as file:
            if file.attrs.get("format_version") != FORMAT_VERSION:
                raise InputError(f"{path} is not a sigdoa dataset of format {FORMAT_VERSION}")
            self.array = Array.model_validate(json.loads(file.attrs["array"]))
            self.design: dict[str, Any] = json.loads(file.attrs["design"])
            self.counts = counts_of(self.design.get("sources", 2))
            self.off_grid = bool(self.design.keys() & {"min_separation", "placement", "file"})
            self.has_snapshots = "training/snapshots" in file
            self.sizes: dict[str, int] = {split: len(file[split]["angles"]) for split in file}

    def read(self, split: str, start: int, stop: int) -> Stored:
        with h5py.File(self.path) as file:
            return Samples(*(file[split][name][start:stop] for name in Samples._fields))

    def snapshots(self, split: str, rows: NDArray[np.intp]) -> NDArray[Any]:
        """The measured ones of these rows, which may be in any order."""
        distinct, places = np.unique(rows, return_inverse=True)
        with h5py.File(self.path) as file:
            return file[split]["snapshots"][distinct][places]
