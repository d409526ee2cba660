"""HDF5, which MATLAB's version 7.3 files also are."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from sigdoa.io.formats.variables import Variable, choose_variable
from sigdoa.io.layout import Opener

_NO_NUMBERS = (h5py.h5t.STRING, h5py.h5t.TIME, h5py.h5t.OPAQUE, h5py.h5t.VLEN)
# How MATLAB marks what holds no samples
_OTHER_CLASSES = (b"char", b"logical", b"function_handle")
_OTHER_MARKS = ("MATLAB_empty", "MATLAB_sparse", "MATLAB_object_decode")


def read(path: Path, opener: Opener, matlab: bool = False) -> list[Variable]:
    file = opener.open_files.enter_context(h5py.File(path))
    variables: dict[str, Variable] = {}
    distinct: dict[Any, Variable] = {}
    for name, dataset in _datasets(file, "", "." if matlab else "/", ()):
        opener.open_files.callback(dataset.id.close)  # a link may have opened another file
        variable = _reversed(dataset) if matlab else Variable.of(dataset)
        variables[name] = distinct.setdefault(dataset.id, variable)
    return [choose_variable(path, variables, opener)]


def _datasets(
    node: Any, name: str, joint: str, above: tuple[Any, ...]
) -> Iterator[tuple[str, Any]]:
    """Follows soft links, external links and references, but never in a circle."""
    if node is None or node.id in above or _is_other(node):
        return
    above = (*above, node.id)
    if isinstance(node, h5py.Group):
        for key in (key for key in node if not key.startswith("#")):
            yield from _datasets(node.get(key), name + joint * bool(name) + key, joint, above)
    elif node.id.get_type().get_class() != h5py.h5t.REFERENCE:
        yield name, node
    else:
        for number, reference in enumerate(np.ravel(node[()]), start=1):
            # A cell has a class of its own, and a struct array's field has none.
            parent, _, field = name.rpartition(".")
            cell = "MATLAB_class" in node.attrs or not parent
            child = f"{name}{{{number}}}" if cell else f"{parent}({number}).{field}"
            yield from _datasets(node.file[reference] if reference else None, child, joint, above)


def _is_other(node: Any) -> bool:
    if isinstance(node, h5py.Dataset):
        if node.shape is None or node.id.get_type().get_class() in _NO_NUMBERS:
            return True
    elif not isinstance(node, h5py.Group):
        return True
    marks = node.attrs
    return marks.get("MATLAB_class") in _OTHER_CLASSES or any(m in marks for m in _OTHER_MARKS)


def _reversed(dataset: Any) -> Variable:
    """MATLAB stores its axes in the opposite order."""
    return Variable(
        dataset.shape[::-1], dataset.dtype, lambda index: np.transpose(dataset[index[::-1]])
    )
