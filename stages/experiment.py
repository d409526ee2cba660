"""The `evaluate` section, and the loop that scores any method on its scenes."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from rich.console import Console
from rich.progress import track

from sigdoa.batches import Batch
from sigdoa.evaluation.scenes import Metric, Scene, Study
from sigdoa.evaluation.scores import score, wilson
from sigdoa.evaluation.trials import Trials
from sigdoa.files import replacing
from sigdoa.settings import Array, Settings
from stages import params

ESTIMATES_FORMAT_VERSION = 1

# From covariances [B, M, M] and their snapshots to angles [B, 2] by readout. The key COUNT,
# if present, holds how many sources the method saw.
Method = Callable[[Batch, int], dict[str, Batch]]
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


class Experiment(Settings):
    """All that decides a method's scores, and nothing else.

    `check` writes it to a file, on which the scoring stages depend in place of params.yaml. So a
    change to how studies are grouped or drawn reruns none of them.
    """

    array: Array
    trial_count: PositiveInt
    seed: NonNegativeInt
    miss_deg: PositiveFloat
    spectrum: Scene
    scenes: list[Scene]

    @classmethod
    def of(cls, array: Array, settings: Evaluate) -> Self:
        """Every scene once, however many studies and headlines share it."""
        named = [("spectrum", settings.spectrum)]
        named += [(f"headlines.{name}", item.scene) for name, item in settings.headlines.items()]
        for name, study in settings.studies.items():
            key = f"studies.{name}"
            named += [(key, params.parse(Scene, p, f"evaluate.{key}")) for p in study.points()]
        scenes = []
        for key, scene in named:
            with params.blaming(f"evaluate.{key}"):
                scenes.append(scene.on(array))
        return cls(
            array=array,
            trial_count=settings.trials,
            seed=settings.seed,
            miss_deg=settings.miss_deg,
            spectrum=scenes[0],
            scenes=list(dict.fromkeys(scenes)),
        )

    @classmethod
    def load(cls, path: str) -> Self:
        return cls.model_validate_json(Path(path).read_bytes())

    def save(self, path: str) -> None:
        Path(path).write_bytes(self.model_dump_json(indent=1, exclude_defaults=True).encode())

    def trials(self, scene: Scene) -> Trials:
        return Trials(self.array, scene.on(self.array), self.trial_count, self.seed)

    def all_trials(self) -> list[Trials]:
        return [self.trials(scene) for scene in self.scenes]

    def spectrum_covariance(self) -> Batch:
        return next(self.trials(self.spectrum).covariances())[:1]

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
                for key, values in {"truth": trials.angles, **found}.items():
                    group.create_dataset(key, data=values, track_times=False)
                rows += self._score(trials, found, chosen)
        write_table(pd.DataFrame(rows), folder / "scores.csv")

    def _score(self, trials: Trials, found: dict[str, Batch], chosen: str) -> list[dict[str, Any]]:
        counted = wilson("counted", found.pop(COUNT) == 2) if COUNT in found else {}
        truth, middle = trials.angles, sum(self.array.fov) / 2
        return [
            {
                "readout": readout,
                "chosen": readout == chosen,
                **scene_columns(trials.scene),
                **score(angles, truth, self.miss_deg, middle),
                **counted,
            }
            for readout, angles in found.items()
        ]


def describe(folder: Path, **facts: Any) -> None:
    """What the report needs to know about a method beside its scores."""
    (folder / "method.json").write_text(json.dumps(facts, indent=2) + "\n", newline="\n")


def write_spectrum(folder: Path, angles: Batch, heights: Batch) -> None:
    table = pd.DataFrame({"angle": angles, "height": heights})
    write_table(table, folder / "spectrum.csv")
