"""Gather every method's scores into tables, figures, metrics and a page that shows them."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import Field

from sigdoa.evaluation.claims import judge_claims
from sigdoa.evaluation.summary import summary
from sigdoa.learning.designs import Design
from sigdoa.learning.training.recipes import RECIPES
from sigdoa.plots.learning import learning_figure
from sigdoa.plots.studies import method_styles
from sigdoa.plots.style import footnote, journal, plain, save
from sigdoa.support.settings import Array, Settings
from stages.reporting.figures import paper_figures, study_figures
from stages.reporting.page import render_page
from stages.shared import params
from stages.shared.results import (
    LOSSES,
    Facts,
    headline_table,
    learning_curves,
    method_folders,
    read_results,
    setting_of,
)
from stages.shared.scoring import Scoring, write_table
from stages.shared.studies import read_evaluate


class Report(Settings):
    note: str | None  # printed on every figure and at the top of the page
    names: dict[str, str] = Field(default={})  # of methods, in legends


def is_the_papers(array: Array, design: Design) -> bool:
    line = Array(sensors=16, spacing=0.5, fov=(-60, 60), snapshots=1000)
    scenes = (design.counts, design.scene, design.grid_step, sorted(design.snr_db))
    return array == line and design.on_grid and scenes == ((2,), {}, 1, [-15, -10, -5, 0, 5])


def write_metrics(headlines: pd.DataFrame, facts: Facts, path: Path) -> None:
    chosen = headlines[headlines["chosen"]].drop(columns=["readout", "chosen"]).set_index("method")
    metrics: dict[str, Any] = {
        method: row.dropna().to_dict() | {k: v for k, v in facts[method].items() if k in LOSSES}
        for method, row in chosen.round(4).iterrows()
    }
    path.write_text(json.dumps(metrics, indent=2, allow_nan=False) + "\n", newline="\n")


def of_this_setting(path: str) -> pd.DataFrame:
    """The rows of the experiments that had this run's array, dataset and labels."""
    table = pd.read_csv(path)
    return table[table["setting"] == setting_of(params.load())]


def main(scenes: str, reports: str, repeats: str, other_curves: str) -> None:
    folder, (array, design, settings) = Path(reports), read_evaluate(params.load())
    scoring, report = Scoring.load(scenes), params.section(Report, "report")
    bounds = pd.read_csv(folder / "bound.csv")
    results, facts = read_results(array, settings, method_folders(folder), bounds)

    tables = {name: results.study(study) for name, study in settings.studies.items()}
    for name, table in tables.items():
        write_table(table, folder / "studies" / f"{name}.csv")
    # Another array or dataset can neither confirm nor refute the paper.
    evidence = results if is_the_papers(array, design) else results.emptied()
    claims = judge_claims(evidence, of_this_setting(repeats))
    write_table(claims, folder / "claims.csv")
    headlines = headline_table(settings, results)
    write_table(headlines, folder / "readouts.csv")
    write_metrics(headlines, facts, folder / "metrics.json")
    curves = learning_curves(folder, facts)
    write_table(curves, folder / "learning.csv")

    styles = method_styles(results, report.names)
    with journal():
        papers = paper_figures(scoring, settings, results, tables, styles)
        if not curves.empty:
            full_length = RECIPES["paper"].epochs, design.sizes(array)["training"]
            figure = learning_figure(curves, of_this_setting(other_curves), *full_length, styles)
            papers["learning"] = figure, ""
        figures = papers | study_figures(settings, results, tables, styles)
        for name, (figure, note) in figures.items():
            if report.note or note:
                text = "\n".join(filter(None, [plain(report.note or ""), note]))
                footnote(figure, text, "firebrick" if report.note else "0.25")
            save(figure, folder / "figures" / f"{name}.png")
            figure.set_layout_engine("none")  # laying it out again would take as long as drawing
            save(figure, folder / "print" / f"{name}.pdf")
    opening = summary(evidence, claims, curves)
    if evidence is not results:
        opening.insert(0, "**This run's array or dataset is not the paper's.**")
    page = render_page(
        scoring, results, facts, tables, headlines, claims, list(papers), report.note, opening
    )
    (folder / "README.md").write_text(page, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    params.run(main)
