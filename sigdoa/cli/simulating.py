"""`sigdoa simulate`."""

import shutil
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from sigdoa.cli.output import existing_folder
from sigdoa.errors import InputError
from sigdoa.estimators.inputs import positive_number, require_sensors
from sigdoa.model.simulation import draw_gains, exact_covariance
from sigdoa.recordings.simulated import write_simulation


def scene_covariance(
    angles: list[float],
    snr_db: list[float],
    sensors: int,
    spacing: float,
    correlation: float,
    errors: tuple[float, float],
    array_seed: int,
) -> Tensor:
    require_sensors(sensors)
    positive_number(spacing, "--spacing")
    if len(snr_db) not in (1, len(angles)):
        raise InputError("give one --snr, or one for each --angle")
    if not np.isfinite([*angles, *snr_db, correlation, *errors]).all():
        raise InputError("every option must be a finite number")
    gains = draw_gains((sensors,), *errors, np.random.default_rng([array_seed, *b"array"]))
    directions = torch.tensor(angles, dtype=torch.float64)
    levels = torch.tensor(snr_db, dtype=torch.float64).expand_as(directions)
    return exact_covariance(directions, levels, sensors, spacing, correlation, gains)


def run(output: Path, exact: Tensor, snapshots: int, seed: int) -> None:
    size = 8 * len(exact) * snapshots
    if size > shutil.disk_usage(existing_folder(output)).free:
        raise InputError(
            f"--snapshots {snapshots} needs {size / 1e9:.3g} GB, more than the disk has"
        )
    write_simulation(output, exact, snapshots, np.random.default_rng(seed))
    print(f"Wrote {output}: {len(exact)} sensors by {snapshots} snapshots.")
