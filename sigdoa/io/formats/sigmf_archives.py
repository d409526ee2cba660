"""Finding the files of a SigMF recording, on the disk or in an archive."""

import hashlib
import json
import shutil
import tarfile
import tempfile
import zipfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from sigdoa.support.errors import InputError


class Member(NamedTuple):
    """A whole file, or its bytes in an archive."""

    path: Path
    offset: int
    size: int

    def parsed(self) -> Any:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            return json.loads(file.read(self.size))

    def sha512(self) -> str:
        digest = hashlib.sha512()
        with self.path.open("rb") as file:
            file.seek(self.offset)
            for done in range(0, self.size, 2**22):
                digest.update(file.read(min(2**22, self.size - done)))
        return digest.hexdigest()


class Folder:
    """Where a recording's files are found by name: on the disk, or else in an archive."""

    def __init__(self, path: Path, archived: dict[str, Member] | None = None) -> None:
        self.path, self.archived = path, archived

    def __getitem__(self, name: str) -> Member:
        file = self.path.parent / name
        if self.archived is None and file.is_file():
            return Member(file, 0, file.stat().st_size)
        if self.archived and PurePosixPath(name).name in self.archived:
            return self.archived[PurePosixPath(name).name]
        raise InputError(f"{self.path} needs {name}, which does not exist")


def archive_members(path: Path, open_files: ExitStack) -> dict[str, Member]:
    """A plain tar is read in place. A compressed archive is unpacked to disk, not to memory."""
    if path.suffix == ".sigmf":
        with tarfile.open(path, "r:") as tar:
            found = [(m.name, Member(path, m.offset_data, m.size)) for m in tar if m.isfile()]
    else:
        archive: Any = zipfile.ZipFile(path) if path.suffix == ".zip" else tarfile.open(path)  # noqa: SIM115
        with archive:
            if path.suffix == ".zip":
                files = [
                    (m.filename, m.file_size, partial(archive.open, m))
                    for m in archive.infolist()
                    if not m.is_dir()
                ]
            else:
                files = [
                    (m.name, m.size, partial(archive.extractfile, m)) for m in archive if m.isfile()
                ]
            scratch, found = open_files.enter_context(tempfile.TemporaryDirectory()), []
            if sum(size for _, size, _ in files) > shutil.disk_usage(scratch).free:
                raise InputError(f"{path} is too large to unpack into the temporary folder")
            for number, (name, size, opened) in enumerate(files):
                with (
                    opened() as packed,
                    (copy := Path(scratch, str(number))).open("wb") as file,
                ):
                    shutil.copyfileobj(packed, file)
                found.append((name, Member(copy, 0, size)))
    named = {PurePosixPath(name).name: member for name, member in found if "/._" not in f"/{name}"}
    metadata = [
        name for name, _ in found if name.endswith(".sigmf-meta") and "/._" not in f"/{name}"
    ]
    if len(metadata) > sum(name.endswith(".sigmf-meta") for name in named):
        raise InputError(f"{path} holds several recordings of the same name; unpack it")
    return named
