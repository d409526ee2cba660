"""Multi-channel samples that are read in blocks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sigdoa.errors import InputError

Samples = NDArray[Any]
Span = tuple[int, int]  # the first sample, and the one after the last
Point = tuple[float, ...]

_BLOCK_ENTRIES = 2**17


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Each format's library has its own exceptions for a bad file; they all become one message."""
    try:
        yield
    except (InputError, PermissionError, MemoryError):
        raise
    except ImportError as error:
        raise InputError(
            f"reading {name} needs a library that failed to import: {error}"
        ) from error
    except Exception as error:
        raise InputError(f"{name} is truncated, damaged or of another format: {error}") from error


@dataclass(frozen=True)
class Capture:
    """A stretch of samples, with what the file declares about it."""

    start: int
    stop: int
    frequency: float | None = None  # the carrier in Hz
    positions: tuple[Point, ...] | None = None  # metres, one for each channel
    calibrating: bool = False  # it holds a calibration signal


@dataclass(frozen=True)
class Recording:
    channels: int
    length: int
    read: Callable[[int, int], Samples]  # from start and stop to [M, stop - start]
    rate: float | None = None  # samples per second
    audio: bool = False
    declared: tuple[Capture, ...] = ()
    first_channel: int | None = None  # its place in the array, if the file declares it

    @property
    def captures(self) -> tuple[Capture, ...]:
        return self.declared or (Capture(0, self.length),)

    @cached_property
    def is_real(self) -> bool:
        return not np.iscomplexobj(self.read(0, 1))

    def blocks(self, span: Span, at_least: int = 1) -> list[Span]:
        """Nearly equal parts of `span`, each small enough for the processor's cache."""
        parts = max(1, (span[1] - span[0]) // max(_BLOCK_ENTRIES // self.channels, at_least))
        return list(
            pairwise(span[0] + (span[1] - span[0]) * part // parts for part in range(parts + 1))
        )

    def mapped(self, change: Callable[[Samples], Samples], **fields: Any) -> Self:
        return replace(self, read=lambda start, stop: change(self.read(start, stop)), **fields)


def joined(
    pieces: Sequence[tuple[int, Callable[[int, int], Samples]]],
) -> Callable[[int, int], Samples]:
    """One reader for (length, reader) pieces that follow each other."""
    edges = np.cumsum([0, *(length for length, _ in pieces)])

    def read(start: int, stop: int) -> Samples:
        first, last = edges.searchsorted(start, "right") - 1, edges.searchsorted(stop)
        parts = [
            pieces[n][1](max(start - edges[n], 0), min(stop, edges[n + 1]) - edges[n])
            for n in range(first, last)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    return read
