"""Making the files that a method reads into dependencies, which dvc.yaml cannot list itself.

`check` tries each method and notes what it reads. It writes those files' hashes to a file on which
the method's stages depend. It also links to them from one of its own outputs, so that DVC reruns
it when one of them changes.
"""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from sigdoa.errors import InputError

_DECLARED = ("sigdoa", "stages", "params.yaml", sys.prefix)  # dependencies already, or Python's
_opened: list[tuple[str, int]] = []


@cache
def _listen() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | os.PathLike):
            _opened.append((os.fspath(arguments[0]), arguments[2]))

    sys.addaudithook(hook)


def _in_project(file: str) -> bool:
    path = Path(os.path.abspath(file))  # noqa: PTH100  (resolving would follow a link out)
    declared = any(path.is_relative_to(Path(place).absolute()) for place in _DECLARED)
    own = path.is_relative_to(Path.cwd()) and "__pycache__" not in path.parts
    return own and not declared and path.is_file()


@contextmanager
def noting(named: Iterable[str], key: str) -> Iterator[set[str]]:
    """The `named` files or folders, and the project's files that the block reads or imports."""
    files: set[str] = set()
    for path in map(Path, named):
        if not path.exists():
            raise InputError(f"{key}: {path} does not exist")
        files |= {str(file) for file in [path, *path.rglob("*")] if file.is_file()}
    _listen()
    _opened.clear()
    modules, search_path = set(sys.modules), list(sys.path)
    yield files
    written = {file for file, flags in _opened if flags & (os.O_WRONLY | os.O_RDWR)}
    read = {file for file, _ in _opened} - written
    for name in sys.modules.keys() - modules:
        source = vars(sys.modules[name]).get("__file__") if sys.modules[name] else None
        if isinstance(source, str) and _in_project(source):
            read.add(source)
            del sys.modules[name]  # so that the next method to import it is seen to
    sys.path[:] = search_path
    files |= {os.path.relpath(file) for file in read if _in_project(file)}


def write_inputs(folder: Path, links: Path, inputs: dict[str, dict[str, Any]]) -> None:
    """`inputs` has an entry for each method, with its `files` and whatever else decides it."""
    folder.mkdir(exist_ok=True)
    links.mkdir(exist_ok=True)
    (links / "README").write_bytes(b"Links to the files that your methods read. Commit them.\n")
    for name, entry in inputs.items():
        hashes = {}
        for file in sorted(map(Path, entry["files"])):
            with file.open("rb") as opened:
                hashes[file.as_posix()] = hashlib.file_digest(opened, "sha256").hexdigest()
            link = links / hashlib.sha256(file.as_posix().encode()).hexdigest()[:16]
            link.unlink(missing_ok=True)
            link.symlink_to(file if file.is_absolute() else os.path.relpath(file, links))
        (folder / f"{name}.json").write_bytes(json.dumps({**entry, "files": hashes}).encode())
