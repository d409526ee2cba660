"""From file names to one recording or one covariance."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sigdoa.errors import InputError
from sigdoa.estimators.inputs import require_sensors
from sigdoa.model.array import MAX_SENSORS, MIN_SENSORS
from sigdoa.recordings.arrays import ARRAY_READERS, Variable, choose_variable
from sigdoa.recordings.orientation import could_be_sensors, is_covariance, sensors_in_rows
from sigdoa.recordings.recording import Recording, Samples, reading, warn
from sigdoa.recordings.streams import (
    AUDIO_SUFFIXES,
    SIGMF_SUFFIXES,
    open_audio,
    open_raw,
    open_sigmf,
)
from sigdoa.recordings.tables import TABLE_SUFFIXES, read_table

_ALL = slice(None)


@dataclass(frozen=True)
class Reading:
    """The user's answers to what a file may leave open."""

    variable: str | None = None
    sensors_in: str | None = None  # rows or columns
    columns: str | None = None  # interleaved, blocks or real
    rate: float | None = None
    snapshots: int | None = None  # given only for a covariance


def open_files(paths: list[Path], options: Reading) -> Recording | Samples:
    """Several files are consecutive sensors. A covariance is returned as its matrix."""
    paths = _in_sensor_order(paths)
    if len(paths) > MAX_SENSORS:
        require_sensors(len(paths))
    parts = [part for path in paths for part in _open(path, options, alone=len(paths) == 1)]
    recordings = [part for part in parts if isinstance(part, Recording)]
    if len(recordings) < len(parts):
        if len(parts) > 1:
            raise InputError("a covariance cannot be joined with other files")
        return parts[0]
    if options.snapshots is not None:
        raise InputError("--snapshots is for a covariance, but this is not a Hermitian matrix")
    recording = _side_by_side(recordings)
    require_sensors(recording.sensors)
    return replace(recording, rate=options.rate or recording.rate)


def _in_sensor_order(paths: list[Path]) -> list[Path]:
    """Undo a shell's wildcard, which puts ch10 before ch2 and lists both files of a SigMF pair."""
    for path in paths:
        if not path.is_file():
            raise InputError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
        if not path.stat().st_size:
            raise InputError(f"{path} is empty")
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("the same file is given twice")
    paths = [
        p for p in paths if p.suffix != ".sigmf-data" or p.with_suffix(".sigmf-meta") not in paths
    ]

    def numerically(path: Path) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))

    def ignoring_punctuation(path: Path) -> str:  # as most locales sort
        return re.sub(r"[\W_]", "", str(path))

    ordered = sorted(paths, key=numerically)
    if paths != ordered and paths in (
        sorted(paths, key=str),
        sorted(paths, key=ignoring_punctuation),
    ):
        warn(f"the files came in alphabetical order; using their numbers, from {ordered[0].name}")
        return ordered
    return paths


def _open(path: Path, options: Reading, alone: bool) -> list[Recording | Samples]:
    suffix = path.suffix.lower()
    parts: list[Recording | Samples]
    with reading(path):
        if suffix in ARRAY_READERS:
            parts = [_interpret(choose_variable(path, options.variable), path, options, alone)]
        elif suffix in TABLE_SUFFIXES:
            table = read_table(path, options.columns)
            parts = [_interpret(Variable.of(table), path, options, alone)]
        elif suffix in AUDIO_SUFFIXES:
            parts = [*open_audio(path)]
        elif suffix in SIGMF_SUFFIXES:
            parts = [*open_sigmf(path)]
        elif alone:
            raise InputError(
                f"{path} is of no known format; raw complex64 needs one file for each sensor"
            )
        else:
            parts = [*open_raw(path)]
    return [_guarded(part, path) if isinstance(part, Recording) else part for part in parts]


def _guarded(recording: Recording, path: Path) -> Recording:
    """Damage may show only when a late block is read."""
    if not recording.length:
        raise InputError(f"{path} holds no samples")
    return replace(recording, read=reading(path)(recording.read))


def _interpret(
    variable: Variable, path: Path, options: Reading, alone: bool
) -> Recording | Samples:
    sides = variable.sides
    if 0 in sides or len(sides) not in (1, 2):
        raise InputError(f"{path} holds a {list(variable.shape)} array, not sensors by snapshots")
    if len(sides) == 1:
        if not alone:
            return Recording(1, sides[0], lambda a, b: variable.take(slice(a, b))[np.newaxis])
        if sides[0] > MAX_SENSORS:
            raise InputError(f"{path} holds one channel; at least {MIN_SENSORS} are needed")
        return Recording(sides[0], 1, lambda a, b: variable.take(_ALL)[:, np.newaxis])
    rows, columns = sides
    if rows == columns <= MAX_SENSORS and is_covariance(matrix := variable.take(_ALL, _ALL)):
        if options.snapshots is None:
            raise InputError(f"{path} holds a covariance; give --snapshots, the number behind it")
        return matrix
    if options.sensors_in:
        in_rows = options.sensors_in == "rows"
    elif could_be_sensors(rows) and could_be_sensors(columns) and options.snapshots is None:
        in_rows = sensors_in_rows(variable.take(_ALL, _ALL), str(path))
    else:
        in_rows = could_be_sensors(rows) or (rows < columns and not could_be_sensors(columns))
    if in_rows:
        return Recording(rows, columns, lambda a, b: variable.take(_ALL, slice(a, b)))
    return Recording(columns, rows, lambda a, b: variable.take(slice(a, b), _ALL).T)


def _side_by_side(parts: list[Recording]) -> Recording:
    if len(parts) == 1:
        return parts[0]
    if len({(part.rate, part.frequency, part.is_real) for part in parts}) > 1:
        raise InputError("the files differ in sample rate, frequency or sample type")
    lengths = [part.length for part in parts]
    if min(lengths) < max(lengths):
        warn(
            f"the channels differ in length, from {min(lengths)} to {max(lengths)} samples; "
            f"using the first {min(lengths)}, on the assumption that they start together"
        )
    return replace(
        parts[0],
        sensors=sum(part.sensors for part in parts),
        length=min(lengths),
        read=lambda start, stop: np.concatenate([part.read(start, stop) for part in parts]),
    )
