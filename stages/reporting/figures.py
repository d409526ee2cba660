"""Which methods share a panel, and what each figure must say about their readouts."""

import itertools
import math
from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from sigdoa.evaluation.results import PAPER_LABELS, PAPER_METHODS, Results, limit_of, listed
from sigdoa.evaluation.scenes import Study
from sigdoa.evaluation.standings import better_readouts
from sigdoa.learning.labels import Sigmoid
from sigdoa.plots.paper import label_figure, spectra_figure
from sigdoa.plots.studies import Row, Styles, study_figure
from stages.shared import params
from stages.shared.scoring import Scoring
from stages.shared.studies import Evaluate

MOST_CURVES = 7  # of methods in a panel
_PAPER_STUDIES = {"figure3": "paper_accuracy", "figure4": "paper_resolution"}

Noted = tuple[Figure, str]  # with a footnote, which may be empty


def split(methods: list[str], shared: list[str]) -> list[list[str]]:
    """Even panels of at most MOST_CURVES. Each has all of `shared`, if those are few."""
    if len(shared) > MOST_CURVES // 2:
        methods, shared = methods + shared, []
    panels = max(1, math.ceil(len(methods) / (MOST_CURVES - len(shared))))
    ends = [math.ceil(len(methods) * panel / panels) for panel in range(panels + 1)]
    return [methods[start:stop] + shared for start, stop in itertools.pairwise(ends)]


def rows_of(
    table: pd.DataFrame, metrics: Sequence[str], groups: list[list[str]], shared: list[str]
) -> list[Row]:
    """For each metric, the panels of the groups' methods that have it along the study's axis."""
    rows: list[Row] = []
    for metric in (metric for metric in metrics if metric in table):
        points = table.dropna(subset=metric).groupby("method").size()
        scored = points.index[2 * points >= points.max()]  # a few points are other studies'
        *own, common = ([name for name in group if name in scored] for group in [*groups, shared])
        for group in [group for group in own if group] or [[]] * bool(common):
            rows += [(metric, panel) for panel in split(group, common)]
    return rows


def study_rows(
    results: Results, table: pd.DataFrame, study: Study, settings: Evaluate
) -> list[Row]:
    """A user's own method is in every panel, until some study's `methods` names it."""
    if groups := study.groups:
        chosen = {name for s in settings.studies.values() for group in s.groups for name in group}
        shared = [name for name in results.named("custom") if name not in chosen]
        rows = rows_of(table, study.plot, groups, shared)
    else:
        networks = results.named("label", "saved", "control")
        groups = [networks, results.named("limit"), results.named("classical")]
        shared = results.named("auto", "custom")
        metrics = [metric for metric in study.plot if metric != "counted"]
        rows = rows_of(table, metrics, groups, shared)
        rows += rows_of(table, ["counted"], [list(results.families)], [])
    return rows or _rmse_rows(table, groups, shared)


def _rmse_rows(table: pd.DataFrame, groups: list[list[str]], shared: list[str]) -> list[Row]:
    """For when no method has the metric that was asked for. The bounds may stand alone."""
    return rows_of(table, ["rmse"], groups, shared) or [("rmse", [])]


def noted_figure(
    results: Results, table: pd.DataFrame, study: Study, rows: list[Row], styles: Styles
) -> Noted:
    """Legends name any readout but the paper's, and the footnote any that would do much better."""
    shown = list(dict.fromkeys(name for _, methods in rows for name in methods))
    readouts = dict(zip(table["method"], table["readout"], strict=True))

    def with_readout(name: str, readout: str) -> str:
        return f"{styles[name]['label']} ({readout.replace('_', ' ')})"

    named = {
        name: {**styles[name], "label": with_readout(name, readouts[name])}
        for name in shown
        if readouts[name] not in ("own", "peaks")
    }
    figure = study_figure(table, study, rows, styles | named)
    better = better_readouts(results, table)
    crippled = [with_readout(name, better[name]) for name in shown if name in better]
    note = (
        "Labels are read at their peaks, as in the paper, unless the legend says otherwise. "
        f"At some points another readout at least halves the RMSE of: {'; '.join(crippled)}."
    )
    notes = [note] * bool(crippled)
    for name, counts in results.untrained(table).items():
        if name in shown:
            notes.append(f"{styles[name]['label']} was not trained on {listed(counts)} sources.")
    return figure, " ".join(notes)


def study_figures(
    settings: Evaluate, results: Results, tables: dict[str, pd.DataFrame], styles: Styles
) -> dict[str, Noted]:
    figures = {}
    for name, study in settings.studies.items():
        rows = study_rows(results, tables[name], study, settings)
        figures[name] = noted_figure(results, tables[name], study, rows, styles)
    return figures


def paper_figures(
    scoring: Scoring,
    settings: Evaluate,
    results: Results,
    tables: dict[str, pd.DataFrame],
    styles: Styles,
) -> dict[str, Noted]:
    figures, entry = {}, params.load()["labels"].get("sigmoid", {})
    if entry.get("kind") == "sigmoid":
        label = Sigmoid(kind="sigmoid", w=entry["w"], grid_step=entry["grid_step"])
        figures["figure1"] = label_figure(label, styles["sigmoid"]), ""
    truth = tuple(scoring.all_trials()[0].angles[0].tolist())
    figures["figure2"] = spectra_figure(results.spectra, truth, styles), ""
    groups = [list(PAPER_METHODS), [limit_of(name) for name in PAPER_LABELS]]
    for name, key in _PAPER_STUDIES.items():
        if study := settings.studies.get(key):
            table, own = tables[key], results.named("custom")
            rows = rows_of(table, study.plot[:1], groups, own) or _rmse_rows(table, groups, own)
            figures[name] = noted_figure(results, table, study, rows, styles)
    return figures
