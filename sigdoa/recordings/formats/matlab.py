"""MAT files. Variables are named as in MATLAB: `run.iq`, `runs(2).iq`, `cells{3}`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import matlab

from sigdoa.recordings.formats.variables import Variable, choose_variable, require_loadable
from sigdoa.recordings.options import Options


def read(path: Path, options: Options) -> list[Variable]:
    if matlab.matfile_version(str(path))[0] == 2:
        from sigdoa.recordings.formats import hdf5

        return hdf5.read(path, options, matlab=True)
    require_loadable(path, path.stat().st_size)
    require_loadable(path, 8 * sum(math.prod(shape) for _, shape, _ in matlab.whosmat(path)))
    contents = matlab.loadmat(path).items()
    found = (
        item for name, node in contents if not name.startswith("__") for item in _walk(node, name)
    )
    return [choose_variable(path, dict(found), options.variable)]


def _walk(node: Any, name: str) -> Iterator[tuple[str, Variable]]:
    if not isinstance(node, np.ndarray):
        return
    if not node.dtype.hasobject:
        yield name, Variable.of(node)
        return
    for number, element in enumerate(node.ravel("F"), start=1):
        if not node.dtype.names:
            yield from _walk(element, f"{name}{{{number}}}")
        for field in node.dtype.names or ():
            yield from _walk(element[field], f"{name}{f'({number})' * (node.size > 1)}.{field}")
