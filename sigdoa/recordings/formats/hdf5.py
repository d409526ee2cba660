"""HDF5, which MATLAB's version 7.3 files also are."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from sigdoa.recordings.formats.variables import Variable, choose_variable
from sigdoa.recordings.options import Options

_NOT_SAMPLES = (b"char", b"logical")


def read(path: Path, options: Options, matlab: bool = False) -> list[Variable]:
    file = h5py.File(path)  # closed when its last dataset is released
    variables: dict[str, Variable] = {}
    distinct: dict[Any, Variable] = {}

    def walk(node: Any, name: str, above: tuple[Any, ...]) -> None:
        """Follows soft links, external links and references, but never in a circle."""
        if node is None or node.id in above:
            return
        above = (*above, node.id)
        if isinstance(node, h5py.Group):
            for key in (key for key in node if not key.startswith("#")):
                walk(node.get(key), f"{name}{'.' if matlab else '/'}{key}" if name else key, above)
        elif isinstance(node, h5py.Dataset) and node.dtype == h5py.ref_dtype:
            for number, reference in enumerate(np.ravel(node[()]), start=1):
                # A cell has a class of its own, and a struct array's field has none.
                parent, _, field = name.rpartition(".")
                cell = "MATLAB_class" in node.attrs or not parent
                child = f"{name}{{{number}}}" if cell else f"{parent}({number}).{field}"
                walk(node.file[reference] if reference else None, child, above)
        elif isinstance(node, h5py.Dataset) and not (
            node.attrs.get("MATLAB_class") in _NOT_SAMPLES or "MATLAB_empty" in node.attrs
        ):
            variables[name] = distinct.setdefault(
                node.id, _reversed(node) if matlab else Variable.of(node)
            )

    walk(file, "", ())
    return [choose_variable(path, variables, options.variable)]


def _reversed(dataset: Any) -> Variable:
    """MATLAB stores its axes in the opposite order."""
    return Variable(
        dataset.shape[::-1], dataset.dtype, lambda index: np.transpose(dataset[index[::-1]])
    )
