"""Score a user's own function."""

import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sigdoa.batches import Batch
from sigdoa.errors import InputError
from sigdoa.settings import Settings
from stages import params
from stages.experiment import Experiment, Method, describe


class Custom(Settings):
    file: str
    function: str


def load_method(name: str, experiment: Experiment) -> Method:
    key = f"custom.{name}"
    entry = params.parse(Custom, params.load()["custom"][name], key)
    if not Path(entry.file).is_file():
        raise InputError(f"{key}.file: {entry.file} does not exist")
    function: Callable[..., Any] | None = runpy.run_path(entry.file).get(entry.function)
    if not callable(function):
        raise InputError(f"{key}.function: {entry.file} defines no {entry.function}")

    def method(covariance: Batch, snapshots: int) -> dict[str, Batch]:
        array = experiment.array
        angles = np.asarray(function(covariance, snapshots, array.spacing, array.fov), float)
        if angles.shape != (len(covariance), 2):
            raise InputError(f"{key}: must return [trials, 2] angles, not {list(angles.shape)}")
        return {"own": np.where(np.isfinite(angles), angles, np.nan)}

    return method


def main(name: str, scenes: str, folder: str, estimates: str) -> None:
    experiment = Experiment.load(scenes)
    experiment.run(name, load_method(name, experiment), "own", Path(folder), Path(estimates))
    describe(Path(folder), family="custom")


if __name__ == "__main__":
    params.run(main)
