"""From a stretch of samples to their moments, with the receiver's faults mended, in flat memory."""

import threading
from collections import Counter
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Self

import numpy as np

from sigdoa.frontend.baseband import Baseband
from sigdoa.frontend.faults.blanker import Blanker
from sigdoa.frontend.moments import Moments, as_complex, as_parts
from sigdoa.io.recording import Recording, Span
from sigdoa.support.batches import Batch, chunks, in_threads
from sigdoa.support.errors import InputError

_RUN = 16  # blocks that a thread takes at a time, and runs whose sums are held at a time


@dataclass(frozen=True)
class Sums:
    moments: Moments
    snapshots: float  # independent ones
    tally: Counter[str]  # the blanker's

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.moments + other.moments, self.snapshots + other.snapshots, self.tally + other.tally
        )


@dataclass(frozen=True)
class Reducer:
    blanker: Blanker
    baseband: Baseband | None = None
    redundancy: float = 1.0  # samples to one independent snapshot, without a baseband
    offset: Batch | None = None  # [M]
    offset_error: Batch | None = None  # [M, M], its covariance, if it is the mean of other samples
    balance: Batch | None = None  # a matrix on the real parts

    def sums(self, recording: Recording, spans: list[Span]) -> Sums:
        """A band is mended before it is cut out. Any other moments are left to `covariance`."""
        least = 4 * self.baseband.frame if self.baseband else 1
        blocks = [block for span in spans for block in recording.blocks(span, least)]
        reading = threading.Lock()  # a file has one position

        def of_block(block: Span) -> Sums:
            with reading:
                samples = recording.read(*block)
            parts, kept, tally = self.blanker(samples)
            if self.baseband is None:
                return Sums(Moments.of(parts, kept), kept / self.redundancy, tally)
            holes = np.count_nonzero(parts, axis=0) == 0 if kept < parts.shape[1] else None
            mended = parts if recording.is_real else self.mended(parts)
            band, redundancy = self.baseband.snapshots(mended, holes)
            moments = Moments.of(as_parts(band), band.any(0).sum())
            return Sums(moments, moments.count / redundancy, tally)

        @np.errstate(all="ignore")
        def of_run(run: slice) -> Sums:
            return reduce(add, map(of_block, blocks[run]))

        runs = chunks(len(blocks), 1, _RUN)
        rounds = (in_threads(of_run, runs[some]) for some in chunks(len(runs), 1, _RUN))
        total = reduce(add, (part for parts in rounds for part in parts))
        if not np.isfinite(total.moments.second).all():
            raise InputError("the samples are too large to be real data; is the format right?")
        return total

    def covariance(self, moments: Moments) -> Batch:
        """Of `sums`. A channel that is all zeros stays so."""
        if self.baseband or (self.offset is None and self.balance is None):
            return moments.covariance
        heard = as_complex(moments.second.diagonal()) != 0
        if self.offset is not None:
            moments = moments.about(self._offset_in(moments, self.offset) * heard)
        moments = moments if self.balance is None else moments.mapped(self.balance)
        return moments.covariance * np.outer(heard, heard)

    def _offset_in(self, moments: Moments, offset: Batch) -> Batch:
        """The two means, each weighted by the other's covariance.

        A loud source among the other samples leaves a trace in their mean. It must not be
        subtracted from samples that never held it.
        """
        if self.offset_error is None:
            return offset
        error, own = self.offset_error, offset
        loading = (1e-12 * error.trace().real or 1) * np.eye(len(error))
        for _ in range(2):  # the trace swells the first measure of the samples' own scatter
            both = error + moments.about(own).covariance / max(moments.count, 1) + loading
            own = offset + error @ np.linalg.solve(both, moments.mean - offset)
        return own

    def mended(self, parts: Batch) -> Batch:
        """Complex samples from their parts, as `covariance` would have them."""
        if self.offset is not None:
            zeros = np.flatnonzero(parts[0] == 0)
            holes = zeros[~parts[:, zeros].any(0)]
            parts = parts - as_parts(self.offset[:, np.newaxis])
            parts[:, holes] = 0
        return as_complex(parts if self.balance is None else self.balance @ parts)
