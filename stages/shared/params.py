"""Reading params.yaml. Each stage declares the sections that it reads; `check` reads them all."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import StringConstraints, TypeAdapter, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from sigdoa.support.errors import InputError, MissingFileError

T = TypeVar("T")

# A name becomes part of a stage name, a file name and a metric key.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]


def load(path: Path = Path("params.yaml")) -> Any:
    try:
        return YAML(typ="safe").load(path)
    except YAMLError as error:
        raise InputError(" ".join(str(error).split())) from error


def parse(schema: type[T], value: Any, key: str) -> T:
    """Validate the value found at `key`, or name the first key at fault."""
    try:
        return TypeAdapter(schema).validate_python(value)
    except ValidationError as error:
        raise complaint(error, key) from error


def complaint(error: ValidationError, key: str) -> InputError:
    # A misspelt key is both unknown and missing; the unknown one shows the typo.
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    place = ".".join(str(part) for part in (key, *fault["loc"]) if part not in ("", "[key]"))
    reasons = {
        "extra_forbidden": "unknown key",
        "unexpected_keyword_argument": "unknown key",
        "missing": "missing",
        "value_error": fault["msg"].removeprefix("Value error, "),
    }
    reason = reasons.get(fault["type"], f"{fault['msg']}, not {fault['input']!r}")
    return InputError(f"{place or 'params.yaml'}: {reason}")


def section(schema: type[T], key: str) -> T:
    return parse(schema, load().get(key), key)


@contextmanager
def blaming(key: str) -> Iterator[None]:
    """Put `key` in front of the library's complaints."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{key}: {error}") from error


def run(stage: Callable[..., None]) -> None:
    """Call a stage with the command line's arguments. A mistake is one line and exit status 1."""
    try:
        stage(*sys.argv[1:])
    except InputError as error:
        sys.exit(f"error: {_with_advice(error)}")


def _with_advice(error: InputError) -> InputError:
    if not _lacks_a_file_in_an_experiment(error):
        return error
    return InputError(
        f"{error}; a queued experiment or a cluster's job has only tracked files, so `git add` it, "
        "or `dvc add` it and `git add` the .dvc file"
    )


def _lacks_a_file_in_an_experiment(error: BaseException) -> bool:
    if isinstance(error, MissingFileError | FileNotFoundError | ModuleNotFoundError):
        return "DVC_EXP_BASELINE_REV" in os.environ
    return error.__cause__ is not None and _lacks_a_file_in_an_experiment(error.__cause__)
