"""Tables of a measured response: an .npz, a mapping like one, or SOFA (AES69)."""

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from sigdoa.io.recording import reading
from sigdoa.model.directions import Sphere
from sigdoa.model.layout import require_sensors
from sigdoa.model.tables import ResponseTable
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError, MissingFileError
from sigdoa.support.files import replacing
from sigdoa.support.values import as_array

Response = str | os.PathLike[str] | Mapping[str, Any]

FORMAT_VERSION = 1
_KEYS = ("angle_deg", "elevation_deg", "frequency_hz", "response")
_MOST_ENTRIES = 2**25
_SAME_RANGE = 0.9  # of the furthest, from which a SOFA file's sources are used


def read_response(source: Response) -> ResponseTable:
    if isinstance(source, Mapping):
        return _table(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError("a response is a file's path, or a mapping with angle_deg and response")
    if not (path := Path(source)).is_file():
        raise MissingFileError(path)
    if path.suffix.lower() not in (".npz", ".sofa"):
        raise InputError(f"a response is an .npz or a .sofa file, which {path} is not")
    try:
        with reading("it"):
            if path.suffix.lower() == ".sofa":
                return _table(_sofa(path))
            with path.open("rb") as file, np.load(file) as arrays:
                return _table(arrays)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def write_response(path: Path, table: ResponseTable) -> None:
    response = table.response[0] if table.frequencies is None else table.response
    columns = zip(_KEYS, (table.angles, table.elevations, table.frequencies, response), strict=True)
    arrays: dict[str, Any] = {key: column for key, column in columns if column is not None}
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, format_version=FORMAT_VERSION, **arrays)


def _table(arrays: Mapping[str, Any]) -> ResponseTable:
    if (version := arrays.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InputError(f"the table has format {version}; update sigdoa")
    given = {key: as_array(value, key) for key in _KEYS if (value := arrays.get(key)) is not None}
    for key in sorted({"angle_deg", "response"} - given.keys()):
        raise InputError(f"the table has no {key}")
    _require_size(given["response"].size)
    return _kept(tuple((key, own.tobytes(), own.dtype, own.shape) for key, own in given.items()))


def _require_size(entries: int) -> None:
    if entries > _MOST_ENTRIES:
        raise InputError(f"the table holds {entries} numbers, and the limit is {_MOST_ENTRIES}")


@lru_cache(maxsize=4)
def _kept(contents: tuple[tuple[str, bytes, Any, tuple[int, ...]], ...]) -> ResponseTable:
    """Equal contents give the same table, whose interpolation is then worked out only once."""
    given = {key: np.frombuffer(data, dtype).reshape(shape) for key, data, dtype, shape in contents}
    for key, values in given.items():
        if not np.isfinite(values).all() or (key != "response" and values.imag.any()):
            raise InputError(f"{key} must hold finite{' real' * (key != 'response')} numbers")
    response = given.pop("response").astype(complex)
    axes = {key: values.real.astype(float).ravel() for key, values in given.items()}
    angles, elevations, hertz = (axes.get(key) for key in _KEYS[:3])
    assert angles is not None
    shape = (1 if hertz is None else len(hertz), len(angles))
    response = response[np.newaxis] if response.ndim == 2 else response
    if response.shape[:-1] != shape:
        wanted = [*shape[hertz is None :], "sensors"]
        raise InputError(
            f"response must be [{', '.join(map(str, wanted))}] to match angle_deg and "
            f"frequency_hz, not {list(response.shape[len(response) == 1 :])}"
        )
    require_sensors(response.shape[-1])
    if elevations is not None:
        if len(elevations) not in (1, len(angles)) or np.abs(elevations).max() > 90:
            raise InputError("elevation_deg must give each direction one from -90 to 90 degrees")
        elevations = np.resize(elevations, len(angles))
    if not (heard := response.any((0, 2))).all():
        raise InputError(f"the response is all zeros at {angles[heard.argmin()]:g} degrees")
    if hertz is not None:
        if hertz.min() < 0 or len(set(hertz)) < len(hertz):
            raise InputError("frequency_hz must hold different frequencies, none negative")
        hertz, response = np.sort(hertz), response[hertz.argsort()]
    return ResponseTable(angles, elevations, hertz, response / np.abs(response).max())


def _sofa(path: Path) -> dict[str, Batch]:
    """Impulse responses or transfer functions, for one emitter at each of the sources' places."""
    import h5py

    with h5py.File(path) as file:
        data = file.get("Data.IR", file.get("Data.Real"))
        if data is None or data.ndim != 3 or "SourcePosition" not in file:
            raise InputError("it holds no impulse responses or transfer functions by direction")
        _require_size(data.size)
        places = np.broadcast_to(file["SourcePosition"][()], (len(data), 3))
        if np.bytes_(file["SourcePosition"].attrs.get("Type", b"")).lower() == b"cartesian":
            places = np.c_[Sphere().degrees(places), np.linalg.norm(places, axis=-1)]
        if "Data.IR" in file:
            length, rate = 2 * data.shape[-1], float(np.ravel(file["Data.SamplingRate"])[0])
            length = length if data.size <= _MOST_ENTRIES // 2 else data.shape[-1]
            hertz, delays = np.fft.rfftfreq(length, 1 / rate), np.asarray(file.get("Data.Delay", 0))
            response = np.fft.rfft(data[()], length)
            response *= np.exp(-2j * np.pi * np.multiply.outer(delays, hertz / rate))
        else:
            hertz, response = file["N"][()], data[()] + 1j * file["Data.Imag"][()]
    furthest = places[:, 2] >= _SAME_RANGE * places[:, 2].max()
    columns = (*places[furthest, :2].T, hertz, response[furthest].transpose(2, 0, 1))
    return dict(zip(_KEYS, columns, strict=True))
