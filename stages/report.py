"""Gather every method's scores into tables, figures, metrics and a page that shows them."""

import json
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from pydantic import Field

from sigdoa.evaluation.claims import judge_claims
from sigdoa.evaluation.results import PAPER_METHODS, Results
from sigdoa.evaluation.scenes import Study
from sigdoa.learning.designs import Design
from sigdoa.learning.labels import Sigmoid
from sigdoa.plots.paper import label_figure, spectra_figure
from sigdoa.plots.studies import Row, Styles, study_figure
from sigdoa.plots.style import journal, line_styles, plain, save
from sigdoa.settings import Array, Settings
from stages import params
from stages.experiment import Evaluate, Experiment, write_table
from stages.page import render_page
from stages.results import headline_table, method_folders, read_results

PAPER_STUDIES = {"figure3": "paper_accuracy", "figure4": "paper_resolution"}


class Report(Settings):
    note: str | None  # printed on every figure and at the top of the page
    names: dict[str, str] = Field(default={})  # of methods, in legends


def drawable(table: pd.DataFrame, rows: list[Row]) -> list[Row]:
    """Each row with the methods that have its metric. If that leaves none, their RMSEs."""
    kept = []
    for metric, methods in rows:
        scored = set(table.dropna(subset=metric)["method"]) if metric in table else set()
        if present := [method for method in methods if method in scored]:
            kept.append((metric, present))
    return kept or [("rmse", [name for name in rows[0][1] if name in set(table["method"])])]


def figure_rows(results: Results, study: Study, settings: Evaluate) -> list[Row]:
    """A user's own method is in every panel, until some study's `methods` names it."""
    chosen = {name for s in settings.studies.values() for group in s.groups for name in group}
    if study.groups:
        own = [name for name in results.named("custom") if name not in chosen]
        return [(metric, group + own) for metric in study.plot for group in study.groups]
    groups = [results.named(kind, "auto", "custom", "control") for kind in ("label", "classical")]
    rows: list[Row] = [(m, group) for m in study.plot if m != "counted" for group in groups]
    return [*rows, ("counted", list(results.families))]


def paper_figures(
    experiment: Experiment,
    settings: Evaluate,
    results: Results,
    tables: dict[str, pd.DataFrame],
    styles: Styles,
) -> dict[str, Figure]:
    figures, entry = {}, params.load()["labels"].get("sigmoid", {})
    if entry.get("kind") == "sigmoid":
        label = Sigmoid(kind="sigmoid", w=entry["w"], grid_step=entry["grid_step"])
        figures["figure1"] = label_figure(label, styles["sigmoid"])
    truth = tuple(experiment.all_trials()[0].angles[0].tolist())
    figures["figure2"] = spectra_figure(results.spectra, truth, styles)
    methods = [name for name in PAPER_METHODS if name in styles] + results.named("custom")
    for name, key in PAPER_STUDIES.items():
        if study := settings.studies.get(key):
            rows = drawable(tables[key], [(study.plot[0], methods)])
            figures[name] = study_figure(tables[key], study, rows, styles)
    return figures


def write_metrics(headlines: pd.DataFrame, path: Path) -> None:
    chosen = headlines[headlines["chosen"]].drop(columns=["readout", "chosen"]).set_index("method")
    metrics = {method: row.dropna().to_dict() for method, row in chosen.round(4).iterrows()}
    path.write_text(json.dumps(metrics, indent=2, allow_nan=False) + "\n", newline="\n")


def main(reports: str, repeats: str) -> None:
    folder, array = Path(reports), params.section(Array, "array")
    counts = params.section(Design, "generate").counts
    settings = params.section(Evaluate, "evaluate").for_counts(counts)
    experiment, report = Experiment.of(array, settings), params.section(Report, "report")
    bounds = pd.read_csv(folder / "bound.csv")
    results, facts = read_results(array, settings, method_folders(folder), bounds)

    tables = {name: results.study(study) for name, study in settings.studies.items()}
    for name, table in tables.items():
        write_table(table, folder / "studies" / f"{name}.csv")
    claims = judge_claims(results, pd.read_csv(repeats))
    write_table(claims, folder / "claims.csv")
    headlines = headline_table(settings, results)
    write_table(headlines, folder / "readouts.csv")
    write_metrics(headlines, folder / "metrics.json")

    styles = line_styles(list(results.families), report.names)
    with journal():
        figures = paper_figures(experiment, settings, results, tables, styles)
        papers = list(figures)
        for name, study in settings.studies.items():
            rows = drawable(tables[name], figure_rows(results, study, settings))
            figures[name] = study_figure(tables[name], study, rows, styles)
        for name, figure in figures.items():
            if report.note:
                figure.supxlabel(plain(report.note), color="firebrick", wrap=True)
            save(figure, folder / "figures" / f"{name}.png")
            figure.set_layout_engine("none")  # laying it out again would take as long as drawing
            save(figure, folder / "print" / f"{name}.pdf")
    page = render_page(experiment, results, facts, tables, headlines, claims, papers, report.note)
    (folder / "README.md").write_text(page, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    params.run(main)
