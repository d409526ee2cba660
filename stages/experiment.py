"""The `evaluate` section, and the loop that scores any method on its scenes."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from rich.console import Console
from rich.progress import track
from torch import Tensor

from sigdoa.files import replacing
from sigdoa.model.array import Array
from sigdoa.scoring.scenes import Metric, Scene, Study
from sigdoa.scoring.scores import score, wilson
from sigdoa.scoring.trials import Trials
from sigdoa.settings import Settings
from stages import params

ESTIMATES_FORMAT_VERSION = 1

# From covariances [B, M, M] and their snapshots to angles [B, 2] by readout. The key COUNT,
# if present, holds how many sources the method saw.
Method = Callable[[Tensor, int], dict[str, NDArray[Any]]]
COUNT = "count"


class Headline(Settings):
    metric: Metric
    scene: Scene


class Evaluate(Settings):
    trials: PositiveInt
    seed: NonNegativeInt
    miss_deg: PositiveFloat
    readouts: dict[params.Name, str]
    spectrum: Scene
    headlines: dict[params.Name, Headline]
    studies: dict[params.Name, Study]


def write_table(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as scratch:
        table.to_csv(scratch, index=False, float_format="%.5g", lineterminator="\n")


def scene_columns(scene: Scene) -> dict[str, str]:
    """As text, so that they keep every digit and identify the scene when read back."""
    return {key: "" if value is None else repr(value) for key, value in scene.model_dump().items()}


@dataclass(frozen=True)
class Experiment:
    array: Array
    settings: Evaluate

    @classmethod
    def read(cls) -> Self:
        return cls(params.section(Array, "array"), params.section(Evaluate, "evaluate"))

    def trials(self, scene: Scene) -> Trials:
        return Trials(self.array, scene.on(self.array), self.settings.trials, self.settings.seed)

    def all_trials(self) -> list[Trials]:
        """Every scene once, however many studies and headlines share it."""
        scenes = [("spectrum", self.settings.spectrum)]
        scenes += [(f"headlines.{k}", item.scene) for k, item in self.settings.headlines.items()]
        for name, study in self.settings.studies.items():
            key = f"studies.{name}"
            scenes += [(key, params.parse(Scene, p, f"evaluate.{key}")) for p in study.points()]
        distinct = {}
        for key, scene in scenes:
            with params.blaming(f"evaluate.{key}"):
                distinct[scene.on(self.array)] = self.trials(scene)
        return list(distinct.values())

    def spectrum_covariance(self) -> Tensor:
        return next(self.trials(self.settings.spectrum).covariances())[:1]

    def run(self, name: str, method: Method, chosen: str, folder: Path, estimates: Path) -> None:
        """Write folder/scores.csv, and every trial's truth and estimates."""
        console = Console(stderr=True)
        scenes = track(self.all_trials(), name, console=console, disable=not console.is_terminal)
        rows = []
        with replacing(estimates) as scratch, h5py.File(scratch, "w") as file:
            file.attrs["format_version"] = ESTIMATES_FORMAT_VERSION
            for number, trials in enumerate(scenes):
                chunks = [method(chunk, trials.snapshots) for chunk in trials.covariances()]
                found = {key: np.concatenate([c[key] for c in chunks]) for key in chunks[0]}
                group = file.create_group(f"scene_{number:03}")
                group.attrs["scene"] = trials.scene.model_dump_json()
                for key, values in {"truth": trials.angles.numpy(), **found}.items():
                    group.create_dataset(key, data=values, track_times=False)
                rows += self._score(trials, found, chosen)
        write_table(pd.DataFrame(rows), folder / "scores.csv")

    def _score(
        self, trials: Trials, found: dict[str, NDArray[Any]], chosen: str
    ) -> list[dict[str, Any]]:
        counted = wilson("counted", found.pop(COUNT) == 2) if COUNT in found else {}
        truth, middle = trials.angles.numpy(), sum(self.array.fov) / 2
        return [
            {
                "readout": readout,
                "chosen": readout == chosen,
                **scene_columns(trials.scene),
                **score(angles, truth, self.settings.miss_deg, middle),
                **counted,
            }
            for readout, angles in found.items()
        ]


def describe(folder: Path, **facts: Any) -> None:
    """What the report needs to know about a method beside its scores."""
    (folder / "method.json").write_text(json.dumps(facts, indent=2) + "\n", newline="\n")


def write_spectrum(folder: Path, angles: Tensor, heights: Tensor) -> None:
    table = pd.DataFrame({"angle": angles.cpu().numpy(), "height": heights.cpu().numpy()})
    write_table(table, folder / "spectrum.csv")
