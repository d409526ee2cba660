"""A study's scores against the quantity that it varies."""

import math
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from sigdoa.evaluation.results import Results, limit_of
from sigdoa.evaluation.scenes import Study
from sigdoa.plots.names import axis_label, scene_title
from sigdoa.plots.style import COLUMN, PAGE, legend_below, line_styles, new_figure

Row = tuple[str, list[str]]  # a metric, and the methods that share its panels
Styles = dict[str, dict[str, Any]]

_LOGARITHMIC_SPAN = 20  # ratio of an axis's ends
_EXACT = 1e-6  # degrees: an RMSE that is zero but for rounding


def method_styles(results: Results, names: dict[str, str]) -> Styles:
    """A label's limit looks like the label, and is dashed."""
    limits = results.named("limit")
    styles = line_styles([name for name in results.families if name not in limits], names)
    for label in results.named("label"):
        dashed = {"linestyle": (0, (4, 1.5)), "label": f"{styles[label]['label']}, limit"}
        styles[limit_of(label)] = styles[label] | dashed
    return styles


def _title(table: pd.DataFrame, study: Study) -> str:
    first = table.iloc[0]
    drawn = first[["first_angle", "file", "placement"]].isna().all()
    return scene_title({key: first[key] for key in [*study.panels, *study.fixed]}, bool(drawn))


def study_figure(table: pd.DataFrame, study: Study, rows: list[Row], styles: Styles) -> Figure:
    """Bands are 95 % intervals. A study without panels has its `rows` side by side."""
    panels = [panel for _, panel in table.groupby("panel", sort=False)]
    if len(panels) == 1:
        return _side_by_side(table, study, rows, styles)
    size = (PAGE / len(panels), 1.8 + 0.6 / len(rows))
    figure, axes = new_figure(len(rows), len(panels), size, sharex="col", sharey="row")
    for cells, row in zip(axes, rows, strict=True):
        for axis, panel in zip(cells, panels, strict=True):
            _draw(axis, panel, study.axis, row, styles)
        _scale(cells[0], table, row)
        lines = {line.get_label(): line for axis in cells for line in axis.lines}
        cells[-1].legend(lines.values(), lines, loc="center left", bbox_to_anchor=(1, 0.5))
    for top, bottom, panel in zip(axes[0], axes[-1], panels, strict=True):
        top.set_title(_title(panel, study))
        bottom.set_xlabel(axis_label(study.axis))
    return figure


def _side_by_side(table: pd.DataFrame, study: Study, rows: list[Row], styles: Styles) -> Figure:
    columns = len(rows) if len(rows) <= 3 else 2
    legend_columns = 2 if columns < 3 else 1
    height = 2.3 + 0.13 * max(len(methods) + 2 for _, methods in rows) / legend_columns
    size = (COLUMN if columns == 1 else PAGE / columns, height)
    figure, axes = new_figure(math.ceil(len(rows) / columns), columns, size)
    for axis, row in zip(axes.flat, rows, strict=False):
        _draw(axis, table, study.axis, row, styles)
        _scale(axis, table, row)
        axis.set_xlabel(axis_label(study.axis))
        legend_below(axis, legend_columns)
    for axis in axes.flat[len(rows) :]:
        axis.remove()
    figure.suptitle(_title(table, study), fontsize="medium")
    return figure


def _draw(axis: Axes, panel: pd.DataFrame, key: str, row: Row, styles: Styles) -> None:
    metric, methods = row
    panel = panel.sort_values(key)
    for method in methods:
        line, style = panel[panel["method"] == method].dropna(subset=metric), styles[method]
        if len(line) > 1 or len(line) == panel[key].nunique():  # a lone point is from a headline
            axis.plot(line[key], line[metric], **style)
            low, high = line[f"{metric}_low"], line[f"{metric}_high"]
            axis.fill_between(line[key], low, high, color=style["color"], alpha=0.12, linewidth=0)
    points = panel.drop_duplicates(key)
    bounds = [("bound", "--", "CRB"), ("bound_equal_power", ":", "CRB, equal powers")]
    for column, dashes, name in bounds if metric == "rmse" else []:
        if (points[column] < math.inf).sum() > 1:
            axis.plot(points[key], points[column], dashes, color="0.35", label=name)
    if key == "sources":
        axis.set_xticks(points[key])
    elif pd.api.types.is_numeric_dtype(points[key]):
        spread_x(axis, points[key])


def spread_x(axis: Axes, values: pd.Series) -> None:
    """Make the axis logarithmic if its values span a wide range."""
    if values.min() > 0 and values.max() >= _LOGARITHMIC_SPAN * values.min():
        axis.set_xscale("log")
        ticks = values.drop_duplicates().sort_values()
        ticks = ticks[:: 1 + (len(ticks) > 6)]
        axis.set_xticks(ticks, [f"{value:g}" for value in ticks])
        axis.xaxis.set_minor_locator(NullLocator())


def _scale(axis: Axes, table: pd.DataFrame, row: Row) -> None:
    """Every point stays on the axes, so an RMSE of zero gets a linear stretch at the foot."""
    metric, methods = row
    axis.set_ylabel(axis_label(metric))
    values = table.loc[table["method"].isin(methods), metric]
    if metric in ("resolved", "counted", "lobe_free"):
        axis.set_ylim(-0.03, 1.03)
    elif metric == "bias":
        if values.abs().max() > 1:
            axis.set_yscale("symlog", linthresh=1)
    elif values.min() > _EXACT:
        axis.set_yscale("log")
    else:
        axis.set_yscale("symlog", linthresh=0.1, linscale=0.5)
        axis.set_ylim(-0.005, max(0.1, axis.get_ylim()[1]))
