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

from sigdoa.io.formats.matrices import interpret
from sigdoa.io.formats.variables import Variable
from sigdoa.io.joining import side_by_side
from sigdoa.io.layout import Layout, Opener, Warn
from sigdoa.io.recording import Recording, reading
from sigdoa.io.streams import standard_input
from sigdoa.model.layout import MAX_SENSORS, require_sensors
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError
from sigdoa.support.values import as_array

# Each module has `read(path, opener)`, and imports its own library.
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


def is_stream(source: Any) -> bool:
    names = source if isinstance(source, list | tuple) else [source]
    return len(names) == 1 and isinstance(names[0], str) and names[0] == "-"


def paths_in(source: Any) -> list[Path] | None:
    """The files that `source` names, or None if it holds samples."""
    if is_stream(source):
        return None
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
    return paths


def _numerically(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def _in_sensor_order(paths: list[Path], warn: Warn) -> list[Path]:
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


def _module_for(path: Path, layout: Layout) -> ModuleType:
    name = _family(path)
    if name != "raw" and (layout.format or layout.interleaved):
        if path.suffix != ".sigmf-data":
            raise InputError(f"--format and --interleaved are for raw samples, which {path} is not")
        name = "raw"
    try:
        return import_module(f"sigdoa.io.formats.{name}")
    except Exception as error:  # a library built for another NumPy raises ValueError, for one
        raise InputError(
            f"reading {path} needs a library that failed to import: {error}"
        ) from error


def open_source(source: Any, opener: Opener) -> Recording | Batch:
    """Several files are consecutive sensors. A covariance is returned as its matrix."""
    layout = opener.layout
    found = standard_input(layout) if is_stream(source) else _stored(source, opener)
    if not isinstance(found, Recording):
        return found
    if layout.snapshots is not None:
        raise InputError("--snapshots is for a covariance, but this is not a Hermitian matrix")
    return replace(found, rate=layout.rate or found.rate)


def _stored(source: Any, opener: Opener) -> Recording | Batch:
    layout = opener.layout
    paths = paths_in(source)
    opened: list[tuple[str, Variable | Recording]] = []
    if paths is None:
        samples = source if isinstance(source, np.ndarray) else as_array(source, "the samples")
        opened.append(("the array", Variable.of(samples)))
    elif len(paths) > 2 * MAX_SENSORS:
        require_sensors(len(paths))
    for path in _without_members(_in_sensor_order(paths or [], opener.warn), layout):
        module = _module_for(path, layout)
        with reading(path):
            opened += [(str(path), part) for part in module.read(path, opener)]
    alone, recordings = len(opened) == 1, []
    for name, part in opened:
        with reading(name):
            found = interpret(part, name, layout, alone) if isinstance(part, Variable) else part
        if not isinstance(found, Recording):
            if not alone:
                raise InputError("a covariance cannot be joined with other files")
            return found
        if not found.length:
            raise InputError(f"{name} holds no samples")
        # Damage may show only when a late block is read.
        recordings.append(replace(found, read=reading(name)(found.read)))
    recording = side_by_side(recordings, opener.warn)
    if paths and not layout.format and _family(paths[0]) == "raw":
        _module_for(paths[0], layout).require_complex64(recording, paths[0])
    return recording


def _without_members(paths: list[Path], layout: Layout) -> list[Path]:
    """A wildcard lists a SigMF collection beside the recordings that it already stands for."""
    members = set()
    for path in (path for path in paths if path.suffix == ".sigmf-collection"):
        with reading(path):
            members |= {member.resolve() for member in _module_for(path, layout).members(path)}
    return [
        path
        for path in paths
        if path.with_suffix(".sigmf-meta").resolve() not in members
        or path.suffix == ".sigmf-collection"
    ]
