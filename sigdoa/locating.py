"""`sigdoa.locate`: all that `sigdoa estimate` does, from files, a stream or samples in memory.

open -> select -> front end -> observation -> estimator -> estimate -> tracker -> output
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from sigdoa.api import method_for
from sigdoa.estimators.diagnosis import cautions, faults_of
from sigdoa.estimators.estimator import Estimator
from sigdoa.estimators.problem import Request
from sigdoa.frontend.observation import Observation
from sigdoa.io.opening import is_stream, paths_in
from sigdoa.io.outputs import require_writable
from sigdoa.io.selection import in_samples
from sigdoa.io.table import STOPS, Table, table_in_place, table_when_whole
from sigdoa.model.directions import Line
from sigdoa.observing import Input, estimated, require_same_shape
from sigdoa.options import Options, PathLike
from sigdoa.support.errors import InputError
from sigdoa.support.notices import Notices
from sigdoa.tracking.bearings import Bearings
from sigdoa.tracking.sources import Source, columns, pooled, sources_of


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


@dataclass(frozen=True)
class Outputs:
    csv: Path | None = None
    plot: Path | None = None
    stream: TextIO | None = None  # takes the windows' table as it grows, if `csv` does not
    keep_rows: bool = True  # in the result, where they take memory
    progress: Callable[[float], None] = lambda share: None
    warn: Callable[[str], None] = lambda message: None
    # It gets the result before the picture is drawn, which may fail.
    report: Callable[[Location], None] = lambda location: None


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


@np.errstate(all="ignore")
def run(source: Any, options: Options, outputs: Outputs) -> Location:
    if options.window is None and (outputs.csv or is_stream(source)):
        raise InputError(
            "--csv goes with --window" if outputs.csv else "standard input needs --window"
        )
    inputs = [*(paths_in(source) or []), options.calibration, options.array, options.response]
    require_writable(inputs, csv=outputs.csv, plot=outputs.plot)
    method = method_for(options.method, options.code, options.readout)
    estimator = Estimator(method, Request(options.sources, options.equal_power))
    notices = Notices(outputs.warn)
    with ExitStack() as open_files:
        opened = Input.of(source, options, method, notices, open_files)
        if options.window is None:
            location, draw = _whole(opened, estimator)
        else:
            size = in_samples(options.window, "--window", opened.rate)
            location, draw = _over_time(opened, size, estimator, outputs)
        outputs.report(location)
        notices.release()
        if outputs.plot:
            draw(outputs.plot)
    return location


Drawing = Callable[[Path], None]


def _whole(opened: Input, estimator: Estimator) -> tuple[Location, Drawing]:
    observations, turns = zip(*opened.wholes(), strict=True)
    for other in observations[1:]:
        require_same_shape(observations[0], other)
    estimates, notices = estimated(estimator, observations), opened.notices
    for observation, found in zip(observations, estimates, strict=True):
        notices.add_kinds(faults_of(observation, found))
        for message in cautions(found, observation, estimator):
            notices.add(message)
    frames = (observation.setting.frame for observation in observations)
    sources = pooled(list(map(sources_of, estimates, frames, turns)), estimator.request.sources)
    if any(source.ambiguous for source in sources):
        notices.add("some directions are ambiguous: the array cannot tell them from others")
    fits, snapshots = all(found.fits for found in estimates), [o.snapshots for o in observations]
    main = int(np.argmax(snapshots))
    location = _location(opened, observations[main], sum(snapshots), sources, fits)

    def draw(path: Path) -> None:
        from sigdoa.plots.recordings import draw_sources  # Matplotlib is slow to import

        title = location.convention + " The model does not fit." * (not fits)
        draw_sources(observations[main], turns[main], sources, title, path)

    return location, draw


def _over_time(
    opened: Input, size: int, estimator: Estimator, outputs: Outputs
) -> tuple[Location, Drawing]:
    """In the table, a window without sources has a row too. A signal is a stream's ordinary end."""
    if outputs.plot:
        from sigdoa.plots.recordings import BearingTimePicture  # Matplotlib is slow to import
    first, windows = opened.windows(size, estimator, outputs.progress)
    space = first.setting.whole.space
    bearings, names = Bearings(size, opened.rate, space), columns(first.setting)
    picture = BearingTimePicture(space) if outputs.plot else None
    sources: list[Source] = []
    fits, snapshots, notices = True, 0, opened.notices
    with _table(outputs, opened.endless) as table, suppress(*STOPS * opened.endless):
        for window in windows:
            rows, shared = bearings(window), bearings.shared(window)
            if table:
                table.write(names, [row.as_json() for row in rows] or [shared])
            if outputs.keep_rows:
                sources += rows
            if picture:
                picture.add(window, bearings.time(window), rows)
            snapshots += window.observation.snapshots if window.observation else 0
            if snapshots and not shared["fits"]:  # the wait for a first signal is no misfit
                fits = False
                notices.add("the model does not fit some windows, or they are silent; see `fits`")
            notices.release()
    location = _location(opened, first, snapshots, sources, fits)

    def draw(path: Path) -> None:
        if picture and picture.rows:
            picture.save("Time (s)" if opened.rate else "Sample", location.convention, path)

    return location, draw


def _table(outputs: Outputs, endless: bool) -> AbstractContextManager[Table | None]:
    if outputs.csv:
        return (
            table_in_place(outputs.csv) if endless else table_when_whole(outputs.csv, outputs.warn)
        )
    if (stream := outputs.stream) is None:
        return nullcontext()
    return nullcontext(Table(lambda: stream))


def _location(
    opened: Input,
    main: Observation,
    snapshots: int,
    sources: list[Source],
    fits: bool,
) -> Location:
    setting, others = main.setting, max(len(opened.parts) - 1, 0)
    text = f"{setting.text}; {setting.snapshots_are}: {snapshots}."
    text += f" Other carriers or headings: {others}." * bool(others)
    words = "Azimuth is anticlockwise from +x, and elevation is up from the x-y plane."
    if (array := opened.listening.array).table:
        words = "Angles are in the terms of the table."
    elif isinstance(setting.whole.space, Line):
        end = "last" if array.mirror else "first"
        words = "Angles are from broadside; positive points toward "
        words += f"the {end} sensor's end of the array."
    if any(source.range for source in sources):
        unit = "wavelengths" if array.spacing else "metres"
        words += f" Ranges are in {unit} from the sensors' centroid."
    words += " The array turns, and is taken as it first stood." * any(
        part.turn for part in opened.parts
    )
    return Location(
        sources,
        fits,
        opened.notices.messages,
        len(setting.live),
        snapshots,
        setting.spacing,
        text,
        words,
    )
