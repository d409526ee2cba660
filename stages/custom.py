"""Score a user's own function."""

from pathlib import Path
from typing import Literal

from sigdoa.estimators.user_methods import UserMethod, first_angles
from sigdoa.evaluation.trials import Trials
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError
from sigdoa.support.user_code import definitions
from stages.shared import params
from stages.shared.scoring import COUNT, Method, Scored, Scoring, describe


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

        own = UserMethod(function, key)

        def method(data: Batch, trials: Trials) -> dict[str, Batch]:
            sources = trials.scene.sources
            told = None if self.counting else sources
            angles, count = own.angles(data, trials.manifold, trials.snapshots, told)
            if not self.counting:
                return {"own": angles}
            if count is None:
                raise InputError(
                    f"{key}: must return a pair: angles [trials, any] and counts [trials]"
                )
            return {"own": first_angles(angles, sources), COUNT: count}

        return method


def read_custom(name: str) -> Custom:
    return params.parse(Custom, params.load()["custom"][name], f"custom.{name}")


def main(name: str, scenes: str, inputs: str, folder: str, estimates: str) -> None:
    scoring, entry = Scoring.load(scenes, inputs), read_custom(name)
    method = entry.method(f"custom.{name}")
    scoring.run(name, method, "own", Path(folder), Path(estimates), entry.input)
    describe(Path(folder), family="custom")


if __name__ == "__main__":
    params.run(main)
