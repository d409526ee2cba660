"""SigMF recordings, collections and archives, with the `spatial` extension.

The sigmf library reads straight across the headers between captures, and takes any one recording
of an archive that holds several. So it is asked only where files are, and what they hash to.
"""

import hashlib
import json
import math
import shutil
import tarfile
import tempfile
import zipfile
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from sigmf.sigmffile import get_sigmf_filenames

from sigdoa.errors import InputError
from sigdoa.recordings.formats.raw import Encoding
from sigdoa.recordings.options import Options
from sigdoa.recordings.recording import Capture, Point, Recording, Samples, joined

_EXTENSIONS = ("core", "spatial")


class Member(NamedTuple):
    """A whole file, or its bytes in an archive."""

    path: Path
    offset: int
    size: int
    owner: object = None  # keeps an unpacked archive's folder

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


def _streams(collection: dict[str, Any]) -> list[str]:
    """Each is an object with a name, or in the older form a [name, hash] pair."""
    names = [s["name"] if isinstance(s, dict) else s[0] for s in collection["core:streams"]]
    return [str(get_sigmf_filenames(name)["meta_fn"]) for name in names]


def members(path: Path) -> list[Path]:
    return [path.parent / name for name in _streams(json.loads(path.read_bytes())["collection"])]


def read(path: Path, options: Options) -> list[Recording]:
    if path.suffix in (".sigmf-meta", ".sigmf-data"):
        return [_recording(Folder(path), path.with_suffix(".sigmf-meta").name, None)]
    archived = None if path.suffix == ".sigmf-collection" else _archived(path)
    folder, names = Folder(path, archived), list(archived or [path.name])
    choices = [name for name in names if name.endswith(".sigmf-collection")]
    recordings = [name for name in names if name.endswith(".sigmf-meta")]
    if options.variable:
        choices = [name for name in choices + recordings if Path(name).stem == options.variable][:1]
    choices = choices or recordings
    if len(choices) != 1:
        parts = [_recording(folder, name, None) for name in choices if name in recordings]
        if len(parts) > 1 and len({part.first_channel for part in parts} - {None}) == len(parts):
            return parts
        listing = ", ".join(Path(name).stem for name in choices) or "no recording"
        raise InputError(f"{path} holds {listing}; choose one with --variable")
    if choices[0] in recordings:
        return [_recording(folder, choices[0], None)]
    collection = folder[choices[0]].parsed()["collection"]
    _require_extensions(collection, path)
    geometry = collection.get("spatial:element_geometry")
    return [
        _recording(folder, name, geometry, place) for place, name in enumerate(_streams(collection))
    ]


def _archived(path: Path) -> dict[str, Member]:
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
            scratch, found = tempfile.TemporaryDirectory(), []
            if sum(size for _, size, _ in files) > shutil.disk_usage(scratch.name).free:
                raise InputError(f"{path} is too large to unpack into the temporary folder")
            for number, (name, size, opened) in enumerate(files):
                with (
                    opened() as packed,
                    (copy := Path(scratch.name, str(number))).open("wb") as file,
                ):
                    shutil.copyfileobj(packed, file)
                found.append((name, Member(copy, 0, size, scratch)))
    named = {PurePosixPath(name).name: member for name, member in found if "/._" not in f"/{name}"}
    metadata = [
        name for name, _ in found if name.endswith(".sigmf-meta") and "/._" not in f"/{name}"
    ]
    if len(metadata) > sum(name.endswith(".sigmf-meta") for name in named):
        raise InputError(f"{path} holds several recordings of the same name; unpack it")
    return named


def _require_extensions(fields: dict[str, Any], name: object) -> None:
    for extension in fields.get("core:extensions") or []:
        required = isinstance(extension, dict) and extension.get("optional") is False
        if required and extension["name"] not in _EXTENSIONS:
            raise InputError(
                f"{name} requires the extension {extension['name']!r}, which sigdoa lacks"
            )


