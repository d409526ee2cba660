"""From file names, or samples in memory, to one recording or one covariance."""

import glob
import os
import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from sigdoa.errors import InputError
from sigdoa.estimators.inputs import as_array
from sigdoa.model.layout import MAX_SENSORS, require_sensors
from sigdoa.recordings.formats.matrices import interpret
from sigdoa.recordings.formats.variables import Variable
from sigdoa.recordings.notes import warn
from sigdoa.recordings.options import Options
from sigdoa.recordings.recording import Capture, Recording, Samples, reading

# Each module has `read(path, options)`, and imports its own library.
_MODULES = {
    "numpy_files": (".npy", ".npz"),
    "matlab": (".mat",),
    "hdf5": (".h5", ".hdf5", ".hdf"),
    "tables": (".csv", ".tsv", ".txt"),
    "audio": (".wav", ".flac", ".rf64", ".w64"),
    "sigmf_files": (
        *(".sigmf-meta", ".sigmf-data", ".sigmf-collection"),
        *(".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip"),
    ),
}


def paths_in(source: Any) -> list[Path] | None:
    """The files that `source` names, in the sensors' order, or None if it holds samples."""
    names = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(names, list | tuple) or not all(
        isinstance(n, str | os.PathLike) for n in names
    ):
        return None
    paths: list[Path] = []
    for name in map(os.fspath, names):  # Windows leaves wildcards to the program
        matches = [] if Path(name).exists() else glob.glob(name)  # noqa: PTH207
        paths += sorted(map(Path, matches), key=_numerically) or [Path(name)]
    if not paths:
        raise InputError("no file is given")
    for path in paths:
        if not path.is_file():
            raise InputError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
        if not path.stat().st_size:
            raise InputError(f"{path} is empty")
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("the same file is given twice")
    return _in_sensor_order(paths)


def _numerically(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def _in_sensor_order(paths: list[Path]) -> list[Path]:
    """Undo a shell's wildcard, which puts ch10 before ch2 and lists both files of a SigMF pair."""
    paths = [
        p for p in paths if p.suffix != ".sigmf-data" or p.with_suffix(".sigmf-meta") not in paths
    ]

    def ignoring_punctuation(path: Path) -> str:  # as most locales sort
        return re.sub(r"[\W_]", "", str(path))

    ordered = sorted(paths, key=_numerically)
    if paths != ordered and paths in (
        sorted(paths, key=str),
        sorted(paths, key=ignoring_punctuation),
    ):
        warn(f"the files came in alphabetical order; using their numbers, from {ordered[0].name}")
        return ordered
    return paths


def _family(path: Path) -> str:
    named = (name for name, endings in _MODULES.items() if path.name.lower().endswith(endings))
    return next(named, "raw")


def _module_for(path: Path, options: Options) -> ModuleType:
    name = _family(path)
    if name != "raw" and (options.format or options.interleaved):
        if path.suffix != ".sigmf-data":
            raise InputError(f"--format and --interleaved are for raw samples, which {path} is not")
        name = "raw"
    try:
        return import_module(f"sigdoa.recordings.formats.{name}")
    except Exception as error:  # a library built for another NumPy raises ValueError, for one
        raise InputError(
            f"reading {path} needs a library that failed to import: {error}"
        ) from error


def open_source(source: Any, options: Options, sensors: int | None) -> Recording | Samples:
    """Several files are consecutive sensors. A covariance is returned as its matrix.

    `sensors` is how many the array is known to have.
    """
    paths = paths_in(source)
    opened: list[tuple[str, Variable | Recording]] = []
    if paths is None:
        samples = source if isinstance(source, np.ndarray) else as_array(source, "the samples")
        opened.append(("the array", Variable.of(samples)))
    elif len(paths) > 2 * MAX_SENSORS:
        require_sensors(len(paths))
    for path in _without_members(paths or [], options):
        module = _module_for(path, options)
        with reading(path):
            opened += [(str(path), part) for part in module.read(path, options)]
    alone, recordings = len(opened) == 1, []
    for name, part in opened:
        with reading(name):
            found = (
                interpret(part, name, options, sensors, alone)
                if isinstance(part, Variable)
                else part
            )
        if not isinstance(found, Recording):
            if not alone:
                raise InputError("a covariance cannot be joined with other files")
            return found
        if not found.length:
            raise InputError(f"{name} holds no samples")
        # Damage may show only when a late block is read.
        recordings.append(replace(found, read=reading(name)(found.read)))
    if options.snapshots is not None:
        raise InputError("--snapshots is for a covariance, but this is not a Hermitian matrix")
    recording = _side_by_side(recordings)
    if paths and not options.format and _family(paths[0]) == "raw":
        _module_for(paths[0], options).require_complex64(recording, paths[0])
    return replace(recording, rate=options.rate or recording.rate)


def _without_members(paths: list[Path], options: Options) -> list[Path]:
    """A wildcard lists a SigMF collection beside the recordings that it already stands for."""
    members = set()
    for path in (path for path in paths if path.suffix == ".sigmf-collection"):
        with reading(path):
            members |= {member.resolve() for member in _module_for(path, options).members(path)}
    return [
        path
        for path in paths
        if path.with_suffix(".sigmf-meta").resolve() not in members
        or path.suffix == ".sigmf-collection"
    ]


def _side_by_side(parts: list[Recording]) -> Recording:
    if len(parts) == 1:
        return parts[0]
    places = [part.first_channel for part in parts]
    if any(places):
        if None in places or len(set(places)) < len(places):
            raise InputError(f"the files' spatial:channel_index must all differ, but are {places}")
        parts = sorted(parts, key=lambda part: part.first_channel or 0)
        ends = [(part.first_channel or 0) + part.channels for part in parts[:-1]]
        if (
            ends != [part.first_channel for part in parts[1:]]
            and not parts[0].captures[0].positions
        ):
            raise InputError(f"a channel is missing between the spatial:channel_index {places}")
    tunings = {
        tuple((c.start, c.frequency, c.calibrating) for c in part.captures) for part in parts
    }
    if len({(part.rate, part.is_real) for part in parts}) > 1 or len(tunings) > 1:
        raise InputError("the files differ in sample rate, frequency, captures or sample type")
    lengths = [part.length for part in parts]
    if min(lengths) < max(lengths):
        warn(
            f"the channels differ in length, from {min(lengths)} to {max(lengths)} samples; "
            f"using the first {min(lengths)}, on the assumption that they start together"
        )
    return replace(
        parts[0],
        channels=sum(part.channels for part in parts),
        length=min(lengths),
        read=lambda start, stop: np.concatenate([part.read(start, stop) for part in parts]),
        declared=tuple(map(_together, *(part.captures for part in parts))),
    )


def _together(*captures: Capture) -> Capture:
    known = all(capture.positions for capture in captures)
    positions = tuple(point for capture in captures for point in capture.positions or ())
    stop = min(capture.stop for capture in captures)
    return replace(captures[0], stop=stop, positions=positions if known else None)
