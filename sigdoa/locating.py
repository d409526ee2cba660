"""`sigdoa.locate`: all that `sigdoa estimate` does, from files or from samples in memory."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from csv import DictWriter
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from sigdoa.errors import InputError
from sigdoa.estimators.subspace import spacing_of
from sigdoa.files import replacing
from sigdoa.model.geometry import Line
from sigdoa.recordings.finding import Finding, Source
from sigdoa.recordings.formats.opening import open_source, paths_in
from sigdoa.recordings.narrowband import NarrowbandFinder as Finder
from sigdoa.recordings.notes import collected_warnings, warn
from sigdoa.recordings.observation import observe, observe_covariance
from sigdoa.recordings.options import Options, PathLike
from sigdoa.recordings.outputs import require_writable
from sigdoa.recordings.placement import given_positions
from sigdoa.recordings.recording import Recording
from sigdoa.recordings.selection import tunings, with_sensors

_ELEVATION = ("elevation_deg", "elevation_std_deg")
_COLUMNS = (
    "start_sample",
    "time_s",
    "angle_deg",
    "std_deg",
    "snr_db",
    "fits",
    *_ELEVATION,
    "ambiguous",
)


@dataclass(frozen=True)
class Bearing(Source):
    """A source in one window."""

    start_sample: int
    time_s: float | None  # of the window's middle, if the rate is known
    fits: bool


@dataclass(frozen=True)
class Location:
    """What `sigdoa.locate` returns, and what `sigdoa estimate --json` prints."""

    sources: list[Source]  # ascending by angle; with `window`, a `Bearing` for each in each window
    fits: bool
    warnings: list[str]
    sensors: int  # in use
    snapshots: int  # independent ones
    spacing: float | None  # wavelengths, on a uniform line
    setting: str
    convention: str

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "sources": [_fields(source) for source in self.sources]}


def _fields(source: Source) -> dict[str, Any]:
    return {k: v for k, v in asdict(source).items() if v is not None or k not in _ELEVATION}


@dataclass(frozen=True)
class Outputs:
    csv: Path | None = None
    plot: Path | None = None
    stream: TextIO | None = None  # takes the windows' table as it grows, if `csv` does not
    keep_rows: bool = True  # in the result, where they take memory
    progress: Callable[[float], None] = lambda share: None


def locate(
    source: Any, *, csv: PathLike | None = None, plot: PathLike | None = None, **options: Any
) -> Location:
    """Find the sources in a recording.

    Args:
        source: A path, a list of paths with one for each sensor, or an array of samples.
        csv, plot: Files to write the windows' table and a picture to.
        options: Those of `sigdoa estimate`, with underscores for hyphens: see `Options`.
    """
    outputs = Outputs(Path(csv) if csv else None, Path(plot) if plot else None)
    return run(source, Options(**options), outputs)


def run(source: Any, options: Options, outputs: Outputs) -> Location:
    if outputs.csv and options.window is None:
        raise InputError("--csv goes with --window")
    with collected_warnings() as warnings, np.errstate(all="ignore"):
        inputs = [*(paths_in(source) or []), options.calibration, options.array]
        require_writable(inputs, csv=outputs.csv, plot=outputs.plot)
        finders, rate = open_finders(source, options)
        first = max(finders, key=lambda finder: finder.snapshots)
        words = convention(isinstance(first.geometry, Line), options.mirror)
        if size := options.in_samples("window", rate):
            sources, fits = _over_time(finders, size, rate, outputs, words)
        else:
            finding = _overall(finders, options.sources)
            sources, fits = finding.sources(), finding.fits
            if outputs.plot:
                from sigdoa.recordings.pictures import draw_finding  # Matplotlib is slow to import

                draw_finding(first, finding, words, outputs.plot)
    setting = first.setting + f" Other carriers: {len(finders) - 1}." * (len(finders) > 1)
    snapshots, spacing = sum(finder.snapshots for finder in finders), spacing_of(first.array)
    spacing = options.spacing or spacing
    return Location(
        sources, fits, warnings, first.geometry.sensors, snapshots, spacing, setting, words
    )


def open_finders(
    source: Any, options: Options, calibrating: bool = False
) -> tuple[list[Finder], float | None]:
    """One for each carrier in the recording, and its sample rate."""
    given = given_positions(options)
    opened = open_source(source, options, None if given is None else len(given))
    if not isinstance(opened, Recording):
        return [Finder(observe_covariance(opened, options, given), options)], None
    recording = with_sensors(opened, options)
    observed = map(
        partial(observe, recording, options=options, given=given),
        tunings(recording, options, calibrating),
    )
    return [Finder(observation, options) for observation in observed], recording.rate


def convention(is_line: bool, mirror: bool) -> str:
    if not is_line:
        return "Azimuth is anticlockwise from +x, and elevation is up from the x-y plane."
    end = "last" if mirror else "first"
    return f"Angles are from broadside; positive points toward the {end} sensor's end of the array."


def _overall(finders: list[Finder], sources: int | None) -> Finding:
    finding = Finding.pooled([finder.whole() for finder in finders])
    finding = finding.only(np.argsort(-finding.snr_db)[:sources]).ascending()
    if finding.ambiguous.any():
        warn("some directions are ambiguous: the array cannot tell them from others")
    return finding


def _windows(finder: Finder, size: int) -> Iterator[tuple[int, Finder, Finding, Any]]:
    def starts() -> Iterator[int]:
        return (
            first for start, stop in finder.spans for first in range(start, stop - size + 1, size)
        )

    found = finder.windows((start, start + size) for start in starts())
    return ((start, finder, *rest) for start, rest in zip(starts(), found, strict=True))


def _over_time(
    finders: list[Finder], size: int, rate: float | None, outputs: Outputs, title: str
) -> tuple[list[Source], bool]:
    """The table has a row per source and window, and one with no angle for a window without."""
    lengths = [stop - start for finder in finders for start, stop in finder.spans]
    if size > max(lengths):
        raise InputError(f"--window {size} is longer than the {max(lengths)} samples")
    is_line, total = (
        isinstance(finders[0].geometry, Line),
        sum(length // size for length in lengths),
    )
    rows: list[Source] = []
    fits, picture, table = True, None, None
    if outputs.plot:
        from sigdoa.recordings.pictures import BearingTimePicture

        picture = BearingTimePicture()
    with ExitStack() as stack:
        stream = outputs.stream
        if outputs.csv:
            stream = stack.enter_context(
                stack.enter_context(replacing(outputs.csv)).open("w", newline="")
            )
        if stream:
            table = DictWriter(
                stream,
                [c for c in _COLUMNS if not (is_line and c in _ELEVATION)],
                lineterminator="\n",
            )
        windows = heapq.merge(
            *(_windows(finder, size) for finder in finders), key=lambda window: window[0]
        )
        for number, (start, finder, finding, data) in enumerate(windows):
            time = (start + size / 2) / (rate or 1)
            when: dict[str, Any] = {
                "start_sample": start,
                "time_s": time if rate else None,
                "fits": finding.fits,
            }
            bearings = [Bearing(**vars(source), **when) for source in finding.ascending().sources()]
            fits &= finding.fits
            if outputs.keep_rows:
                rows += bearings
            if table:
                if not number:
                    table.writeheader()
                table.writerows([_fields(bearing) for bearing in bearings] or [when])
            if picture:
                picture.add(finder, data, time, [bearing.angle_deg for bearing in bearings])
            outputs.progress((number + 1) / total)
        if picture and outputs.plot:
            picture.save("Time (s)" if rate else "Sample", title, outputs.plot)
    if not fits:
        warn("the model does not fit some windows, or they are silent; see `fits`")
    return rows, fits
