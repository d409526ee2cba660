"""Refuse a bad params.yaml before any other stage starts."""

import shutil
from pathlib import Path
from typing import Any

from pydantic import Field

from sigdoa.evaluation.results import PAPER_LABELS, limit_of
from sigdoa.evaluation.trials import MeasuredTrials
from sigdoa.io.labelled import Labelled
from sigdoa.learning.dataset import sample_bytes
from sigdoa.learning.designs import Design, combinations
from sigdoa.learning.measured import measured_splits
from sigdoa.learning.pretraining import Pretrain
from sigdoa.model.coarray import capacity
from sigdoa.model.conditions import Conditions, array_manifold
from sigdoa.plots.style import NAMES
from sigdoa.support.errors import InputError
from sigdoa.support.grid import count_steps
from sigdoa.support.settings import Array, Settings
from stages.checking.attempts import Attempts
from stages.checking.inputs import Inputs, digest
from stages.checking.room import BYTES_PER_ENTRY, require_memory, require_room
from stages.off_grid import read_off_grid
from stages.report import Report
from stages.shared import params
from stages.shared.results import METHOD_SECTIONS
from stages.shared.scoring import Scoring
from stages.shared.studies import Evaluate, is_trained_on
from stages.train import Train

_INDEX_BYTES = 24  # of memory per sample, while the dataset is written
_TRIAL_BYTES = 8000  # of memory per trial, mostly the bootstrap's weights


class Params(Settings):
    array: Array
    generate: Design
    labels: dict[params.Name, dict[str, Any]] = Field(min_length=1)
    train: Train
    evaluate: Evaluate
    baselines: dict[params.Name, Any]
    custom: dict[params.Name, Any]
    report: Report
    pretrain: Pretrain


def check_sizes(settings: Params, data: Path) -> None:
    array = settings.array
    row_bytes = sample_bytes(array.size, settings.generate.counts[-1])
    sizes = settings.generate.sizes(array)
    if not min(sizes.values()):
        raise InputError("generate.validation_share: leaves one of the two splits empty")
    keys, samples = "generate.grid_step, generate.draws", sum(sizes.values())
    reusable = sum(path.stat().st_size for path in [*data.glob("*.h5"), *data.glob("off_grid/*")])
    free = shutil.disk_usage(data).free + reusable
    require_room(keys, samples * row_bytes, free, "the disk")
    require_memory(keys, samples * _INDEX_BYTES)
    for name in settings.labels:
        if off_grid := read_off_grid(name):
            samples += sum(off_grid.sizes(array, settings.generate).values())
            key = f"labels.{name}.off_grid.budget"
            require_room(key, samples * row_bytes, free, "the disk")
    require_memory("evaluate.trials", settings.evaluate.trials * _TRIAL_BYTES)


def check_design(settings: Params) -> None:
    design, array = settings.generate, settings.array
    with params.blaming("array.fov" if array.positions is None else "array"):
        most = capacity(array_manifold(array))
    with params.blaming("generate.grid_step"):
        points = count_steps(array.fov, design.grid_step) + 1
    if design.on_grid:
        most = min(most, points)
    if design.counts[-1] > most:
        raise InputError(f"generate.sources: this array and grid hold at most {most}")
    gaps = {
        "generate": design,
        **{f"labels.{n}.off_grid": read_off_grid(n) for n in settings.labels},
    }
    for key, own in gaps.items():
        span = (getattr(own, "min_separation", None) or 0) * max(1, design.counts[-1] - 1)
        if span >= array.fov[1] - array.fov[0]:
            raise InputError(f"{key}.min_separation: does not fit in array.fov")
    if not combinations(design.scene):
        raise InputError("generate.scene: a list must not be empty")
    for fields in combinations(design.scene):
        conditions = params.parse(Conditions, fields, "generate.scene")
        with params.blaming("generate.scene.correlation"):
            conditions.require_sources(design.counts[-1])
        check_length(conditions, array)


