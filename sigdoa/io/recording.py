"""Multi-channel samples that are read in blocks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError

Span = tuple[int, int]  # the first sample, and the one after the last
Point = tuple[float, ...]

_BLOCK_ENTRIES = 2**17
HELD_ENTRIES = 2**20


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


class Aperture(NamedTuple):
    """Where the array faces, in degrees."""

    heading: float | None  # of +x, clockwise from north
    tilt: tuple[float, float]  # the elevation of +x, and the roll about it


@dataclass(frozen=True)
class Capture:
    """A stretch of samples, with what the file declares about it."""

    start: int
    stop: int
    frequency: float | None = None  # the carrier in Hz
    positions: tuple[Point, ...] | None = None  # metres, one for each channel
    calibrating: bool = False  # it holds a calibration signal
    aperture: Aperture | None = None


@dataclass(frozen=True)
class Recording:
    channels: int
    length: int
    read: Callable[[int, int], Batch]  # from start and stop to [M, stop - start]
    is_real: bool
    rate: float | None = None  # samples per second
    audio: bool = False
    declared: tuple[Capture, ...] = ()
    first_channel: int | None = None  # its place in the array, if the file declares it
    origin: int = 0  # its first sample's index, in a count that it shares with other files
    # A stream has no known length. This forgets what lies before a span, waits for the rest, and
    # says whether that came.
    wait: Callable[[int, int], bool] | None = None

    @property
    def captures(self) -> tuple[Capture, ...]:
        return self.declared or (Capture(0, self.length),)

    def blocks(self, span: Span, at_least: int = 1) -> list[Span]:
        """Nearly equal parts of `span`, each small enough for the processor's cache."""
        parts = max(1, (span[1] - span[0]) // max(_BLOCK_ENTRIES // self.channels, at_least))
        return list(
            pairwise(span[0] + (span[1] - span[0]) * part // parts for part in range(parts + 1))
        )

    def holding(self, span: Span) -> Self:
        """For reading a span several times. A short one is kept in memory."""
        if (span[1] - (first := span[0])) * self.channels > HELD_ENTRIES:
            return self
        samples = self.read(*span)
        return replace(self, read=lambda start, stop: samples[:, start - first : stop - first])

    def from_origin(self, origin: int) -> Self:
        """Without the samples before that index."""
        if not (skip := origin - self.origin):
            return self
        later = (c for c in self.declared if c.stop > skip)
        return replace(
            self,
            length=self.length - skip,
            read=lambda start, stop: self.read(start + skip, stop + skip),
            declared=tuple(
                replace(c, start=max(c.start - skip, 0), stop=c.stop - skip) for c in later
            ),
            origin=origin,
        )

    def mapped(self, change: Callable[[Batch], Batch], **fields: Any) -> Self:
        return replace(self, read=lambda start, stop: change(self.read(start, stop)), **fields)


def joined(
    pieces: Sequence[tuple[int, Callable[[int, int], Batch]]],
) -> Callable[[int, int], Batch]:
    """One reader for (length, reader) pieces that follow each other."""
    edges = np.cumsum([0, *(length for length, _ in pieces)])

    def read(start: int, stop: int) -> Batch:
        first, last = edges.searchsorted(start, "right") - 1, edges.searchsorted(stop)
        parts = [
            pieces[n][1](max(start - edges[n], 0), min(stop, edges[n + 1]) - edges[n])
            for n in range(first, last)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    return read
