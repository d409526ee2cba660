"""Where results may be written."""

import os
from collections.abc import Iterable
from pathlib import Path

from sigdoa.support.errors import InputError

_SUFFIXES = {"plot": (".png", ".pdf", ".svg"), "csv": (".csv",), "output": (".json",)}


def existing_folder(path: Path) -> Path:
    return next(parent for parent in path.resolve().parents if parent.exists())


def require_writable(
    inputs: Iterable[object], endings: tuple[str, ...] = (), **outputs: Path | None
) -> None:
    """Refuse, before any work, an output that has the wrong type or would replace an input."""
    taken = [Path(name) for name in inputs if isinstance(name, str | os.PathLike)]
    for option, path in outputs.items():
        if path is None:
            continue
        if path.exists() and any(other.exists() and path.samefile(other) for other in taken):
            raise InputError(f"--{option} would overwrite the input {path}")
        if not (folder := existing_folder(path)).is_dir():
            raise InputError(f"--{option}: {folder} is a file, so it cannot hold {path.name}")
        if not os.access(folder, os.W_OK):
            raise InputError(f"--{option}: no permission to write {path}")
        if path.suffix.lower() not in (allowed := endings or _SUFFIXES[option]) or path.is_dir():
            raise InputError(f"--{option} needs a file ending in {' or '.join(allowed)}")
