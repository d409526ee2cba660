"""Samples with no header: channel after channel, instant after instant."""

import re
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from sigdoa.io.layout import Opener
from sigdoa.io.recording import Recording
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError

_TYPE = re.compile(r"([cr])(f32|f64|i32|i16|u32|u16|i8|u8)(_le|_be)?")
_WILD_RANGE = 1e12
_EXAMINED = 8192  # samples


class Encoding(NamedTuple):
    part: np.dtype[Any]  # of a real sample, or of each half of a complex one
    is_complex: bool
    channels: int

    @classmethod
    def named(cls, name: object, channels: int) -> Self:
        """By SigMF's names. Without an ending, little-endian is meant."""
        if not (match := _TYPE.fullmatch(str(name))):
            raise InputError(f"{name!r} is no sample type; some are cu8, ci16_le, cf32_le, ri16_le")
        order = ">" if match[3] == "_be" else "<"
        return cls(
            np.dtype(f"{order}{match[2][0]}{int(match[2][1:]) // 8}"), match[1] == "c", channels
        )

    @property
    def size(self) -> int:
        """Bytes for one instant."""
        return self.part.itemsize * (1 + self.is_complex) * self.channels

    @property
    def is_real(self) -> bool:
        return not self.is_complex

    def decode(self, data: Batch) -> Batch:
        """The bytes of whole instants, which it may overwrite -> [channels, n]."""
        parts = data.view(self.part)
        values = parts.astype(np.promote_types(self.part, np.float32).newbyteorder("="), copy=False)
        if self.part.kind == "u":
            values -= np.iinfo(self.part).max / 2
        if self.is_complex:
            values = values.view(np.promote_types(values.dtype, np.complex64))
        return values.reshape(-1, self.channels).T


class Codec(Protocol):
    @property
    def channels(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def is_real(self) -> bool: ...
    def decode(self, data: Batch) -> Batch: ...


def read_instants(path: Path, codec: Codec, offset: int, start: int, stop: int) -> Batch:
    """From a file whose samples begin at the byte `offset`."""
    count = (stop - start) * codec.size
    data = np.fromfile(path, np.uint8, count, offset=offset + start * codec.size)
    if len(data) < count:
        raise EOFError("it ends before the length that it had")
    return codec.decode(data)


def read(path: Path, opener: Opener) -> list[Recording]:
    """By default, one sensor's complex64 samples, as GNU Radio's file sink writes them."""
    encoding = Encoding.named(opener.layout.format or "cf32_le", opener.layout.interleaved or 1)
    length, rest = divmod(path.stat().st_size, encoding.size)
    if rest:
        opener.warn(
            f"{path} ends in the middle of a sample, so it is truncated or of another --format"
        )
    reader = partial(read_instants, path, encoding, 0)
    return [Recording(encoding.channels, length, reader, encoding.is_real)]


def require_complex64(recording: Recording, path: Path) -> None:
    """Refuse bytes that were taken for complex64 without --format, and are plainly not."""
    if recording.channels == 1:
        raise InputError(
            f"{path} is of no known format; for raw samples give one file for each sensor, "
            "or --interleaved and --format"
        )
    samples = recording.read(0, min(recording.length, _EXAMINED))
    parts = np.ascontiguousarray(samples, np.complex128).view(float)
    sizes = np.abs(parts[np.isfinite(parts) & (parts != 0)])
    if len(sizes) > 100 and np.quantile(sizes, 0.9) > _WILD_RANGE * np.quantile(sizes, 0.1):
        raise InputError(f"{path} makes no sense as complex64; give its sample type by --format")
    # In real samples, a value goes with the next in the same way wherever it stands. In complex
    # ones, I goes with its own Q in another way than Q does with the next I.
    parts = np.nan_to_num(parts, posinf=0, neginf=0)
    parts = (parts - parts.mean(-1, keepdims=True)) / (parts.std(-1, keepdims=True) + 1e-300)
    pairs = max(samples.shape[1] - 1, 1)
    within, between = (
        parts[:, k:-2:2][:, :pairs] @ parts[:, k + 1 :: 2][:, :pairs].T / pairs for k in (0, 1)
    )
    size = np.linalg.norm(within + between) / 2
    if size > 5 * len(parts) / pairs**0.5 and np.linalg.norm(within - between) < size / 4:
        raise InputError(f"{path} seems to hold real samples; give --format rf32_le or cf32_le")
