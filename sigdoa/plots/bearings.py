"""Pictures of a user's recording."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sigdoa.plots.style import new_figure
from sigdoa.support.batches import Batch

_SOURCE_COLOUR = "#d62728"
_ESTIMATE = "estimate ± 2 deviations"
_NUMBERED_SENSORS = 32
_FLOOR_DB = -40


def direction_figure(
    positions: Batch | None,
    used: Batch,
    unit: str,
    is_line: bool,
    angles: Batch,
    elevations: Batch,
    spectra: Mapping[str, Batch],
    sources: Batch,
    title: str,
) -> Figure:
    """Any layout of the array, beside a polar plot or, with several `elevations`, a sky map.

    `spectra` are [E, A] in dB. `sources` [K, 4] holds angle, deviation, elevation and deviation.
    """
    figure = Figure(figsize=(10.5, 4.6), layout="constrained")
    grid = figure.add_gridspec(1, 2, width_ratios=(1, 1.9))
    right = grid[:] if positions is None else grid[1]
    if positions is not None:
        _draw_layout(figure.add_subplot(grid[0]), positions.reshape(len(positions), -1), used, unit)
    if len(elevations) > 1:
        _draw_sky(figure.add_subplot(right), angles, elevations, spectra, sources)
    else:
        _draw_polar(figure.add_subplot(right, polar=True), angles, spectra, sources, is_line)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle(title, fontsize=10, parse_math=False)
    return figure


def _draw_layout(axis: Axes, positions: Batch, used: Batch, unit: str) -> None:
    """Seen along the axis on which the array is thinnest."""
    positions = np.pad(positions, [(0, 0), (0, 3 - positions.shape[1])])
    shown = np.sort(np.argsort(-np.ptp(positions, axis=0), kind="stable")[:2])
    points, unused = positions[:, shown], np.setdiff1d(range(len(positions)), used)
    axis.scatter(points[used, 0], points[used, 1], s=16, color="black")
    if len(unused):
        axis.scatter(*points[unused].T, marker="x", color="0.5", label="sensor not used")
    for number, point in enumerate(
        points[: len(points) if len(points) <= _NUMBERED_SENSORS else 1]
    ):
        axis.annotate(
            str(number + 1), point, (0, 5), textcoords="offset points", ha="center", size=7
        )
    axis.set(
        xlabel=f"{'xyz'[shown[0]]} ({unit})", ylabel=f"{'xyz'[shown[1]]} ({unit})", title="Sensors"
    )
    axis.set_aspect("equal", "datalim")
    axis.margins(0.2)


def _draw_polar(
    axis: Any, angles: Batch, spectra: Mapping[str, Batch], sources: Batch, is_line: bool
) -> None:
    floor = max(_FLOOR_DB, min(-10, *(np.nanmin(decibels) for decibels in spectra.values())))
    for name, decibels in spectra.items():
        axis.plot(np.deg2rad(angles), decibels[0].clip(floor), linewidth=1.2, label=name)
    for number, (angle, deviation) in enumerate(np.deg2rad(sources[:, :2])):
        arc = angle + min(2 * deviation, np.pi) * np.linspace(-1, 1, 33)
        axis.plot([angle] * 2, [floor, -0.05 * floor], ":", color=_SOURCE_COLOUR, linewidth=0.8)
        style = {"color": _SOURCE_COLOUR, "markersize": 4, "label": None if number else _ESTIMATE}
        axis.plot(arc, np.full(33, -0.05 * floor), "-o", markevery=[16], **style)
    axis.set_ylim(floor, -0.1 * floor)
    axis.set_rticks(range(0, int(floor), -10 if floor < -20 else -5))
    axis.set_title("Power below the peak (dB)")
    if is_line:
        axis.set_theta_zero_location("N")
        axis.set_thetalim(-np.pi / 2, np.pi / 2)
    else:
        ticks = np.arange(0, 360, 45)
        axis.set_thetagrids(ticks, [f"{180 - (180 - tick) % 360}°" for tick in ticks])


def _draw_sky(
    axis: Axes, angles: Batch, elevations: Batch, spectra: Mapping[str, Batch], sources: Batch
) -> None:
    name, decibels = list(spectra.items())[-1]
    rows = ~np.isnan(decibels).all(-1)
    floor = max(_FLOOR_DB, np.nanmin(decibels))
    picture = axis.pcolormesh(
        angles,
        elevations[rows],
        decibels[rows],
        cmap="Greys",
        vmin=floor,
        vmax=-0.3 * floor,
        rasterized=True,
    )
    limits = {"xlim": (-180, 180), "ylim": axis.get_ylim(), "xticks": range(-180, 181, 45)}
    azimuth, across, elevation, up = sources.T
    style: dict[str, Any] = {
        "color": _SOURCE_COLOUR,
        "capsize": 3,
        "markersize": 4,
        "label": _ESTIMATE,
    }
    axis.errorbar(azimuth, elevation, 2 * up, 2 * across, "o", **style)
    axis.set(xlabel="Azimuth (°)", ylabel="Elevation (°)", **limits)
    axis.figure.colorbar(picture, label=f"{name}, below the peak (dB)").ax.set_ylim(floor, 0)


def bearing_time_figure(
    angles: Batch, times: Batch, spectra: Batch, marks: Batch, labels: tuple[str, str], title: str
) -> Figure:
    """Spectra [T, A] in dB, with the (angle, time, track or 0) of each estimate over them."""
    figure, axes = new_figure(1, 1, (7.5, 5.5))
    axis = axes[0, 0]
    floor = max(np.nanmin(spectra, initial=-1), -25)
    picture = axis.pcolormesh(
        angles, times, spectra, cmap="Greys", vmin=floor, vmax=-floor / 2, rasterized=True
    )
    axis.scatter(marks[:, 0], marks[:, 1], s=6, color=_SOURCE_COLOUR, label="estimates")
    for track in np.unique(marks[marks[:, 2] > 0, 2]):
        path = marks[marks[:, 2] == track, :2]
        path = np.insert(path, np.flatnonzero(np.abs(np.diff(path[:, 0])) > 180) + 1, np.nan, 0)
        axis.plot(*path.T, linewidth=1.2, color=f"C{int(track + 3) % 10}")
        axis.annotate(f" {track:.0f}", path[0])
    axis.set(xlabel=labels[0], ylabel=labels[1])
    figure.legend(loc="outside lower center", frameon=False)
    figure.colorbar(picture, label="Power below each window's peak (dB)").ax.set_ylim(floor, 0)
    figure.suptitle(title, fontsize=10, parse_math=False)
    return figure
