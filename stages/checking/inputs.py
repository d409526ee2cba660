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

from sigdoa.support.errors import InputError, MissingFileError
from stages.shared import params

_DECLARED = ("sigdoa", "stages", "params.yaml", sys.prefix)  # dependencies already, or Python's
_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC  # np.memmap opens to write too, but only reads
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


def digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


class Inputs:
    """An entry for each method, with its `files` and whatever else decides it.

    An entry that is no method's has a dot or a leading underscore in its name, which none can have.
    """

    def __init__(self) -> None:
        self.entries: dict[str, dict[str, Any]] = {}

    @contextmanager
    def noting(self, name: str, named: Iterable[str], key: str) -> Iterator[dict[str, Any]]:
        """The `named` files or folders, and the project's files that the block reads or imports."""
        files: set[str] = set()
        for path in map(Path, named):
            if not path.exists():
                with params.blaming(key):
                    raise MissingFileError(path)
            files |= {str(file) for file in [path, *path.rglob("*")] if file.is_file()}
        _listen()
        _opened.clear()
        modules, search_path = set(sys.modules), list(sys.path)
        self.entries[name] = {"files": files}
        try:
            yield self.entries[name]
        except (FileNotFoundError, ModuleNotFoundError) as error:
            raise InputError(f"{key}: {error}") from error
        read = {file for file, _ in _opened} - {file for file, flags in _opened if flags & _WRITING}
        for module in sys.modules.keys() - modules:
            source = vars(sys.modules[module]).get("__file__") if sys.modules[module] else None
            if isinstance(source, str) and _in_project(source):
                read.add(source)
                del sys.modules[module]  # so that the next method to import it is seen to
        sys.path[:] = search_path
        files |= {os.path.relpath(file) for file in read if _in_project(file)}

    def write(self, folder: Path, links: Path) -> None:
        folder.mkdir(exist_ok=True)
        links.mkdir(exist_ok=True)
        (links / "README").write_bytes(b"Links to the files that your methods read. Commit them.\n")
        hashed = cache(digest)
        for name, entry in self.entries.items():
            hashes = {}
            for file in sorted(map(Path, entry["files"])):
                hashes[file.as_posix()] = hashed(file)
                # DVC names a link whose file is missing, so the link's name includes the file's.
                unique = hashlib.sha256(file.as_posix().encode()).hexdigest()[:8]
                link = links / f"{unique}-{file.name[-50:]}"
                link.unlink(missing_ok=True)
                link.symlink_to(file if file.is_absolute() else os.path.relpath(file, links))
            (folder / f"{name}.json").write_bytes(json.dumps({**entry, "files": hashes}).encode())
