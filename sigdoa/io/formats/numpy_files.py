""".npy and .npz."""

import zipfile
from pathlib import Path

import numpy as np

from sigdoa.io.formats.variables import Variable, choose_variable, require_loadable
from sigdoa.io.layout import Opener


def read(path: Path, opener: Opener) -> list[Variable]:
    variables = _archive(path) if path.suffix.lower() == ".npz" else {path.stem: _mapped(path)}
    return [choose_variable(path, variables, opener)]


def _mapped(path: Path) -> Variable:
    """Mapped afresh for each block, as pages count as memory for as long as they are mapped."""
    header = np.load(path, mmap_mode="r")
    layout = (
        header.dtype,
        "c",
        header.offset,
        header.shape,
        "C" if header.flags.c_contiguous else "F",
    )
    return Variable(header.shape, header.dtype, lambda index: np.memmap(path, *layout)[index])  # type: ignore[call-overload]


def _archive(path: Path) -> dict[str, Variable]:
    with zipfile.ZipFile(path) as archive:
        require_loadable(path, sum(member.file_size for member in archive.infolist()))
    variables = {}
    with np.load(path) as arrays:
        for name in arrays.files:
            try:
                variables[name] = Variable.of(np.asarray(arrays[name]))  # or the bytes of a note
            except ValueError as error:
                if "pickle" not in str(error):  # notes and settings saved beside the samples
                    raise
    return variables
