"""Running a Python file that the user names, to reach the classes and functions in it."""

import inspect
import runpy
import sys
from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from sigdoa.support.errors import InputError, MissingFileError


def definitions(files: Iterable[str | PathLike[str]]) -> dict[str, Any]:
    """Everything that the files define. Like a script, each can import from its own folder."""
    found: dict[str, Any] = {}
    for file in files:
        if not Path(file).is_file():
            raise MissingFileError(file)
        if (folder := str(Path(file).resolve().parent)) not in sys.path:
            sys.path.append(folder)
        found |= runpy.run_path(str(file))
    return found


def names_a_function(reference: str) -> bool:
    return reference.rpartition(":")[0].endswith(".py")


def function_named(reference: str) -> Callable[..., Any]:
    """The one that FILE.py:FUNCTION names."""
    file, _, name = reference.rpartition(":")
    if not callable(function := definitions([file]).get(name)):
        raise InputError(f"{file} defines no function {name}")
    return function


def function_name(reference: str) -> str:
    """As tables give it. A built-in one has no file before it."""
    return reference.rpartition(":")[2]


def asked_for(function: Callable[..., Any], **offered: Any) -> dict[str, Any]:
    """Those of the keywords that the function has as parameters."""
    wanted = inspect.signature(function).parameters
    return {name: value for name, value in offered.items() if name in wanted}


def subclasses(found: dict[str, Any], base: type) -> dict[str, Any]:
    return {
        name: value
        for name, value in found.items()
        if isinstance(value, type) and issubclass(value, base) and value is not base
    }
