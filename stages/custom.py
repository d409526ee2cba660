"""Score a user's own function."""

import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import numpy as np

from sigdoa.batches import Batch
from sigdoa.errors import InputError
from sigdoa.evaluation.trials import Trials
from sigdoa.user_code import definitions
from stages import params
from stages.experiment import Experiment, Method, Scored, describe


class Custom(Scored):
    file: str
    function: str
    input: Literal["covariances", "snapshots"] = "covariances"

    @property
    def data(self) -> Callable[[Trials], Iterator[Batch]]:
        return Trials.samples if self.input == "snapshots" else Trials.covariances

    def method(self, key: str) -> Method:
        with params.blaming(f"{key}.file"):
            function = definitions([self.file]).get(self.function)
        if not callable(function):
            raise InputError(f"{key}.function: {self.file} defines no {self.function}")
        wanted = inspect.signature(function).parameters

        def method(data: Batch, trials: Trials) -> dict[str, Batch]:
            array, sources = trials.array, trials.scene.sources
            spacing = array.spacing or getattr(trials.geometry, "spacing", None)
            positions = array.positions or (spacing or 0) * np.arange(array.size)
            offered = {"sources": sources, "positions": np.array(positions, float)}
            asked = {name: value for name, value in offered.items() if name in wanted}
            angles = np.asarray(
                function(data, trials.snapshots, spacing, array.fov, **asked), float
            )
            if angles.shape != (len(data), sources):
                raise InputError(
                    f"{key}: must return [trials, {sources}] angles, not {list(angles.shape)}"
                )
            return {"own": np.where(np.isfinite(angles), angles, np.nan)}

        return method


def read_custom(name: str) -> Custom:
    return params.parse(Custom, params.load()["custom"][name], f"custom.{name}")


def main(name: str, scenes: str, inputs: str, folder: str, estimates: str) -> None:
    experiment, entry = Experiment.load(scenes, inputs), read_custom(name)
    method = entry.method(f"custom.{name}")
    experiment.run(name, method, "own", Path(folder), Path(estimates), entry.data)
    describe(Path(folder), family="custom")


if __name__ == "__main__":
    params.run(main)
