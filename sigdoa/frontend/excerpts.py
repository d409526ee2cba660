"""Parts from all along a recording, which show what it is like without reading it all."""

import math

import numpy as np

from sigdoa.io.recording import Recording, Span
from sigdoa.support.batches import Batch

EXCERPTS = 8
_ENTRIES = 2**16


def evenly(spans: list[Span], most: int) -> list[Span]:
    return spans[:: math.ceil(len(spans) / most)]


def excerpts(recording: Recording, spans: list[Span]) -> list[Batch]:
    size = max(1024, _ENTRIES // recording.channels)
    step = max(size, sum(stop - start for start, stop in spans) // EXCERPTS)
    parts = [
        (first, min(first + size, stop))
        for start, stop in spans
        for first in range(start, stop, step)
    ]
    return [np.array(recording.read(*span)) for span in evenly(parts, 2 * EXCERPTS)]
