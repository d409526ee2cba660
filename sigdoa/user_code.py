"""Running a Python file that the user names, to reach the classes and functions in it."""

import runpy
import sys
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from sigdoa.errors import InputError


def definitions(files: Iterable[str | PathLike[str]]) -> dict[str, Any]:
    """Everything that the files define. Like a script, each can import from its own folder."""
    found: dict[str, Any] = {}
    for file in files:
        if not Path(file).is_file():
            raise InputError(f"{file} does not exist")
        if (folder := str(Path(file).resolve().parent)) not in sys.path:
            sys.path.append(folder)
        found |= runpy.run_path(str(file))
    return found


def subclasses(found: dict[str, Any], base: type) -> dict[str, Any]:
    return {
        name: value
        for name, value in found.items()
        if isinstance(value, type) and issubclass(value, base) and value is not base
    }
