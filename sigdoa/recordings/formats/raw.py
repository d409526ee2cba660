"""Samples with no header: channel after channel, instant after instant."""

import re
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from sigdoa.errors import InputError
from sigdoa.recordings.notes import warn
from sigdoa.recordings.options import Options
from sigdoa.recordings.recording import Recording, Samples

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

    def decode(self, parts: Samples) -> Samples:
        """Whole instants -> [channels, n]."""
        values = parts.astype(np.promote_types(self.part, np.float32).newbyteorder("="), copy=False)
        if self.part.kind == "u":
            values -= np.iinfo(self.part).max / 2
        if self.is_complex:
            values = values.view(np.promote_types(values.dtype, np.complex64))
        return values.reshape(-1, self.channels).T

    def read(self, path: Path, offset: int, start: int, stop: int) -> Samples:
        count = (stop - start) * self.size // self.part.itemsize
        parts = np.fromfile(path, self.part, count, offset=offset + start * self.size)
        if len(parts) < count:
            raise EOFError("it ends before the length that it had")
        return self.decode(parts)


def read(path: Path, options: Options) -> list[Recording]:
    """By default, one sensor's complex64 samples, as GNU Radio's file sink writes them."""
    encoding = Encoding.named(options.format or "cf32_le", options.interleaved or 1)
    length, rest = divmod(path.stat().st_size, encoding.size)
    if rest:
        warn(f"{path} ends in the middle of a sample, so it is truncated or of another --format")
    return [Recording(encoding.channels, length, lambda a, b: encoding.read(path, 0, a, b))]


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
