"""MAT files. Variables are named as in MATLAB: `run.iq`, `runs(2).iq`, `cells{3}`."""

import os
import struct
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import matlab

from sigdoa.io.formats.variables import Variable, choose_variable, require_loadable
from sigdoa.io.layout import Opener

_HEADER_BYTES = 128
_COMPRESSED = 15  # an element's type
_ENOUGH_TO_INFLATE = 1024  # bytes, for the first tag


def read(path: Path, opener: Opener) -> list[Variable]:
    if (version := matlab.matfile_version(str(path))[0]) == 2:
        from sigdoa.io.formats import hdf5

        return hdf5.read(path, opener, matlab=True)
    require_loadable(path, sum(_inflated_sizes(path)) if version else path.stat().st_size)
    with warnings.catch_warnings(action="ignore", category=matlab.MatReadWarning):
        contents = matlab.loadmat(path).items()  # objects have no names, so they seem duplicates
    found = (
        item for name, node in contents if not name.startswith("__") for item in _walk(node, name)
    )
    return [choose_variable(path, dict(found), opener)]


def _inflated_sizes(path: Path) -> Iterator[int]:
    """Each variable's bytes, from its tag. Its shape misleads if it is a struct or sparse."""
    with path.open("rb") as file:
        tag = struct.Struct("<II" if file.read(_HEADER_BYTES).endswith(b"IM") else ">II")
        while data := file.read(tag.size):
            kind, size = tag.unpack(data)
            start = file.read(min(size, _ENOUGH_TO_INFLATE))
            file.seek(size - len(start), os.SEEK_CUR)
            if kind == _COMPRESSED:
                _, size = tag.unpack(zlib.decompressobj().decompress(start, tag.size))
            yield size


def _walk(node: Any, name: str) -> Iterator[tuple[str, Variable]]:
    is_object = isinstance(node, matlab.MatlabOpaque | matlab.MatlabFunction)
    if is_object or not isinstance(node, np.ndarray):
        return
    if not node.dtype.hasobject:
        yield name, Variable.of(node)
        return
    for number, element in enumerate(node.ravel("F"), start=1):
        if not node.dtype.names:
            yield from _walk(element, f"{name}{{{number}}}")
        for field in node.dtype.names or ():
            yield from _walk(element[field], f"{name}{f'({number})' * (node.size > 1)}.{field}")
