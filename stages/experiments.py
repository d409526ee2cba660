"""Run the experiments of experiments.yaml, and gather them into reports/experiments/.

Not a DVC stage. Each is a DVC experiment on the cluster, and one that has run is not run again.
"""

import argparse
import io
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import Field

from sigdoa.evaluation.claims import repeat_verdicts
from sigdoa.support.errors import InputError
from sigdoa.support.settings import Settings
from stages.cluster.clusters import add_options
from stages.cluster.dispatch import run_jobs
from stages.cluster.home import Home
from stages.cluster.worker import git
from stages.shared import params
from stages.shared.copies import overridden
from stages.shared.results import (
    LOSSES,
    headline_table,
    learning_curves,
    method_folders,
    read_results,
    setting_of,
)
from stages.shared.scoring import write_table
from stages.shared.studies import read_evaluate

_REPORTS = Path("reports")
_GATHERED = ("params.yaml", "reports/methods", "reports/loss")


class Run(Settings):
    stages: list[str]  # to reproduce; one for each method to gather
    set: dict[str, Any] = Field(default={})  # dotted keys of params.yaml
    repeats: bool = False  # whether it repeats the default run with another training


class Experiments(Settings):
    shared: Any = None  # a place for YAML's anchors
    runs: dict[params.Name, Run]


def gather(name: str, run: Run, folder: Path) -> None:
    """A repeat is judged with the models that it trained, and the default run's baselines."""
    settings = params.load(folder / "params.yaml")
    array, _, evaluate = read_evaluate(settings)
    methods = [stage.partition("@")[2] for stage in run.stages]
    own = {method: folder / _REPORTS / "methods" / method for method in methods}
    results, facts = read_results(array, evaluate, own, pd.DataFrame())
    table = headline_table(evaluate, results).drop(columns="chosen")
    columns = ["precision", "samples", *LOSSES]
    losses = pd.DataFrame(facts).T.reindex(columns=columns).infer_objects()
    _replace_rows(_REPORTS / "experiments" / "metrics.csv", name, table.join(losses, on="method"))
    if not run.repeats:
        return
    if (setting := setting_of(settings)) != setting_of(params.load()):
        raise InputError(f"{name} is no repeat, since it changes the array, dataset or labels")
    untrained = {
        key: path for key, path in method_folders(_REPORTS).items() if key not in settings["labels"]
    }
    results, facts = read_results(array, evaluate, untrained | own, pd.DataFrame())
    verdicts = repeat_verdicts(results).assign(setting=setting)
    _replace_rows(_REPORTS / "experiments" / "verdicts.csv", name, verdicts)
    if settings["train"]["recipe"] == "paper":
        curves = learning_curves(folder / _REPORTS, facts).assign(setting=setting)
        _replace_rows(_REPORTS / "experiments" / "learning.csv", name, curves)


def _replace_rows(path: Path, name: str, rows: pd.DataFrame) -> None:
    parts = [pd.read_csv(path).query("run != @name")] if path.exists() else []
    table = pd.concat([*parts, rows.assign(run=name)]).sort_values("run", kind="stable")
    write_table(table[["run", *table.columns.drop("run")]], path)


def main(*arguments: str) -> None:
    parser = argparse.ArgumentParser("python -m stages.experiments", description=__doc__)
    parser.add_argument("names", nargs="*", help="of runs; by default all")
    add_options(parser)
    given, home = parser.parse_args(arguments), Home()
    runs = params.parse(Experiments, params.load(Path("experiments.yaml")), "experiments.yaml").runs
    for name in set(given.names) - runs.keys():
        raise InputError(f"experiments.yaml has no {name}; it has {', '.join(runs)}")
    jobs = {}
    for name in given.names or runs:
        text = overridden(Path("params.yaml"), runs[name].set)
        jobs[name] = home.job(name, name, text, runs[name].stages)
    missing = [job for job in jobs.values() if not home.commit_of(job, any_baseline=True)]
    failed = run_jobs(home, missing, given, len(jobs))
    for name, job in jobs.items():
        if commit := home.commit_of(job, any_baseline=True):
            archive = git(Path(), "archive", commit, *_GATHERED)
            with tempfile.TemporaryDirectory() as folder:
                with tarfile.open(fileobj=io.BytesIO(archive)) as files:
                    files.extractall(folder, filter="data")
                gather(name, runs[name], Path(folder))
    if failed:
        raise InputError(f"failed: {', '.join(job.title for job in failed)}")


if __name__ == "__main__":
    params.run(main)
