"""SigMF recordings, collections and archives, with the `spatial` extension."""

import json
import math
import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sigdoa.io.formats.raw import Encoding, read_instants
from sigdoa.io.formats.sigmf_archives import Folder, Member, archive_members
from sigdoa.io.layout import Opener
from sigdoa.io.recording import Aperture, Capture, Point, Recording, joined
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError

_EXTENSIONS = ("core", "spatial")


def _streams(collection: dict[str, Any]) -> list[str]:
    """Each is an object with a name, or in the older form a [name, hash] pair."""
    names = [s["name"] if isinstance(s, dict) else s[0] for s in collection["core:streams"]]
    return [re.sub(r"\.sigmf(-meta|-data)?$", "", name) + ".sigmf-meta" for name in names]


def members(path: Path) -> list[Path]:
    return [path.parent / name for name in _streams(json.loads(path.read_bytes())["collection"])]


def read(path: Path, opener: Opener) -> list[Recording]:
    if path.suffix in (".sigmf-meta", ".sigmf-data"):
        return [_recording(Folder(path), path.with_suffix(".sigmf-meta").name, None)]
    archived = (
        None if path.suffix == ".sigmf-collection" else archive_members(path, opener.open_files)
    )
    folder, names = Folder(path, archived), list(archived or [path.name])
    choices = [name for name in names if name.endswith(".sigmf-collection")]
    recordings = [name for name in names if name.endswith(".sigmf-meta")]
    if wanted := opener.layout.variable:
        choices = [name for name in choices + recordings if Path(name).stem == wanted][:1]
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
    first_index = int(_number(fields, "core:offset", name) or 0)
    origin = min(first_index, starts[0])  # some writers count a capture's start from the file's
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
        own = capture.get("spatial:element_geometry") or geometry
        positions = _positions(own, first or 0, encoding.channels, name)
        frequency = _number(capture, "core:frequency", name) or None
        calibrating, aperture = "spatial:calibration" in capture, _aperture(capture, name)
        captures.append(Capture(start, stop, frequency, positions, calibrating, aperture))
    rate = _number(fields, "core:sample_rate", name, 1e-12)
    kept = tuple(capture for capture in captures if capture.stop > capture.start)
    return Recording(
        encoding.channels,
        length,
        joined(pieces),
        encoding.is_real,
        rate,
        declared=kept,
        first_channel=None if index is None else first,
        origin=first_index,
    )


def _aperture(capture: dict[str, Any], name: str) -> Aperture | None:
    number = partial(_number, name=name, low=-math.inf)
    bearing = capture.get("spatial:aperture_bearing") or {}
    heading = number(capture, "spatial:aperture_azimuth")
    tilt = number(bearing, "elevation") or 0, number(capture, "spatial:aperture_rotation") or 0
    heading = number(bearing, "azimuth") if heading is None else heading
    return None if heading is None and not any(tilt) else Aperture(heading, tilt)


def _aligned(
    data: Member, encoding: Encoding, offset: int, phase: float | None, start: int, stop: int
) -> Batch:
    samples = read_instants(data.path, encoding, offset, start, stop)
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
