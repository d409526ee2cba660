"""Score a user's own function."""

from pathlib import Path
from typing import Literal

import numpy as np

from sigdoa.batches import Batch
from sigdoa.errors import InputError
from sigdoa.evaluation.trials import Trials
from sigdoa.user_code import asked_for, definitions
from stages import params
from stages.experiment import COUNT, Experiment, Method, Scored, describe


class Custom(Scored):
    file: str
    function: str
    input: Literal["covariances", "snapshots"] = "covariances"
    counting: bool = False  # it is not told the number of sources, and returns its own count too

    def method(self, key: str) -> Method:
        with params.blaming(f"{key}.file"):
            function = definitions([self.file]).get(self.function)
        if not callable(function):
            raise InputError(f"{key}.function: {self.file} defines no {self.function}")

        def method(data: Batch, trials: Trials) -> dict[str, Batch]:
            array, sources = trials.array, trials.scene.sources
            spacing = array.spacing or getattr(trials.geometry, "spacing", None)
            positions = array.positions or (spacing or 0) * np.arange(array.size)
            told = {} if self.counting else {"sources": sources}
            asked = asked_for(function, positions=np.array(positions, float), **told)
            found = function(data, trials.snapshots, spacing, array.fov, **asked)
            if self.counting:
                return _counted(found, len(data), sources, key)
            angles = np.asarray(found, float)
            if angles.shape != (len(data), sources):
                raise InputError(
                    f"{key}: must return [trials, {sources}] angles, not {list(angles.shape)}"
                )
            return {"own": np.where(np.isfinite(angles), angles, np.nan)}

        return method


def _counted(found: object, trials: int, sources: int, key: str) -> dict[str, Batch]:
    """The first `sources` of the angles that a row's count includes."""
    pair = found if isinstance(found, tuple) and len(found) == 2 else ([], [])
    angles, count = (np.asarray(part, float) for part in pair)
    if angles.ndim != 2 or len(angles) != trials or count.shape != (trials,):
        raise InputError(f"{key}: must return a pair: angles [trials, any] and counts [trials]")
    if not ((count >= 0) & (count % 1 == 0)).all():
        raise InputError(f"{key}: its counts must be whole numbers from 0")
    angles = np.pad(angles, [(0, 0), (0, sources)], constant_values=np.nan)[:, :sources]
    kept = np.isfinite(angles) & (np.arange(sources) < count[:, np.newaxis])
    return {"own": np.where(kept, angles, np.nan), COUNT: count.astype(int)}


def read_custom(name: str) -> Custom:
    return params.parse(Custom, params.load()["custom"][name], f"custom.{name}")


def main(name: str, scenes: str, inputs: str, folder: str, estimates: str) -> None:
    experiment, entry = Experiment.load(scenes, inputs), read_custom(name)
    method = entry.method(f"custom.{name}")
    experiment.run(name, method, "own", Path(folder), Path(estimates), entry.input)
    describe(Path(folder), family="custom")


if __name__ == "__main__":
    params.run(main)