def _number(fields: dict[str, Any], key: str, name: str, low: float = 0) -> Any:
    """None if it is absent."""
    value = fields.get(key)
    if value is not None and not (type(value) in (int, float) and low <= value < 1e19):
        least = f" of at least {low:g}" if math.isfinite(low) else ""
        raise InputError(f"{name}: {key} must be a number{least}, not {value!r}")
    return value


def _recording(folder: Folder, name: str, geometry: Any, place: int | None = None) -> Recording:
    metadata = folder[name].parsed()
    fields = metadata["global"]
    _require_extensions(fields, name)
    encoding = Encoding.named(
        fields["core:datatype"], int(_number(fields, "core:num_channels", name, 1) or 1)
    )
    dataset = fields.get("core:dataset")
    data = folder[
        str(Path(name).with_name(dataset) if dataset else Path(name).with_suffix(".sigmf-data"))
    ]
    if "core:sha512" in fields and data.sha512() != fields["core:sha512"].lower():
        raise InputError(f"the samples of {name} are truncated or changed: their checksum differs")

    declared = metadata.get("captures") or [{}]
    starts = [int(_number(capture, "core:sample_start", name) or 0) for capture in declared]
    headers = np.cumsum(
        [int(_number(c, "core:header_bytes", name) or 0) for c in declared]
    ).tolist()
    origin = min(int(_number(fields, "core:offset", name) or 0), starts[0])
    starts = [0, *(start - origin for start in starts[1:])]
    trailing = int(_number(fields, "core:trailing_bytes", name) or 0)
    length, rest = divmod(data.size - headers[-1] - trailing, encoding.size)
    notes = metadata.get("annotations") or []
    annotated = max(
        (n.get("core:sample_start", 0) + n.get("core:sample_count", 0) for n in notes), default=0
    )
    if rest or max(starts[-1], annotated - origin) > length or starts != sorted(starts):
        raise InputError(f"the samples of {name} are truncated, or not as its metadata describes")

    index = _number(fields, "spatial:channel_index", name)
    first = place if index is None else int(index)
    pieces, captures = [], []
    for capture, start, stop, header in zip(
        declared, starts, [*starts[1:], length], headers, strict=True
    ):
        phase = _number(capture, "spatial:phase_offset", name, -math.inf)
        if phase and not encoding.is_complex:
            raise InputError(f"{name}: spatial:phase_offset cannot be applied to real samples")
        offset = data.offset + header + start * encoding.size
        pieces.append((stop - start, partial(_aligned, data, encoding, offset, phase)))
        geometry = capture.get("spatial:element_geometry", geometry)
        positions = _positions(geometry, first or 0, encoding.channels, name)
        frequency = _number(capture, "core:frequency", name) or None
        captures.append(
            Capture(start, stop, frequency, positions, "spatial:calibration" in capture)
        )
    rate = _number(fields, "core:sample_rate", name, 1e-12)
    kept = tuple(capture for capture in captures if capture.stop > capture.start)
    return Recording(
        encoding.channels,
        length,
        joined(pieces),
        rate,
        False,
        kept,
        None if index is None else first,
    )


def _aligned(
    data: Member, encoding: Encoding, offset: int, phase: float | None, start: int, stop: int
) -> Samples:
    samples = encoding.read(data.path, offset, start, stop)
    return samples * complex(np.exp(-1j * math.radians(phase))) if phase else samples


def _positions(geometry: Any, first: int, channels: int, name: str) -> tuple[Point, ...] | None:
    """The geometry lists either this recording's elements or the whole array's."""
    if not geometry:
        return None
    own = geometry if len(geometry) == channels else geometry[first : first + channels]
    if len(own) < channels:
        raise InputError(f"{name}: spatial:element_geometry has too few elements")
    if any("point" not in element for element in own):
        return None
    return tuple(tuple(map(float, element["point"])) for element in own)
