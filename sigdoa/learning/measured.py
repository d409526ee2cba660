"""A dataset from a user's own observations."""

from pathlib import Path

import h5py
import numpy as np

from sigdoa.io.labelled import Labelled, open_labelled, validation_rows
from sigdoa.learning.dataset import Samples, Stored, pack, write_dataset
from sigdoa.learning.designs import Design
from sigdoa.support.errors import InputError
from sigdoa.support.files import replacing
from sigdoa.support.settings import Array


def measured_splits(design: Design, array: Array, shared: bool) -> dict[str, Labelled]:
    """The rows of `design.file` for each. With `shared`, it is scored on too."""
    path, rng = Path(str(design.file)), np.random.default_rng([design.seed, *b"split"])
    training, validation = (
        open_labelled(path, array, "training", shared),
        validation_rows(path, array),
    )
    if validation is None:
        size = len(training.rows)
        aside = rng.permutation(size) < round(design.validation_share * size)
        training, validation = training.where(~aside), training.where(aside)
    for split in (training, validation):
        if not len(split.rows):
            raise InputError(f"{path} has too few rows to split them by generate.validation_share")
        if split.has_snapshots and split.shape[1] != array.snapshots:
            raise InputError(
                f"{path}: {split.column} are {split.shape[1]} long; set array.snapshots to that"
            )
    if training.has_snapshots != validation.has_snapshots:
        raise InputError(f"{path}: {training.column} and {validation.column} are not of one kind")
    if (counts := sorted({*training.counts, *validation.counts})) != list(design.counts):
        raise InputError(f"{path}: angles have {counts} sources; set generate.sources to that")
    return {"training": training, "validation": validation}


def write_measured(path: Path, design: Design, array: Array, shared: bool) -> None:
    """The file is read in its own order, and its rows are stored in a random one."""
    splits, rng = measured_splits(design, array, shared), np.random.default_rng(design.seed)
    orders = {name: rng.permutation(len(split.rows)) for name, split in splits.items()}

    def shuffled(name: str) -> Stored:
        split = splits[name]
        packed = zip(*(pack(covariance) for covariance, _ in split.observations()), strict=True)
        angles = np.pad(split.angles, [(0, 0), (0, design.counts[-1])], constant_values=np.nan)
        truth = (own.astype(np.float32) for own in (angles[:, : design.counts[-1]], split.snr_db))
        return Samples(*(column[orders[name]] for column in (*map(np.concatenate, packed), *truth)))

    with replacing(path) as scratch:
        parts = {name: (len(order), [shuffled(name)]) for name, order in orders.items()}
        write_dataset(scratch, array, design.model_dump(include={"sources", "file"}), parts)
        with h5py.File(scratch, "a") as file:
            for name, split in splits.items():
                if split.has_snapshots:
                    _copy_snapshots(split, np.argsort(orders[name]).tolist(), file[name])


def _copy_snapshots(split: Labelled, places: list[int], group: h5py.Group) -> None:
    shape = (len(places), *split.shape)
    column = group.create_dataset("snapshots", shape, np.complex64, track_times=False)
    rows = (x for _, chunk in split.observations() for x in chunk.astype(np.complex64))
    for place, x in zip(places, rows, strict=True):
        column[place] = x
