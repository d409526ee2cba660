"""Arrays that are fetched by slices, and choosing one from a file of named arrays."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from sigdoa.io.layout import Opener
from sigdoa.model.layout import MAX_SENSORS
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError

MAX_LOADED_BYTES = 2 * 10**9  # for the formats that cannot be read in blocks

# The words for the two parts of a complex number. "i" is real beside "q", and imaginary beside "r".
_PARTS = [
    ({"re", "real", "r"}, {"im", "imag", "imaginary", "i", "j"}),
    ({"i", "in", "inphase"}, {"q", "quad", "quadrature"}),
]


def complex_parts(names: list[str]) -> tuple[list[int], list[int]] | None:
    """Which of the names are of real parts, and which of as many imaginary ones."""
    words = [
        set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", n).lower())) for n in names
    ]
    for real, imaginary in _PARTS:
        first, second = (
            [k for k, own in enumerate(words) if own & part] for part in (real, imaginary)
        )
        if first and len(first) == len(second) and not set(first) & set(second):
            return first, second
    return None


@dataclass(frozen=True)
class Variable:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    fetch: Callable[[tuple[Any, ...]], Any]
    sensors_in: str | None = None  # rows or columns of its last two axes, if that is stated

    @classmethod
    def of(cls, array: Any, sensors_in: str | None = None) -> Self:
        return cls(array.shape or (), array.dtype, array.__getitem__, sensors_in)

    @property
    def sensor_axis(self) -> int | None:
        if self.sensors_in is None or len(self.shape) < 2:
            return None
        return len(self.shape) - (2 if self.sensors_in == "rows" else 1)

    @cached_property
    def axes(self) -> list[int]:
        """All but those of length one, unless that is the sensors'."""
        return [k for k, side in enumerate(self.shape) if side != 1 or k == self.sensor_axis]

    @property
    def sides(self) -> list[int]:
        return [self.shape[axis] for axis in self.axes]

    @property
    def fields(self) -> tuple[str, str] | None:
        """Of the real and the imaginary part, if the type is a compound that has them."""
        names = list(self.dtype.names or ())
        parts = ([0], [1]) if names == ["f0", "f1"] else complex_parts(names)
        if parts is None or len(parts[0]) > 1:
            return None
        found = names[parts[0][0]], names[parts[1][0]]
        return found if all(self.dtype[name].kind in "iuf" for name in found) else None

    @property
    def is_complex(self) -> bool:
        return self.dtype.kind == "c" or self.fields is not None

    @property
    def is_numeric(self) -> bool:
        return self.is_complex or self.dtype.kind in "iuf"

    def take(self, *slices: slice | int) -> Batch:
        """One slice or index for each of `sides`."""
        chosen = dict(zip(self.axes, slices, strict=True))
        values = np.asarray(self.fetch(tuple(chosen.get(k, 0) for k in range(len(self.shape)))))
        if fields := self.fields:
            return values[fields[0]] + 1j * values[fields[1]]
        return values


def require_loadable(path: Path, size: int, limit: int = MAX_LOADED_BYTES) -> None:
    if size > limit:
        raise InputError(
            f"{path} is past the {limit / 1e6:.0f} MB limit of its format; save it as .npy or HDF5"
        )


def _could_be_samples(variable: Variable) -> bool:
    """Rather than a time axis, a setting or the sensors' positions."""
    sides = sorted(variable.sides)
    if variable.is_complex or len(sides) < 2:
        return variable.is_complex and bool(sides)
    return sides[0] > 3 or sides[-1] > MAX_SENSORS or (sides[0] == 3 and len(sides) > 2)


def choose_variable(path: Path, variables: dict[str, Variable], opener: Opener) -> Variable:
    """The named variable, or the only one that could hold an array's samples.

    Links give one variable several names.
    """
    numeric = {name: variable for name, variable in variables.items() if variable.is_numeric}

    def listing(names: dict[str, Variable]) -> str:
        return ", ".join(f"{name} {list(variable.shape)}" for name, variable in names.items())

    if (wanted := opener.layout.variable) is not None:
        if wanted.lstrip("/") not in numeric:
            raise InputError(f"{path} has no array {wanted!r}; it holds {listing(numeric)}")
        return numeric[wanted.lstrip("/")]
    names = {id(variable): name for name, variable in reversed(numeric.items()) if variable.sides}
    arrays = {name: variable for name, variable in numeric.items() if name in names.values()}
    if not arrays:
        compounds = [
            f"; nothing says how to read the fields {v.dtype.names}"
            for v in variables.values()
            if v.dtype.names
        ]
        raise InputError(f"{path} holds no array of numbers{''.join(compounds[:1])}")
    largest = max(arrays, key=lambda name: math.prod(arrays[name].shape))
    plausible = {n: v for n, v in arrays.items() if _could_be_samples(v) or n == largest}
    if len(arrays) > 1 and not any(map(_could_be_samples, arrays.values())):
        plausible = arrays
    if len(plausible) > 1:
        raise InputError(f"{path} holds {listing(plausible)}; choose one with --variable")
    if len(arrays) > 1:
        opener.warn(f"using {listing(plausible)} of the arrays in {path}; --variable names another")
    return arrays[largest]
