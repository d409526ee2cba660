"""`sigdoa estimate --window`."""

import csv
import math
import sys
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from rich.console import Console
from rich.progress import Progress
from torch import Tensor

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
    picture = _Picture(finder, wanted.plot) if wanted.plot else None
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
            time = (window.start + size / 2) / (rate or 1)
            seconds = time if rate else None
            when = {"start_sample": window.start, "time_s": seconds, "fits": window.finding.fits}
            found = [{**when, **asdict(source)} for source in window.finding.sources]
            fits &= window.finding.fits
            if wanted.json:
                rows += found
            if wanted.csv or not wanted.json:
                if not number:
                    table.writeheader()
                table.writerows(found or [when])
            if picture and number % math.ceil(total / _PICTURE_ROWS) == 0:
                picture.add(window, time)
        if picture:
            picture.save("Time (s)" if rate else "Sample")
    if not wanted.json:
        print(heading, file=sys.stderr)
    return {"sources": rows, "fits": fits}


class _Picture:
    """Keeps each window's spectrum, which is far smaller than a large array's covariance."""

    def __init__(self, finder: Finder, path: Path) -> None:
        self.finder, self.path = finder, path
        self.angles, _ = finder.spectra(finder.observation.covariance[None], 1)
        self.times: list[float] = []
        self.spectra: list[Tensor] = []
        self.marks: list[tuple[float, float]] = []

    def add(self, window: Window, time: float) -> None:
        spectrum = torch.full_like(self.angles, torch.nan)
        if window.covariance is not None:
            spectrum = self.finder.spectra(window.covariance[None], 1)[1]["Bartlett"][0]
        self.times.append(time)
        self.spectra.append(spectrum)
        self.marks += [(source.angle_deg, time) for source in window.finding.sources]

    def save(self, time_label: str) -> None:
        from sigdoa.plots.bearings import bearing_time_figure
        from sigdoa.plots.style import save

        image = (self.angles, self.times, torch.stack(self.spectra))
        title = convention(self.finder.mirror)
        save(bearing_time_figure(*image, self.marks, time_label, title), self.path)
