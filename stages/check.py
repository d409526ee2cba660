"""Refuse a bad params.yaml before any other stage starts."""

import math
import shutil
from pathlib import Path
from typing import Any

import psutil
from pydantic import Field

from sigdoa.errors import InputError
from sigdoa.grid import count_steps
from sigdoa.learning.dataset import sample_bytes
from sigdoa.learning.designs import Design
from sigdoa.learning.networks.hmc_vit import BLOCKS, HEADS, PATCH, SECTORS, WIDTH
from sigdoa.learning.pretraining import Pretrain
from sigdoa.learning.readouts import READOUTS
from sigdoa.model.geometry import Line
from sigdoa.settings import Array, Settings
from stages import params
from stages.baselines import read_baseline
from stages.custom import load_method
from stages.experiment import Evaluate, Experiment
from stages.off_grid import read_off_grid
from stages.report import METHOD_SECTIONS, Report
from stages.train import Train, read_label

_INDEX_BYTES = 24  # of memory per sample, while the dataset is written
_TRIAL_BYTES = 8000  # of memory per trial, mostly the bootstrap's weights


class Params(Settings):
    array: Array
    generate: Design
    labels: dict[params.Name, Any] = Field(min_length=1)
    train: Train
    evaluate: Evaluate
    baselines: dict[params.Name, Any]
    custom: dict[params.Name, Any]
    report: Report
    pretrain: Pretrain


def require_room(keys: str, needed: float, available: float, place: str) -> None:
    if needed > available:
        raise InputError(
            f"{keys}: needs {needed / 1e9:.3g} GB of {place}, which has {available / 1e9:.3g} GB"
        )


def check_sizes(settings: Params, data: Path) -> None:
    array, memory = settings.array, psutil.virtual_memory().total
    with params.blaming("generate.grid_step"):
        sizes = settings.generate.sizes(array)
    if not min(sizes.values()):
        raise InputError("generate.validation_share: leaves one of the two splits empty")
    keys, samples = "generate.grid_step, generate.draws", sum(sizes.values())
    reusable = sum(path.stat().st_size for path in [*data.glob("*.h5"), *data.glob("off_grid/*")])
    free = shutil.disk_usage(data).free + reusable
    require_room(keys, samples * sample_bytes(array.sensors), free, "the disk")
    require_room(keys, samples * _INDEX_BYTES, memory, "memory")
    for name in settings.labels:
        if off_grid := read_off_grid(name):
            samples += sum(off_grid.sizes(array, settings.generate).values())
            key = f"labels.{name}.off_grid.budget"
            require_room(key, samples * sample_bytes(array.sensors), free, "the disk")
    tokens = math.comb(array.sensors, 2) / PATCH + SECTORS
    activations = 4 * BLOCKS * tokens * (3 * HEADS * tokens + 20 * WIDTH)
    batch_size = settings.train.resolved().batch_size
    require_room("array.sensors, train.batch_size", batch_size * activations, memory, "memory")
    require_room("evaluate.trials", settings.evaluate.trials * _TRIAL_BYTES, memory, "memory")


def check_labels(settings: Params) -> None:
    fov, readouts = settings.array.fov, settings.evaluate.readouts
    for name in readouts.keys() - {"default", *settings.labels}:
        raise InputError(f"evaluate.readouts.{name}: no such label")
    for name in settings.labels:
        label, off_grid = read_label(name), read_off_grid(name)
        with params.blaming(f"labels.{name}.grid_step"):
            if not SECTORS <= count_steps(fov, label.grid_step) <= 100_000:
                raise InputError(f"must give {SECTORS} to 100,000 grid points")
        if off_grid and off_grid.min_separation >= fov[1] - fov[0]:
            raise InputError(f"labels.{name}.off_grid.min_separation: does not fit in array.fov")
        key = name if name in readouts else "default"
        suitable = [choice for choice, readout in READOUTS.items() if readout.suits(label)]
        if readouts.get(key) not in suitable:
            raise InputError(f"evaluate.readouts.{key}: {name} takes {', '.join(suitable)}")


def check_methods(settings: Params) -> Experiment:
    """Try each method on one covariance."""
    seen = set()
    for section in METHOD_SECTIONS:
        for name in getattr(settings, section):
            if name.lower() in seen:
                raise InputError(f"{section}.{name}: another method has this name")
            seen.add(name.lower())
    for section in ("headlines", "studies"):
        if not getattr(settings.evaluate, section):
            raise InputError(f"evaluate.{section}: needs at least one entry")
    experiment = Experiment.of(settings.array, settings.evaluate)
    covariance = experiment.spectrum_covariance()
    for name in settings.baselines:
        baseline = read_baseline(name)
        with params.blaming(f"baselines.{name}"):
            baseline.estimate(covariance, settings.array.snapshots, settings.array)
    for name in settings.custom:
        load_method(name, experiment)(covariance, settings.array.snapshots)
    return experiment


def main(stamp: str, scenes: str) -> None:
    settings = params.parse(Params, params.load(), "")
    with params.blaming("array.fov"):
        Line.uniform(settings.array.sensors, settings.array.spacing, settings.array.fov)
    Path(stamp).parent.mkdir(exist_ok=True)
    check_labels(settings)
    check_sizes(settings, Path(stamp).parent)
    check_methods(settings).save(scenes)
    # The other stages depend on this file. It never changes, so it orders them and reruns none.
    Path(stamp).write_bytes(b"params.yaml is valid\n")


if __name__ == "__main__":
    params.run(main)
