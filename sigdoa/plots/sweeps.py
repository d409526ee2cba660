"""A metric of many experiments against one of their parameters."""

import pandas as pd
from matplotlib.figure import Figure

from sigdoa.plots.studies import spread_x
from sigdoa.plots.style import COLUMN, legend_below, line_styles, new_figure, plain


def sweep_figure(table: pd.DataFrame, parameter: str, metric: str) -> Figure:
    """A line through each `series`'s means. A bar spans the seeds, from the least to the most."""
    styles = line_styles(list(table["series"].unique()))
    figure, axes = new_figure(1, 1, (COLUMN, 2.4 + 0.13 * len(styles)))
    axis, numeric = axes[0, 0], pd.api.types.is_numeric_dtype(table[parameter])
    for series, line in table.groupby("series", sort=False):
        places = line[parameter] if numeric else line[parameter].map(str).map(plain)
        spread = [(line["mean"] - line["min"]).clip(0), (line["max"] - line["mean"]).clip(0)]
        axis.errorbar(places, line["mean"], spread, capsize=2, **styles[series])
    if numeric:
        spread_x(axis, table[parameter])
    axis.set(xlabel=plain(parameter), ylabel=plain(metric))
    legend_below(axis, 1)
    return figure
