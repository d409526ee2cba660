"""Multi-channel samples that are read in blocks."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sigdoa.errors import InputError

Samples = NDArray[Any]

_BLOCK_ENTRIES = 2**19


class RecordingWarning(UserWarning):
    """Something about a recording that its owner should know."""


def warn(message: str) -> None:
    warnings.warn(message, RecordingWarning, stacklevel=2)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Each format's library has its own exceptions for a bad file; they all become one message."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path} is truncated, damaged or of another format: {error}") from error


@dataclass(frozen=True)
class Recording:
    sensors: int
    length: int
    read: Callable[[int, int], Samples]  # from start and stop to [M, stop - start]
    rate: float | None = None  # samples per second
    frequency: float | None = None  # the carrier in Hz, if the file states it
    audio: bool = False

    @property
    def is_real(self) -> bool:
        return not np.iscomplexobj(self.read(0, 1))

    def spans(self, start: int, stop: int, at_least: int = 1) -> list[tuple[int, int]]:
        """Nearly equal blocks, each small enough for the processor's cache."""
        size = max(_BLOCK_ENTRIES // self.sensors, at_least)
        edges = np.linspace(start, stop, max(1, (stop - start) // size) + 1).astype(int).tolist()
        return list(pairwise(edges))

    def mapped(self, change: Callable[[Samples], Samples]) -> Self:
        return replace(self, read=lambda start, stop: change(self.read(start, stop)))
