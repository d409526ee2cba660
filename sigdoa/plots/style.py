"""The look that all figures share."""

import textwrap
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sigdoa.support.files import replacing

ANGLE = "Angle (°)"
COLUMN, PAGE = 3.5, 7.16  # inches: the widths of an IEEE journal

NAMES = {
    "sigmoid": "Sigmoid",
    "gaussian": "Gaussian",
    "hard": "Hard",
    "bce": "BCE",
    "sigmoid_off_grid": "Sigmoid, off-grid",
    "subspace_net": "SubspaceNet",
    "da_music": "DA-MUSIC",
    "music": "MUSIC",
    "bartlett": "Bartlett",
    "mvdr": "MVDR",
    "music_refined": "MUSIC, refined",
    "root_music": "Root-MUSIC",
    "root_music_fb": "Root-MUSIC, FB",
    "root_music_smoothed": "Root-MUSIC, FBSS",
    "esprit": "ESPRIT",
    "ml": "ML",
    "sbl": "SBL",
    "spice": "SPICE",
    "split_beam": "Split beam (control)",
    "auto": "Auto",
    "esprit_mdl": "MDL",
    "esprit_aic": "AIC",
    "auto_counting": "Auto, counting",
}
_COLOURS = {
    "sigmoid": "#d62728",
    "gaussian": "#1f77b4",
    "hard": "#2ca02c",
    "bce": "#ff7f0e",
    "sigmoid_off_grid": "#9467bd",
    "music": "#8c564b",
    "root_music": "#0b6e4f",
    "ml": "#b8860b",
    "sbl": "#17becf",
    "bartlett": "#6b6ecf",
    "mvdr": "#7f9f1f",
    "music_refined": "#e7607a",
    "root_music_fb": "#a020c0",
    "root_music_smoothed": "#1f3a93",
    "esprit": "#f05a28",
    "spice": "#e377c2",
    "split_beam": "#999999",
    "auto": "black",
    "auto_counting": "black",
}
_SPARE = [colormaps["tab20b"](i) for i in (2, 5, 14, 18, 0, 12, 16, 9, 6, 10)]
_MARKERS = "os^vDP<>Xph*"
_LETTERS_PER_INCH = 17


def journal() -> AbstractContextManager[None]:
    """Type and lines for figures that are printed at their own size."""
    return rc_context(
        {
            "font.size": 8,
            "axes.titlesize": 8,
            "legend.fontsize": 7,
            "legend.frameon": False,
            "legend.labelspacing": 0.25,
            "legend.columnspacing": 1,
            "axes.linewidth": 0.6,
            "lines.linewidth": 0.9,
            "lines.markeredgewidth": 0.7,
        }
    )


def plain(text: str) -> str:
    """Matplotlib reads a formula between dollar signs, and hides a legend that starts with _."""
    return "\N{ZERO WIDTH SPACE}" * text.startswith("_") + text.replace("$", r"\$")


def legend_below(axis: Axes, columns: int) -> None:
    """Under the axis's label."""
    axis.legend(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=4.5, ncols=columns)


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


def line_styles(
    methods: list[str], names: Mapping[str, str] | None = None
) -> dict[str, dict[str, Any]]:
    """Open markers of different shapes, so that lines which coincide stay readable in grey."""
    others = [method for method in methods if method not in _COLOURS]
    return {
        method: {
            "color": _COLOURS.get(method) or _SPARE[others.index(method) % len(_SPARE)],
            "marker": _MARKERS[number % len(_MARKERS)],
            "markersize": 3.5,
            "markerfacecolor": "none",
            "linewidth": 1.3 if method in ("sigmoid", "auto") else 0.8,
            "label": plain({**NAMES, **(names or {})}.get(method, method)),
        }
        for number, method in enumerate(methods)
    }


def footnote(figure: Figure, text: str, colour: str = "0.25") -> None:
    """Below the figure, in lines that fit it."""
    width = round(_LETTERS_PER_INCH * figure.get_figwidth())
    lines = [line for part in text.splitlines() for line in textwrap.wrap(part, width)]
    figure.set_figheight(figure.get_figheight() + 0.12 * len(lines))
    figure.supxlabel("\n".join(lines), color=colour, fontsize=7)


def save(figure: Figure, path: Path) -> None:
    """With TrueType fonts, and without a date, so that the same data gives the same bytes."""
    undated = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}.get(path.suffix)
    with replacing(path) as scratch, rc_context({"pdf.fonttype": 42}):
        figure.savefig(scratch, dpi=150, metadata=undated)
