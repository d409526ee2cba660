"""Pictures of a user's recording."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from sigdoa.plots.style import ANGLE, new_figure

_SOURCE_COLOUR = "#d62728"


def spectrum_figure(
    angles: ArrayLike,
    spectra: Mapping[str, ArrayLike],
    sources: Sequence[tuple[float, float]],
    title: str,
) -> Figure:
    """Spectra in dB below their peaks, and (angle, deviation) pairs. The right panel zooms in."""
    figure, axes = new_figure(1, 1 + bool(sources), (5.5, 3.6), sharey=True)
    for axis in axes[0]:
        for name, decibels in spectra.items():
            axis.plot(angles, decibels, linewidth=1.2, label=name)
        for number, (angle, deviation) in enumerate(sources):
            axis.axvline(angle, color=_SOURCE_COLOUR, linewidth=0.7, linestyle=":")
            legend = None if number else "estimate ± 2 deviations"
            style = {"color": _SOURCE_COLOUR, "capsize": 4, "markersize": 4, "label": legend}
            axis.errorbar(angle, 2, xerr=2 * deviation, fmt="o", **style)
        axis.set_xlabel(ANGLE)
        axis.margins(x=0)
    if sources:
        reach = max(3, *(4 * deviation for _, deviation in sources))
        axes[0, 1].set_xlim(max(-90, sources[0][0] - reach), min(90, sources[-1][0] + reach))
    axes[0, 0].set(ylabel="Power below the peak (dB)", ylim=(max(-60, axes[0, 0].get_ylim()[0]), 4))
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.suptitle(title, fontsize=10, parse_math=False)
    return figure


def bearing_time_figure(
    angles: ArrayLike,
    times: Sequence[float],
    spectra: ArrayLike,
    marks: Sequence[tuple[float, float]],
    time_label: str,
    title: str,
) -> Figure:
    """Bartlett spectra [T, G] in dB, with the (angle, time) of each estimate over them."""
    figure, axes = new_figure(1, 1, (7.5, 5.5))
    axis = axes[0, 0]
    picture = axis.pcolormesh(
        angles, times, spectra, cmap="Greys", vmin=-25, vmax=5, rasterized=True
    )
    axis.scatter(*np.reshape(marks, (-1, 2)).T, s=6, color=_SOURCE_COLOUR, label="estimates")
    axis.set(xlabel=ANGLE, ylabel=time_label)
    axis.legend(loc="upper right")
    figure.colorbar(picture, label="Bartlett power below each window's peak (dB)")
    figure.suptitle(title, fontsize=10, parse_math=False)
    return figure
