"""The loop that scores any method on the scenes."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from rich.console import Console
from rich.progress import track

from sigdoa.evaluation.scenes import Scene
from sigdoa.evaluation.scores import SIDE_LOBE, score, wilson
from sigdoa.evaluation.trials import Trials, measured_trials
from sigdoa.io.labelled import open_labelled
from sigdoa.support.batches import Batch
from sigdoa.support.files import replacing
from sigdoa.support.settings import Array, Settings

ESTIMATES_FORMAT_VERSION = 1

# From a chunk of the trials' covariances or snapshots to angles [B, K] by readout. If they are
# present, the key COUNT holds how many sources the method saw, and SIDE_LOBES its highest one.
Method = Callable[[Batch, Trials], dict[str, Batch]]
Recorder = Callable[[Trials, list[dict[str, Batch]]], None]  # takes a `Method`'s chunks
COUNT, SIDE_LOBES = "count", "side_lobes"


class Scored(Settings):
    """What the entries under `baselines` and `custom` share."""

    studies: list[str] | None = None  # the only ones to run, for a slow method
    reads: list[str] = []  # noqa: RUF012


def write_table(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as scratch:
        table.to_csv(scratch, index=False, float_format="%.5g", lineterminator="\n")


def scene_columns(scene: Scene) -> dict[str, str]:
    """As text, so that they keep every digit and identify the scene when read back."""
    return {key: "" if value is None else str(value) for key, value in scene.model_dump().items()}


class Scoring(Settings):
    """All that decides a method's scores, and nothing else.

    `check` writes it to a file, on which the scoring stages depend in place of params.yaml. So a
    change to how studies are grouped or drawn reruns none of them.
    """

    array: Array
    trial_count: PositiveInt
    seed: NonNegativeInt
    miss_deg: PositiveFloat
    scenes: list[Scene]  # the first is that of the spectra
    files: dict[str, str] = Field(default={})  # the hashes of those that the scenes read
    shared: list[str] = Field(default=[])  # the test sets that are trained on too

    @classmethod
    def load(cls, path: str, inputs: str | None = None) -> Self:
        """With only the scenes that a method's file of `inputs` lists, if it lists any."""
        whole = cls.model_validate_json(Path(path).read_bytes())
        numbers = json.loads(Path(inputs).read_bytes()).get("scenes") if inputs else None
        scenes = [whole.scenes[number] for number in numbers] if numbers else whole.scenes
        return whole.model_copy(update={"scenes": scenes})

    def save(self, path: str) -> None:
        Path(path).write_bytes(self.model_dump_json(indent=1, exclude_defaults=True).encode())

    def all_trials(self) -> list[Trials]:
        return [self._trials(scene) for scene in self.scenes]

    def _trials(self, scene: Scene) -> Trials:
        if not scene.file:
            return Trials(self.array, scene, self.trial_count, self.seed)
        rows = open_labelled(Path(scene.file), self.array, "test", scene.file in self.shared)
        return measured_trials(self.array, scene, rows, self.seed)

    def only(self, suits: Callable[[Scene], bool]) -> Self:
        return self.model_copy(update={"scenes": list(filter(suits, self.scenes))})

    def tracked_trials(self, name: str) -> Iterable[Trials]:
        console = Console(stderr=True)
        return track(self.all_trials(), name, console=console, disable=not console.is_terminal)

    def run(
        self,
        name: str,
        method: Method,
        chosen: str,
        folder: Path,
        estimates: Path,
        kind: str = "covariances",
    ) -> None:
        with self.recording(chosen, folder, estimates) as record:
            for trials in self.tracked_trials(name):
                record(trials, [method(chunk, trials) for chunk in trials.data(kind)])

    @contextmanager
    def recording(self, chosen: str, folder: Path, estimates: Path) -> Iterator[Recorder]:
        """Writes folder/scores.csv, and every trial's truth and estimates."""
        rows: list[dict[str, Any]] = []

        def record(trials: Trials, chunks: list[dict[str, Batch]]) -> None:
            found = {key: np.concatenate([chunk[key] for chunk in chunks]) for key in chunks[0]}
            group = file.create_group(f"scene_{len(file):03}")
            group.attrs["scene"] = trials.scene.model_dump_json()
            for key, values in {"truth": trials.angles, **found}.items():
                if key != SIDE_LOBES:
                    group.create_dataset(key, data=values, track_times=False)
            rows.extend(self._score(trials, found, chosen))

        with replacing(estimates) as scratch, h5py.File(scratch, "w") as file:
            file.attrs["format_version"] = ESTIMATES_FORMAT_VERSION
            yield record
        write_table(pd.DataFrame(rows), folder / "scores.csv")

    def _score(self, trials: Trials, found: dict[str, Batch], chosen: str) -> list[dict[str, Any]]:
        sources, middle = trials.scene.sources, sum(self.array.fov) / 2
        shares = wilson("counted", found.pop(COUNT) == sources) if COUNT in found else {}
        if SIDE_LOBES in found:
            shares |= wilson("lobe_free", found.pop(SIDE_LOBES) < SIDE_LOBE)
        return [
            {
                "readout": readout,
                "chosen": readout == chosen,
                **scene_columns(trials.scene),
                **score(angles, trials.angles, self.miss_deg, middle),
                **shares,
            }
            for readout, angles in found.items()
        ]


def describe(folder: Path, **facts: Any) -> None:
    """What the report needs to know about a method beside its scores."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "method.json").write_text(json.dumps(facts, indent=2) + "\n", newline="\n")
