"""`sigdoa.locate`: all that `sigdoa estimate` does, from files or from samples in memory."""

import heapq
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from sigdoa.batches import Batch
from sigdoa.errors import InputError
from sigdoa.model.geometry import Line
from sigdoa.recordings.bearings import Outputs, Window, tabulate
from sigdoa.recordings.finding import Finder, Finding, Source
from sigdoa.recordings.formats.opening import open_source, paths_in
from sigdoa.recordings.live import windows_of
from sigdoa.recordings.narrowband import NarrowbandFinder
from sigdoa.recordings.notes import collected_warnings, warn
from sigdoa.recordings.observation import observe, observe_covariance
from sigdoa.recordings.options import Options, PathLike
from sigdoa.recordings.outputs import require_writable
from sigdoa.recordings.placement import given_positions
from sigdoa.recordings.recording import Recording
from sigdoa.recordings.selection import Tuning, tunings, with_sensors
from sigdoa.wideband.band import is_wideband
from sigdoa.wideband.finder import WidebandFinder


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
        return {**vars(self), "sources": [source.as_json() for source in self.sources]}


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
    live = isinstance(source, str | list) and [str(name) for name in source[:2]] == ["-"]
    with collected_warnings() as warnings, np.errstate(all="ignore"):
        inputs = [*([] if live else paths_in(source) or []), options.calibration, options.array]
        require_writable(inputs, csv=outputs.csv, plot=outputs.plot)
        windows = _live_windows(options) if live else iter(())
        if opening := list(islice(windows, 1)):
            finders, rate = [opening[0].finder], options.rate
        else:
            finders, rate = open_finders(source, options)
        first = max(finders, key=lambda finder: finder.snapshots)
        words = convention(isinstance(first.geometry, Line), options.mirror)
        if size := options.in_samples("window", rate):
            rows = chain(opening, windows) if live else _windows(finders, size, outputs)
            sources, fits = tabulate(rows, size, rate, outputs, words, live)
        else:
            finding = _overall(finders, options.sources)
            sources, fits = finding.sources(), finding.fits
            if outputs.plot:
                from sigdoa.recordings.pictures import draw_finding  # Matplotlib is slow to import

                draw_finding(first, finding, words, outputs.plot)
    setting = first.setting + f" Other carriers: {len(finders) - 1}." * (len(finders) > 1)
    sizes = (first.geometry.sensors, sum(finder.snapshots for finder in finders), first.spacing)
    return Location(sources, fits, warnings, *sizes, setting, words)


def open_finders(
    source: Any, options: Options, calibrating: bool = False
) -> tuple[list[Finder], float | None]:
    """One for each carrier in the recording, and its sample rate."""
    given = given_positions(options)
    opened = open_source(source, options, None if given is None else len(given))
    if not isinstance(opened, Recording):
        return [NarrowbandFinder(observe_covariance(opened, options, given), options)], None
    return _finders(opened, options, given, calibrating), opened.rate


def _finders(
    recording: Recording, options: Options, given: Batch | None, calibrating: bool = False
) -> list[Finder]:
    recording = with_sensors(recording, options)

    def finder(tuning: Tuning) -> Finder:
        if is_wideband(recording, options) and not (calibrating or tuning.frequency):
            wideband = WidebandFinder(recording, tuning, options, given)
            if options.method == "srp_phat" or (tone := wideband.band.lone_tone) is None:
                return wideband
            toned = replace(options, band=None)
            return NarrowbandFinder(
                observe(recording, replace(tuning, frequency=tone), toned, given), toned
            )
        return NarrowbandFinder(observe(recording, tuning, options, given), options)

    return list(map(finder, tunings(recording, options, calibrating)))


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


def _windows(finders: list[Finder], size: int, outputs: Outputs) -> Iterator[Window]:
    lengths = [stop - start for finder in finders for start, stop in finder.spans]
    if size > max(lengths):
        raise InputError(f"--window {size} is longer than the {max(lengths)} samples")

    def of(finder: Finder) -> Iterator[Window]:
        starts = [range(start, stop - size + 1, size) for start, stop in finder.spans]
        found = finder.windows((start, start + size) for start in chain(*starts))
        return (
            Window(start, finder, *rest) for start, rest in zip(chain(*starts), found, strict=True)
        )

    total = sum(length // size for length in lengths)
    for number, window in enumerate(heapq.merge(*map(of, finders), key=lambda w: w.start), 1):
        yield window
        outputs.progress(number / total)


def _live_windows(options: Options) -> Iterator[Window]:
    """Each window is a recording of its own. Once one has worked, a bad one is only a gap."""
    given, finder = given_positions(options), None
    for start, recording in windows_of(sys.stdin.buffer, options):
        try:
            [latest] = _finders(recording, options, given)
            [found], finder = latest.windows(latest.spans), latest
        except InputError:
            if finder is None:
                if recording.read(0, recording.length).any():
                    raise
                continue  # a receiver that starts with zeros
            found = Finding.nothing(finder.geometry), None
        yield Window(start, finder, *found)
    if finder is None:
        raise InputError("every channel is dead: all zeros")
