"""A CSV of the sensors' positions."""

import re
from pathlib import Path

import numpy as np

from sigdoa.io.formats.tables import read_columns
from sigdoa.io.recording import reading
from sigdoa.model.layout import checked_points
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError

_AXES = [
    {"x", "east", "easting"},
    {"y", "north", "northing"},
    {"z", "up", "height", "altitude", "alt"},
]
_UNITS = {
    "mm": 1e-3,
    "cm": 1e-2,
    "km": 1e3,
    "in": 0.0254,
    "inch": 0.0254,
    "inches": 0.0254,
    "ft": 0.3048,
}
_NOT_LENGTHS = {
    "lat",
    "latitude",
    "lon",
    "long",
    "longitude",
    "deg",
    "degrees",
    "rad",
    "azimuth",
    "angle",
    "phi",
    "theta",
}


def read_positions(path: Path) -> Batch:
    """[M, 3] metres."""
    if not path.is_file():
        raise InputError(f"--array: {path} does not exist")
    with reading(path):
        table, names = read_columns(path)
    try:
        return checked_points(_coordinates(np.real_if_close(table), names))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _coordinates(table: Batch, names: list[str]) -> Batch:
    """The header says which columns are x, y and z, and may give their unit."""
    words = [set(re.findall(r"[a-z]+", name.lower())) for name in names]
    found = [[k for k, own in enumerate(words) if own & axis] for axis in _AXES]
    units = [own - {"in"} if len(own) > 2 else own for own in words]  # "x in mm", but "x (in)"
    scales = np.array(
        [min(map(_UNITS.__getitem__, own & _UNITS.keys()), default=1) for own in units]
    )
    if max(map(len, found)) > 1:
        raise InputError("several columns have the name of one axis")
    if found[0] or found[1]:
        return np.column_stack(
            [table[:, k[0]] * scales[k[0]] if k else np.zeros(len(table)) for k in found]
        )
    if any(own & _NOT_LENGTHS for own in words):
        raise InputError("the columns must be x, y and perhaps z in metres, not angles")
    table = table * scales
    numbered = table.shape[1] > 1 and table[0, 0] in (0, 1) and (np.diff(table[:, 0]) == 1).all()
    if table.shape[1] > 3 + numbered or (numbered and table.shape[1] < 4):
        raise InputError(
            "it is unclear which columns are positions; name them x, y and z in a header"
        )
    return table[:, int(numbered) :]
