"""Raw samples from a stream, a window at a time."""

import itertools
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from sigdoa.errors import InputError
from sigdoa.recordings.formats.raw import Encoding
from sigdoa.recordings.options import Options, flag
from sigdoa.recordings.recording import Recording, Samples

_LARGEST_WINDOW = 2**29  # bytes


def windows_of(stream: BinaryIO, options: Options) -> Iterator[tuple[int, Recording]]:
    """Each window's first sample and its samples, until the input ends."""
    for name in ("format", "interleaved", "window"):
        if getattr(options, name) is None:
            raise InputError(f"standard input needs {flag(name)}")
    if options.start is not None or options.stop is not None:
        raise InputError("--start and --stop are for files")
    encoding = Encoding.named(options.format, options.interleaved or 1)
    size = options.in_samples("window", options.rate) or 1
    if size * encoding.size > _LARGEST_WINDOW:
        raise InputError(f"a --window from standard input holds at most {_LARGEST_WINDOW} bytes")
    for start in itertools.count(0, size):
        data = stream.read(size * encoding.size)
        if not start and data.startswith(b"RIFF"):  # as arecord writes unless it is told otherwise
            header = data.find(b"data") + 8
            data = data[header:] + stream.read(header)
        if len(data) < size * encoding.size:
            if not start:
                raise InputError(f"the input ended before its first --window of {size} samples")
            return
        yield (
            start,
            _in_memory(encoding.decode(np.frombuffer(bytearray(data), encoding.part)), options),
        )


def _in_memory(samples: Samples, options: Options) -> Recording:
    return Recording(
        len(samples), samples.shape[1], lambda start, stop: samples[:, start:stop], options.rate
    )
