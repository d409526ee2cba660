"""The look that all figures share."""

from pathlib import Path
from typing import Any

from matplotlib import colormaps
from matplotlib.figure import Figure

from sigdoa.files import replacing

ANGLE = "Angle (°)"

_COLOURS = {
    "sigmoid": "#d62728",
    "gaussian": "#1f77b4",
    "hard": "#2ca02c",
    "bce": "#ff7f0e",
    "sigmoid_off_grid": "#9467bd",
    "music": "#8c564b",
    "auto": "black",
    "auto_counting": "black",
}
_SPARE = [colormaps["tab20b"](i) for i in (2, 5, 9, 14, 18, 0, 7, 12)] + ["#17becf", "#7f7f7f"]
_MARKERS = "os^vDP<>Xph*"


def new_figure(
    rows: int, columns: int, size: tuple[float, float], **sharing: Any
) -> tuple[Figure, Any]:
    """A figure and its [rows, columns] axes. `size` is one panel's, in inches."""
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **sharing)
    for axis in axes.flat:
        axis.grid(color="0.9", linewidth=0.6)
        axis.set_axisbelow(True)
        axis.spines[["top", "right"]].set_visible(False)
    return figure, axes


def line_styles(methods: list[str]) -> dict[str, dict[str, Any]]:
    """Open markers of different shapes, so that lines which coincide stay readable in grey."""
    others = [method for method in methods if method not in _COLOURS]
    return {
        method: {
            "color": _COLOURS.get(method) or _SPARE[others.index(method) % len(_SPARE)],
            "marker": _MARKERS[number % len(_MARKERS)],
            "markersize": 4.5,
            "markerfacecolor": "none",
            "linewidth": 1.8 if method in ("sigmoid", "auto") else 1.1,
            "label": method,
        }
        for number, method in enumerate(methods)
    }


def save(figure: Figure, path: Path) -> None:
    """Without a date, so that the same data gives the same bytes."""
    undated = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}.get(path.suffix)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=150, metadata=undated)
