"""Bearings over time: a table with a row for each source in each window."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from csv import DictWriter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from sigdoa.batches import Batch
from sigdoa.files import replacing
from sigdoa.model.geometry import Line
from sigdoa.recordings.finding import ELEVATION, Finder, Finding, Source
from sigdoa.recordings.notes import warn
from sigdoa.recordings.tracking import Tracker

_COLUMNS = ("start_sample", "time_s", "angle_deg", "std_deg", "snr_db", "fits", *ELEVATION)


@dataclass(frozen=True)
class Bearing(Source):
    """A source in one window."""

    start_sample: int
    time_s: float | None  # of the window's middle, if the rate is known
    fits: bool
    track: int | None  # None until it is confirmed


@dataclass(frozen=True)
class Outputs:
    csv: Path | None = None
    plot: Path | None = None
    stream: TextIO | None = None  # takes the windows' table as it grows, if `csv` does not
    keep_rows: bool = True  # in the result, where they take memory
    progress: Callable[[float], None] = lambda share: None


class Window(NamedTuple):
    start: int
    finder: Finder
    finding: Finding
    data: Batch | None  # what the finder draws its spectra from, unless the window is silent


def tabulate(
    windows: Iterable[Window],
    size: int,
    rate: float | None,
    outputs: Outputs,
    title: str,
    endless: bool,
) -> tuple[list[Source], bool]:
    """The rows, and whether all fit. In the table, a window without sources has a row too.

    Ctrl-C is the ordinary end of `endless` windows.
    """
    rows: list[Source] = []
    fits, picture, table, tracker = True, None, None, Tracker()
    if outputs.plot:
        from sigdoa.recordings.pictures import BearingTimePicture  # Matplotlib is slow to import

        picture = BearingTimePicture()
    with ExitStack() as stack:
        stream = outputs.stream
        if outputs.csv:
            scratch = stack.enter_context(replacing(outputs.csv))
            stream = stack.enter_context(scratch.open("w", newline=""))
        with suppress(*[KeyboardInterrupt] * endless):
            for start, finder, unordered, data in windows:
                time, finding = (start + size / 2) / (rate or 1), unordered.ascending()
                when: dict[str, Any] = {"start_sample": start, "time_s": time if rate else None}
                when["fits"], fits = finding.fits, fits and finding.fits
                bearings = [
                    Bearing(**vars(source), **when, track=track)
                    for source, track in zip(finding.sources(), tracker(finding), strict=True)
                ]
                if outputs.keep_rows:
                    rows += bearings
                if stream:
                    if table is None:
                        columns = _COLUMNS[: -2 if isinstance(finder.geometry, Line) else None]
                        table = DictWriter(
                            stream, [*columns, "ambiguous", "track"], lineterminator="\n"
                        )
                        table.writeheader()
                    table.writerows([bearing.as_json() for bearing in bearings] or [when])
                    stream.flush()
                if picture:
                    picture.add(finder, data, time, [(b.angle_deg, b.track or 0) for b in bearings])
        if picture and picture.rows and outputs.plot:
            picture.save("Time (s)" if rate else "Sample", title, outputs.plot)
    if not fits:
        warn("the model does not fit some windows, or they are silent; see `fits`")
    return rows, fits
