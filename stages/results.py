"""Reading back what the scoring stages wrote."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from sigdoa.evaluation.results import Results, at_scene
from sigdoa.settings import Array
from stages import params
from stages.experiment import Evaluate

METHOD_SECTIONS = ("labels", "baselines", "custom")

Facts = dict[str, dict[str, Any]]


def method_folders(reports: Path) -> dict[str, Path]:
    """Only the methods that params.yaml names, since a removed one leaves its folder behind."""
    names = [name for section in METHOD_SECTIONS for name in params.load()[section]]
    return {name: reports / "methods" / name for name in names}


def read_results(
    array: Array, settings: Evaluate, folders: dict[str, Path], bounds: pd.DataFrame
) -> tuple[Results, Facts]:
    """A method that suits none of the scenes has facts, but no results."""
    facts = {
        name: json.loads((home / "method.json").read_bytes()) for name, home in folders.items()
    }
    scored = [name for name in folders if facts[name].get("scenes") != 0]

    def tables(file: str) -> dict[str, pd.DataFrame]:
        paths = {name: folders[name] / file for name in scored}
        return {name: pd.read_csv(path) for name, path in paths.items() if path.exists()}

    scores = [table.assign(method=name) for name, table in tables("scores.csv").items()]
    results = Results(
        array,
        {name: facts[name]["family"] for name in scored},
        pd.concat(scores, ignore_index=True),
        bounds,
        settings.spectrum.on(array),
        tables("spectrum.csv"),
        tables("shapes.csv"),
    )
    return results, facts


def headline_table(settings: Evaluate, results: Results) -> pd.DataFrame:
    """A row per method and readout, and a column per headline that any of them has."""
    columns = {
        name: at_scene(results.scores, headline.scene.on(results.array)).set_index(
            ["method", "readout", "chosen"]
        )[headline.metric]
        for name, headline in settings.headlines.items()
        if headline.metric in results.scores
    }
    return pd.concat(columns, axis=1, sort=False).reset_index()
