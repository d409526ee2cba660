"""What the commands print, and where they may write."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sigdoa.errors import InputError

_SUFFIXES = {"plot": (".png", ".pdf", ".svg"), "csv": (".csv",), "output": (".json",)}


@dataclass(frozen=True)
class Wanted:
    json: bool
    csv: Path | None
    plot: Path | None


def existing_folder(path: Path) -> Path:
    return next(parent for parent in path.resolve().parents if parent.exists())


def require_writable(inputs: list[Path | None], **outputs: Path | None) -> None:
    """Refuse, before any work, an output that has the wrong type or would replace an input."""
    taken = {path.resolve() for path in inputs if path}
    for option, path in outputs.items():
        if path is None:
            continue
        if path.resolve() in taken:
            raise InputError(f"--{option} would overwrite the input {path}")
        if not os.access(existing_folder(path), os.W_OK):
            raise InputError(f"--{option}: no permission to write {path}")
        if path.suffix.lower() not in _SUFFIXES[option] or path.is_dir():
            raise InputError(f"--{option} needs a file ending in {' or '.join(_SUFFIXES[option])}")


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Each distinct warning so far. They go to stderr at the end, unless an error replaces them."""
    messages: list[str] = []

    def show(message: Warning | str, *_: object) -> None:
        if (text := " ".join(str(message).split())) not in messages:
            messages.append(text)

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show  # type: ignore[assignment]
        yield messages
    for message in messages:
        print(f"warning: {message}", file=sys.stderr)


def convention(mirror: bool) -> str:
    end = "last" if mirror else "first"
    return f"Angles are from broadside; positive points toward the {end} sensor's end of the array."