def check_length(scene: Conditions, array: Array) -> None:
    if not scene.gaussian:
        require_memory(
            "snapshots", array.size * (scene.snapshots or array.snapshots) * BYTES_PER_ENTRY
        )


def check_names(settings: Params, evaluate: Evaluate) -> None:
    seen = set(map(limit_of, settings.labels))
    for section in METHOD_SECTIONS:
        for name in getattr(settings, section):
            if name.lower() in map(str.lower, seen):
                raise InputError(f"{section}.{name}: another method has this name")
            seen.add(name)
    for name in evaluate.readouts.keys() - {"default", *settings.labels}:
        raise InputError(f"evaluate.readouts.{name}: no such label")
    for section in ("headlines", "studies"):
        if not getattr(evaluate, section):
            raise InputError(f"evaluate.{section}: needs at least one entry")
    # A default method may have been removed without a thought for the lists that name it.
    lists = {"report.names": list(settings.report.names)}
    for title, study in evaluate.studies.items():
        lists[f"evaluate.studies.{title}.methods"] = [m for group in study.groups for m in group]
        for name in study.readouts.keys() - {*settings.labels, *PAPER_LABELS}:
            raise InputError(f"evaluate.studies.{title}.readouts.{name}: no such label")
    for key, names in lists.items():
        for name in set(names) - seen - NAMES.keys() - set(map(limit_of, NAMES)):
            raise InputError(f"{key}: there is no method {name!r}")


def check_rows(rows: Labelled) -> None:
    """Reading them refuses any that is malformed."""
    for _ in rows.observations():
        pass


def checked_scoring(settings: Params, evaluate: Evaluate, inputs: Inputs) -> Scoring:
    """Each scene that reads a user's file or runs a user's function is tried."""
    scenes = evaluate.scenes(settings.array)
    files = sorted({scene.file for scene in scenes if scene.file})
    scoring = Scoring(
        array=settings.array,
        trial_count=evaluate.trials,
        seed=evaluate.seed,
        miss_deg=evaluate.miss_deg,
        scenes=scenes,
        shared=[file for file in files if is_trained_on(file, settings.generate)],
    )
    with inputs.noting("_scenes", files, "evaluate") as entry, params.blaming("evaluate"):
        for trials in scoring.model_copy(update={"trial_count": 2}).all_trials():
            check_length(trials.scene, settings.array)
            if isinstance(trials, MeasuredTrials):
                check_rows(trials.rows)
            elif trials.scene.function or trials.scene.placement:
                next(trials.covariances())
    return scoring.model_copy(
        update={"files": {f: digest(Path(f)) for f in sorted(entry["files"])}}
    )


def main(stamp: str, scenes: str, folder: str, links: str) -> None:
    settings, inputs = params.parse(Params, params.load(), ""), Inputs()
    array, design = settings.array, settings.generate
    Path(stamp).parent.mkdir(exist_ok=True)
    check_design(settings)
    evaluate = settings.evaluate.completed(array, design)
    check_names(settings, evaluate)
    check_sizes(settings, Path(stamp).parent)
    scoring = checked_scoring(settings, evaluate, inputs)
    if design.file:
        with params.blaming("generate.file"):
            for rows in measured_splits(design, array, bool(scoring.shared)).values():
                check_rows(rows)
    attempts = Attempts(design, evaluate, scoring, inputs)
    for name, entry in settings.labels.items():
        attempts.label(name, entry)
    attempts.limits(list(settings.labels))
    for name in settings.baselines:
        attempts.baseline(name)
    for name in settings.custom:
        attempts.custom(name)
    inputs.write(Path(folder), Path(links))
    scoring.save(scenes)
    # The other stages depend on this file. It never changes, so it orders them and reruns none.
    Path(stamp).write_bytes(b"params.yaml is valid\n")


if __name__ == "__main__":
    params.run(main)
