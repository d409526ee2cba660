"""A study's scores against the quantity that it varies."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from sigdoa.evaluation.scenes import Study
from sigdoa.plots.style import new_figure

_NAMES = {
    "separation": ("Separation", "°"),
    "snr_db": ("SNR", " dB"),
    "first_angle": ("First source", "°"),
    "power_difference_db": ("Power difference", " dB"),
    "snr_spread_db": ("SNR spread", " dB"),
    "correlation": ("Correlation", ""),
    "gain_error_db": ("Gain error", " dB rms"),
    "phase_error_deg": ("Phase error", "° rms"),
    "snapshots": ("Snapshots", ""),
    "rmse": ("RMSE", "°"),
    "bias": ("Mean error", "°"),
    "resolved": ("Probability of resolution", ""),
    "counted": ("Probability of counting two", ""),
}
_LOGARITHMIC_SPAN = 20  # ratio of the axis's ends


def _axis_label(key: str) -> str:
    name, unit = _NAMES[key]
    return f"{name} ({unit.strip()})" if unit else name


def _title(table: pd.DataFrame, study: Study) -> str:
    first = table.iloc[0]
    keys = [*study.panels, *study.fixed]
    parts = [f"{_NAMES[key][0]} {first[key]:g}{_NAMES[key][1]}" for key in keys]
    parts[1:] = [
        part if part.startswith("SNR") else part[0].lower() + part[1:] for part in parts[1:]
    ]
    return ", ".join(parts + ["placed at random"] * bool(pd.isna(first["first_angle"])))


def study_figure(
    table: pd.DataFrame,
    study: Study,
    rows: list[tuple[str, list[str]]],
    styles: dict[str, dict[str, Any]],
) -> Figure:
    """One row of panels for each (metric, methods) in `rows`. Bands are 95 % intervals."""
    panels = [panel for _, panel in table.groupby("panel", sort=False)]
    size = (4.0 + 2.2 / len(panels), 3.3)
    figure, axes = new_figure(len(rows), len(panels), size, sharex="col", sharey="row")
    for row, (metric, methods) in zip(axes, rows, strict=True):
        for axis, panel in zip(row, panels, strict=True):
            _draw(axis, panel.sort_values(study.axis), study.axis, metric, methods, styles)
        row[0].set_ylabel(_axis_label(metric))
        row[-1].legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)
    for top, bottom, panel in zip(axes[0], axes[-1], panels, strict=True):
        top.set_title(_title(panel, study), fontsize=10)
        bottom.set_xlabel(_axis_label(study.axis))
    return figure


def _draw(
    axis: Axes,
    panel: pd.DataFrame,
    key: str,
    metric: str,
    methods: list[str],
    styles: dict[str, dict[str, Any]],
) -> None:
    for method in methods:
        line, style = panel[panel["method"] == method], styles[method]
        axis.plot(line[key], line[metric], **style)
        low, high = line[f"{metric}_low"], line[f"{metric}_high"]
        axis.fill_between(line[key], low, high, color=style["color"], alpha=0.12, linewidth=0)
    points = panel.drop_duplicates(key)
    if metric == "rmse":
        axis.plot(points[key], points["bound"], "--", color="0.35", label="bound, general")
        if points["bound_equal_power"].count() > 1:
            equal = points["bound_equal_power"]
            axis.plot(points[key], equal, ":", color="0.35", label="bound, equal power")
        axis.set_yscale("log")
    elif metric == "bias":
        axis.set_ylim(-0.75, 0.75)  # the scale of a grid step; outright misses leave the panel
    else:
        axis.set_ylim(-0.03, 1.03)
    values = points[key]
    if values.min() > 0 and values.max() >= _LOGARITHMIC_SPAN * values.min():
        axis.set_xscale("log")
        axis.set_xticks(values, [f"{value:g}" for value in values])
        axis.xaxis.set_minor_locator(NullLocator())
