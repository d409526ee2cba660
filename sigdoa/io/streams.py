"""Standard input as a recording, which holds only the samples that are still needed."""

import math
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from sigdoa.io.formats.raw import Codec, Encoding
from sigdoa.io.layout import Layout
from sigdoa.io.recording import Recording
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError

if TYPE_CHECKING:
    from sigdoa.io.formats.wave import Wave

_NAME = "standard input"
_LARGEST_WINDOW = 2**29  # bytes
_PIECE = 2**24  # bytes read at a time


@dataclass
class _Buffer:
    stream: BinaryIO
    codec: Codec
    data: bytearray
    end: float  # the byte at which the samples stop
    first: int = 0  # the place of `data` among the samples' bytes

    def wait(self, start: int, stop: int) -> bool:
        low, high = start * self.codec.size, stop * self.codec.size
        if high - low > _LARGEST_WINDOW:
            raise InputError(f"a --window from {_NAME} holds at most {_LARGEST_WINDOW} bytes")
        while high <= self.end:
            past = min(low - self.first, len(self.data))
            del self.data[:past]
            self.first += past
            if (missing := high - self.first - len(self.data)) <= 0:
                return True
            if not (piece := self.stream.read(min(missing, _PIECE))):
                break
            self.data += piece
        return False

    def read(self, start: int, stop: int) -> Batch:
        low, high = (place * self.codec.size - self.first for place in (start, stop))
        return self.codec.decode(np.frombuffer(self.data[low:high], np.uint8))


def standard_input(layout: Layout) -> Recording:
    from sigdoa.io.formats.wave import MAGIC_BYTES, read_header  # libsndfile is slow to load

    if sys.stdin is None or sys.stdin.closed:
        raise InputError(f"{_NAME} is closed")
    stream = sys.stdin.buffer
    if not (magic := stream.read(MAGIC_BYTES)):
        raise InputError(f"{_NAME} is empty")
    wave = read_header(magic, stream.read, _NAME)
    codec = _believed(wave, layout) if wave else _stated(layout)
    end = (wave and wave.data_bytes) or math.inf
    buffer = _Buffer(stream, codec, bytearray(b"" if wave else magic), end)
    rate, audio = (wave.rate, codec.is_real) if wave else (None, False)
    return Recording(
        codec.channels, sys.maxsize, buffer.read, codec.is_real, rate, audio, wait=buffer.wait
    )


def _stated(layout: Layout) -> Encoding:
    if layout.format is None or layout.interleaved is None:
        raise InputError(f"{_NAME} needs --format and --interleaved, unless it is WAV")
    return Encoding.named(layout.format, layout.interleaved)


def _believed(wave: "Wave", layout: Layout) -> Codec:
    """Options must agree with the header. A complex --format pairs its channels as I and Q."""
    if wave.is_compressed:
        raise InputError(f"{_NAME} is compressed WAV; send it as PCM")
    stated = Encoding.named(layout.format, 1) if layout.format else None
    channels, odd = divmod(wave.channels, 2 if stated and stated.is_complex else 1)
    other_type = stated and (wave.part is None or stated.part != wave.part)
    if odd or other_type or layout.interleaved not in (None, channels):
        raise InputError(
            f"{_NAME} is WAV with {wave.channels} channels of {8 * wave.size // wave.channels} "
            "bits, which is not what --format and --interleaved say; leave them out"
        )
    return stated._replace(channels=channels) if stated and stated.is_complex else wave
