"""Gather every method's scores into tables, figures, metrics and a page that shows them."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from sigdoa.evaluation.claims import judge_claims
from sigdoa.evaluation.results import PAPER_METHODS, Results, at_scene
from sigdoa.evaluation.scenes import Study
from sigdoa.learning.labels import Sigmoid
from sigdoa.plots.paper import label_figure, spectra_figure
from sigdoa.plots.studies import study_figure
from sigdoa.plots.style import line_styles, save
from sigdoa.settings import Array, Settings
from stages import params
from stages.experiment import Evaluate, Experiment, write_table
from stages.page import render_page

METHOD_SECTIONS = ("labels", "baselines", "custom")
PAPER_STUDIES = {"figure3": "paper_accuracy", "figure4": "paper_resolution"}


class Report(Settings):
    note: str | None  # printed on every figure and at the top of the page


def read_results(experiment: Experiment, folder: Path) -> tuple[Results, dict[str, dict[str, Any]]]:
    """Only the methods that params.yaml names, since a removed one leaves its folder behind."""
    names = [name for section in METHOD_SECTIONS for name in params.load()[section]]
    homes = {name: folder / "methods" / name for name in names}
    facts = {name: json.loads((home / "method.json").read_bytes()) for name, home in homes.items()}
    scores = [pd.read_csv(home / "scores.csv").assign(method=name) for name, home in homes.items()]
    spectra = {name: home / "spectrum.csv" for name, home in homes.items()}
    results = Results(
        experiment.array,
        {name: fact["family"] for name, fact in facts.items()},
        pd.concat(scores, ignore_index=True),
        pd.read_csv(folder / "bound.csv"),
        {name: pd.read_csv(path) for name, path in spectra.items() if path.exists()},
    )
    return results, facts


def headline_table(settings: Evaluate, results: Results) -> pd.DataFrame:
    """A row per method and readout, and a column per headline."""
    columns = {
        name: at_scene(results.scores, headline.scene.on(results.array)).set_index(
            ["method", "readout", "chosen"]
        )[headline.metric]
        for name, headline in settings.headlines.items()
    }
    return pd.concat(columns, axis=1, sort=False).reset_index()


def figure_rows(results: Results, study: Study) -> list[tuple[str, list[str]]]:
    groups = [results.named(family, "auto", "custom") for family in ("label", "classical")]
    rows: list[tuple[str, list[str]]] = [(m, group) for m in study.plot for group in groups]
    return [row for row in [*rows, ("counted", results.named("counting"))] if row[1]]


def paper_figures(
    experiment: Experiment, settings: Evaluate, results: Results, tables: dict[str, pd.DataFrame]
) -> dict[str, Figure]:
    styles, figures = line_styles(list(results.families)), {}
    if entry := params.load()["labels"].get("sigmoid"):
        label = Sigmoid(kind="sigmoid", w=entry["w"], grid_step=entry["grid_step"])
        figures["figure1"] = label_figure(label, styles["sigmoid"])
    trials = experiment.trials(experiment.spectrum)
    figures["figure2"] = spectra_figure(results.spectra, tuple(trials.angles[0].tolist()), styles)
    methods = [name for name in PAPER_METHODS if name in styles] + results.named("custom")
    for name, key in PAPER_STUDIES.items():
        if study := settings.studies.get(key):
            figures[name] = study_figure(tables[key], study, [(study.plot[0], methods)], styles)
    return figures


def main(reports: str) -> None:
    folder, settings = Path(reports), params.section(Evaluate, "evaluate")
    experiment = Experiment.of(params.section(Array, "array"), settings)
    note, studies = params.section(Report, "report").note, settings.studies
    results, facts = read_results(experiment, folder)

    tables = {name: results.study(study) for name, study in studies.items()}
    for name, table in tables.items():
        write_table(table, folder / "studies" / f"{name}.csv")
    claims = judge_claims(results, settings.spectrum)
    write_table(claims, folder / "claims.csv")
    headlines = headline_table(settings, results)
    write_table(headlines, folder / "readouts.csv")
    chosen = headlines[headlines["chosen"]].drop(columns=["readout", "chosen"]).set_index("method")
    metrics = json.dumps(chosen.round(4).to_dict("index"), indent=2, allow_nan=False)
    (folder / "metrics.json").write_text(metrics + "\n", newline="\n")

    printed = paper_figures(experiment, settings, results, tables)
    figures = printed | {
        name: study_figure(
            tables[name], study, figure_rows(results, study), line_styles(list(results.families))
        )
        for name, study in studies.items()
    }
    for name, figure in figures.items():
        if note:
            figure.suptitle(note, color="firebrick", parse_math=False)
        save(figure, folder / "figures" / f"{name}.png")
        if name in printed:
            save(figure, folder / "print" / f"{name}.pdf")
    page = render_page(experiment, results, facts, tables, headlines, claims, list(printed), note)
    (folder / "README.md").write_text(page, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    params.run(main)
