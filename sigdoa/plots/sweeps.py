"""A metric of many experiments against one of their parameters."""

import re
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from sigdoa.plots.names import axis_label, parameter_label, scene_title
from sigdoa.plots.studies import spread_x
from sigdoa.plots.style import COLUMN, NAMES, legend_below, line_styles, new_figure, plain


def _legend(series: str, names: dict[str, str]) -> str:
    """From "METHOD, KEY = VALUE, ..."."""
    method, *settings = re.split(r", ([\w.]+) = ", series)
    pairs = zip(settings[::2], settings[1::2], strict=True)
    words = [f"{parameter_label(key, names)} {value}" for key, value in pairs]
    return "; ".join([names.get(method, method), *words])


def sweep_figure(
    table: pd.DataFrame,
    parameter: str,
    metric: str,
    headline: dict[str, Any] | None,
    names: dict[str, str],
) -> Figure:
    """A line through each `series`'s means. A bar spans the seeds, from the least to the most.

    `headline` is the metric's entry in params.yaml, if it has one.
    """
    names = NAMES | names
    legends = {series: _legend(series, names) for series in table["series"].unique()}
    styles = line_styles(list(legends), legends)
    figure, axes = new_figure(1, 1, (COLUMN, 2.4 + 0.13 * len(styles)))
    axis, numeric = axes[0, 0], pd.api.types.is_numeric_dtype(table[parameter])
    for series, line in table.groupby("series", sort=False):
        places = line[parameter] if numeric else line[parameter].map(str).map(plain)
        spread = [(line["mean"] - line["min"]).clip(0), (line["max"] - line["mean"]).clip(0)]
        axis.errorbar(places, line["mean"], spread, capsize=2, **styles[series])
    if numeric:
        spread_x(axis, table[parameter])
    axis.set_xlabel(parameter_label(parameter, names))
    axis.set_ylabel(axis_label(headline["metric"] if headline else metric))
    if headline:
        scene = {key: value for key, value in headline["scene"].items() if value is not None}
        drawn = not scene.keys() & {"first_angle", "file", "placement"}
        axis.set_title(scene_title(scene, drawn), wrap=True)
    legend_below(axis, 1)
    return figure
