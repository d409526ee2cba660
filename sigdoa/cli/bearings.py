"""`sigdoa estimate --window`."""

import csv
import math
import sys
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress

from sigdoa.cli.output import Wanted, convention
from sigdoa.files import replacing
from sigdoa.recordings.finder import Finder
from sigdoa.recordings.tracking import Window, count_windows, track

_COLUMNS = ["start_sample", "time_s", "angle_deg", "std_deg", "snr_db", "fits"]
_PICTURE_ROWS = 1000


def report_bearings(finder: Finder, size: int, wanted: Wanted, heading: str) -> dict[str, Any]:
    """A row per source and window, and one with no angle for a window without sources."""
    total = count_windows(finder, size)
    recording = finder.observation.recording
    rate = recording.rate if recording else None
    rows: list[dict[str, Any]] = []
    pictured: list[Window] = []
    fits = True
    console = Console(stderr=True)
    # Rows that scroll past on the terminal show the progress themselves, and would break a bar.
    scrolling = sys.stdout.isatty() and not (wanted.csv or wanted.json)
    quiet = scrolling or not console.is_terminal
    with ExitStack() as stack:
        progress = Progress(console=console, transient=True, redirect_stdout=False, disable=quiet)
        stack.enter_context(progress)
        stream = sys.stdout
        if wanted.csv:
            stream = stack.enter_context(stack.enter_context(replacing(wanted.csv)).open("w"))
        table = csv.DictWriter(stream, _COLUMNS, lineterminator="\n")
        for number, window in enumerate(progress.track(track(finder, size), total)):
            time = (window.start + size / 2) / rate if rate else None
            when = {"start_sample": window.start, "time_s": time, "fits": window.finding.fits}
            found = [{**when, **asdict(source)} for source in window.finding.sources]
            fits &= window.finding.fits
            if wanted.json:
                rows += found
            if wanted.csv or not wanted.json:
                if not number:
                    table.writeheader()
                table.writerows(found or [when])
            if wanted.plot and number % math.ceil(total / _PICTURE_ROWS) == 0:
                pictured.append(window)
        if wanted.plot:
            _draw(finder, pictured, size, rate, wanted)
    if not wanted.json:
        print(heading, file=sys.stderr)
    return {"sources": rows, "fits": fits}


def _draw(
    finder: Finder, windows: list[Window], size: int, rate: float | None, wanted: Wanted
) -> None:
    from sigdoa.plots.bearings import bearing_time_figure
    from sigdoa.plots.style import save

    angles, _ = finder.spectra(finder.observation.covariance[None], 1)
    spectra = np.full((len(windows), len(angles)), np.nan)
    times = [(window.start + size / 2) / (rate or 1) for window in windows]
    marks = []
    for row, time, window in zip(spectra, times, windows, strict=True):
        if window.covariance is not None:
            row[:] = finder.spectra(window.covariance[None], 1)[1]["Bartlett"][0].numpy()
        marks += [(source.angle_deg, time) for source in window.finding.sources]
    label = "Time (s)" if rate else "Sample"
    assert wanted.plot is not None
    save(
        bearing_time_figure(angles, times, spectra, marks, label, convention(finder.mirror)),
        wanted.plot,
    )
