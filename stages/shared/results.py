"""Reading back what the scoring stages wrote."""

import hashlib
import json
from pathlib import Path
from typing import Any

import pandas as pd

from sigdoa.evaluation.results import PAPER_LABELS, Results, at_scene, limit_of
from sigdoa.learning.designs import Design
from sigdoa.learning.training.recipes import RECIPES
from sigdoa.support.settings import Array
from stages.shared import params
from stages.shared.studies import Evaluate

METHOD_SECTIONS = ("labels", "baselines", "custom")
LOSSES = ("validation_loss", "high_snr_loss")  # the facts that are metrics too

Facts = dict[str, dict[str, Any]]


def method_folders(reports: Path) -> dict[str, Path]:
    """Only the methods that params.yaml names, since a removed one leaves its folder behind."""
    labels, *others = (list(params.load()[section]) for section in METHOD_SECTIONS)
    folders = {name: reports / "methods" / name for name in labels}
    folders |= {limit_of(name): reports / "limits" / limit_of(name) for name in labels}
    return folders | {name: reports / "methods" / name for names in others for name in names}


def setting_of(settings: dict[str, Any]) -> str:
    """A name for the task in a params.yaml. Runs that share it differ in training or scoring."""
    array = params.parse(Array, settings["array"], "array")
    design = params.parse(Design, settings["generate"], "generate")
    labels = [settings["labels"].get(name) for name in PAPER_LABELS]
    task = [
        array.model_dump(exclude_defaults=True),
        design.model_dump(exclude_defaults=True),
        labels,
    ]
    return "s" + hashlib.sha256(json.dumps(task, sort_keys=True).encode()).hexdigest()[:8]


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
        {name: facts[name]["sources"] for name in scored if "sources" in facts[name]},
    )
    return results, facts


def learning_curves(reports: Path, facts: Facts) -> pd.DataFrame:
    """Each label's `distance` from its limit, as a share of a blind guess's, against `samples`."""
    curves = [pd.DataFrame(columns=["method", "samples", "distance"])]
    for name, own in facts.items():
        if own["family"] == "label" and "blind_loss" in (limit := facts.get(limit_of(name), {})):
            whole = RECIPES[own["recipe"]].validation_samples is None
            least = limit["validation_loss" if whole else "curve_loss"]
            curve = pd.read_csv(reports / "loss" / f"{name}.csv")
            distance = (curve["validation"] - least) / (limit["blind_loss"] - least)
            curves.append(curve[["samples"]].assign(method=name, distance=distance))
    return pd.concat(curves[1:] or curves, ignore_index=True)[curves[0].columns]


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
