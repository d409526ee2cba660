"""Files of named arrays: .npy, .npz, .mat and HDF5."""

import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from sigdoa.errors import InputError
from sigdoa.model.array import MIN_SENSORS
from sigdoa.recordings.recording import Samples, reading

MAX_LOADED_BYTES = 2 * 10**9  # for the formats that cannot be read in blocks


@dataclass(frozen=True)
class Variable:
    """An array that is fetched by slices."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    fetch: Callable[[tuple[Any, ...]], Any]

    @classmethod
    def of(cls, array: Any) -> Self:
        return cls(array.shape or (), array.dtype, array.__getitem__)

    @property
    def sides(self) -> list[int]:
        """The shape without its axes of length one."""
        return [side for side in self.shape if side != 1]

    @property
    def is_complex(self) -> bool:
        return self.dtype.kind == "c" or len(self.dtype.names or ()) == 2

    @property
    def is_numeric(self) -> bool:
        return self.is_complex or self.dtype.kind in "iuf"

    def take(self, *slices: slice) -> Samples:
        """One slice for each of `sides`."""
        remaining = iter(slices)
        index = tuple(0 if side == 1 else next(remaining) for side in self.shape)
        values = np.asarray(self.fetch(index))
        if names := values.dtype.names:  # how MATLAB and others keep complex numbers in HDF5
            real, imaginary = reversed(names) if names[0].lower().startswith("im") else names
            return values[real] + 1j * values[imaginary]
        return values


def require_loadable(path: Path, size: int, limit: int = MAX_LOADED_BYTES) -> None:
    if size > limit:
        raise InputError(
            f"{path} is past the {limit / 1e6:.0f} MB limit of its format; save it as .npy or HDF5"
        )


def npy_variables(path: Path) -> dict[str, Variable]:
    header = np.load(path, mmap_mode="r")
    order = "C" if header.flags.c_contiguous else "F"
    layout = (header.dtype, "c", header.offset, header.shape, order)
    # Mapped afresh for each block, because pages count as memory for as long as they are mapped.
    return {
        path.stem: Variable(header.shape, header.dtype, lambda i: np.memmap(path, *layout)[i])  # type: ignore[call-overload]
    }


def npz_variables(path: Path) -> dict[str, Variable]:
    with zipfile.ZipFile(path) as archive:
        require_loadable(path, sum(member.file_size for member in archive.infolist()))
    variables = {}
    with np.load(path) as arrays:
        for name in arrays.files:
            try:
                variables[name] = Variable.of(arrays[name])
            except ValueError as error:
                if "pickle" not in str(error):  # notes and settings saved beside the samples
                    raise
    return variables


def mat_variables(path: Path) -> dict[str, Variable]:
    from pymatreader import read_mat, whosmat

    require_loadable(path, path.stat().st_size)
    require_loadable(path, 8 * sum(int(np.prod(shape)) for _, shape, _ in whosmat(path)))

    def walk(node: Any, name: str) -> Iterator[tuple[str, Variable]]:
        if isinstance(node, dict):
            for key, child in node.items():
                yield from walk(child, f"{name}.{key}" if name else key)
        elif isinstance(node, np.ndarray):
            yield name, Variable.of(node)

    return dict(walk(read_mat(path), ""))


def hdf5_variables(path: Path) -> dict[str, Variable]:
    import h5py

    file = h5py.File(path)  # closed when its last dataset is released
    names: list[str] = []
    file.visit(names.append)
    return {name: Variable.of(file[name]) for name in names if isinstance(file[name], h5py.Dataset)}


ARRAY_READERS = {
    ".npy": npy_variables,
    ".npz": npz_variables,
    ".mat": mat_variables,
    ".h5": hdf5_variables,
    ".hdf5": hdf5_variables,
    ".hdf": hdf5_variables,
}


def choose_variable(path: Path, wanted: str | None) -> Variable:
    """The named variable, or the only one that could hold an array's samples."""
    with reading(path):
        variables = ARRAY_READERS[path.suffix.lower()](path)
    numeric = {name: variable for name, variable in variables.items() if variable.is_numeric}

    def listing(names: dict[str, Variable]) -> str:
        return ", ".join(f"{name} {list(variable.shape)}" for name, variable in names.items())

    if wanted is not None:
        if wanted.lstrip("/") not in numeric:
            raise InputError(f"{path} has no array {wanted!r}; it holds {listing(numeric)}")
        return numeric[wanted.lstrip("/")]
    plausible = {
        name: variable
        for name, variable in numeric.items()
        if max(variable.shape, default=0) >= MIN_SENSORS
        and (
            variable.is_complex or (min(variable.sides) >= MIN_SENSORS and len(variable.sides) > 1)
        )
    } or numeric
    if not plausible:
        raise InputError(f"{path} holds no array of numbers")
    if len(plausible) > 1:
        raise InputError(f"{path} holds {listing(plausible)}; choose one with --variable")
    return next(iter(plausible.values()))
