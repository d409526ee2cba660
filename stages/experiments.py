"""Run the experiments of experiments.yaml, and gather them into reports/experiments/.

Not a DVC stage. Each experiment is `dvc repro` in its own copy of the project, under
.experiments/, so one that was stopped resumes. Usage: python -m stages.experiments [NAME ...]
"""

import os
import subprocess
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import Field

from sigdoa.errors import InputError
from sigdoa.evaluation.claims import SIDE_LOBE, judge_claims
from sigdoa.learning.designs import Design
from sigdoa.settings import Array, Settings
from stages import params
from stages.copies import copy_project
from stages.experiment import Evaluate, write_table
from stages.results import headline_table, method_folders, read_results

_REPORTS = Path("reports")


class Run(Settings):
    stages: list[str]  # for `dvc repro`
    set: dict[str, Any] = Field(default={})  # dotted keys of params.yaml
    repeats: bool = False  # whether it repeats the default run with another training


class Experiments(Settings):
    shared: Any = None  # a place for YAML's anchors
    runs: dict[params.Name, Run]


def reproduce(run: Run, folder: Path) -> None:
    copy_project(Path(), folder, run.set)
    environment = {**os.environ, "DVC_NO_ANALYTICS": "1"}
    setup = [] if (folder / ".dvc").exists() else [["init", "--no-scm", "--quiet"]]
    for command in [*setup, ["repro", *run.stages]]:
        if subprocess.run(["dvc", *command], cwd=folder, env=environment).returncode:
            raise InputError(f"the experiment in {folder} failed")


def gather(name: str, run: Run, folder: Path) -> None:
    """A repeat is judged on the claims that need its methods, with the default run's others."""
    settings = params.load(folder / "params.yaml")
    array = params.parse(Array, settings["array"], "array")
    counts = params.parse(Design, settings["generate"], "generate").counts
    evaluate = params.parse(Evaluate, settings["evaluate"], "evaluate").for_counts(counts)
    methods = [stage.partition("@")[2] for stage in run.stages]
    own = {method: folder / _REPORTS / "methods" / method for method in methods}
    results, _ = read_results(array, evaluate, own, pd.DataFrame())
    table = headline_table(evaluate, results).drop(columns="chosen")
    for method, shapes in results.shapes.items():
        rows = table["method"] == method
        table.loc[rows, "peak_between"] = (shapes["between"] >= SIDE_LOBE).mean()
        if (curve := folder / _REPORTS / "loss" / f"{method}.csv").exists():
            table.loc[rows, "validation_loss"] = pd.read_csv(curve)["validation"].min()
    _replace_rows(_REPORTS / "experiments" / "metrics.csv", name, table)
    if run.repeats:
        others = {key: path for key, path in method_folders(_REPORTS).items() if key not in own}
        without, judged = (
            judge_claims(read_results(array, evaluate, folders, pd.DataFrame())[0])
            for folders in (others, others | own)
        )
        verdicts = judged.loc[
            without["verdict"] == "not measured", ["claim", "measured", "verdict"]
        ]
        _replace_rows(_REPORTS / "experiments" / "verdicts.csv", name, verdicts)


def _replace_rows(path: Path, name: str, rows: pd.DataFrame) -> None:
    parts = [pd.read_csv(path).query("run != @name")] if path.exists() else []
    table = pd.concat([*parts, rows.assign(run=name)]).sort_values("run", kind="stable")
    write_table(table[["run", *table.columns.drop("run")]], path)


def main(*names: str) -> None:
    runs = params.parse(Experiments, params.load(Path("experiments.yaml")), "experiments.yaml").runs
    for name in set(names) - runs.keys():
        raise InputError(f"experiments.yaml has no {name}; it has {', '.join(runs)}")
    for name in names or runs:
        reproduce(runs[name], Path(".experiments", name))
        gather(name, runs[name], Path(".experiments", name))


if __name__ == "__main__":
    params.run(main)
