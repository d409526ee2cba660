"""The header and the samples of WAV, RIFX, RF64 and Wave64, read from front to back."""

import io
import struct
from collections.abc import Callable
from typing import NamedTuple

import soundfile

from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError

MAGIC_BYTES = 4
_WAVE64 = b"riff"
_MAGICS = (b"RIFF", b"RIFX", b"RF64", b"BW64", _WAVE64)
_EXTENSIBLE = 0xFFFE
_LONGEST_HEADER = 2**26  # bytes
# By the format's tag and a value's bytes: libsndfile's name, and a type that holds it exactly.
_TYPES = {
    (1, 1): ("PCM_U8", "int16"),
    (1, 2): ("PCM_16", "int16"),
    (1, 3): ("PCM_24", "float32"),
    (1, 4): ("PCM_32", "float64"),
    (3, 4): ("FLOAT", "float32"),
    (3, 8): ("DOUBLE", "float64"),
    (6, 1): ("ALAW", "int16"),
    (7, 1): ("ULAW", "int16"),
}
_RAW_NAMES = {"PCM_U8": "u1", "PCM_16": "i2", "PCM_32": "i4", "FLOAT": "f4", "DOUBLE": "f8"}


class Wave(NamedTuple):
    tag: int
    channels: int
    rate: int
    size: int  # bytes for one instant
    order: str  # < or >
    data_bytes: int | None  # None if its writer did not know

    @property
    def is_real(self) -> bool:
        return True

    @property
    def is_compressed(self) -> bool:
        return (self.tag, self.size / self.channels) not in _TYPES

    @property
    def _types(self) -> tuple[str, str]:
        return _TYPES[self.tag, self.size // self.channels]

    @property
    def part(self) -> str | None:
        """NumPy's name for a stored value, if it has one."""
        return self.order + _RAW_NAMES[self._types[0]] if self._types[0] in _RAW_NAMES else None

    def decode(self, data: Batch) -> Batch:
        """The bytes of whole instants -> [channels, n]."""
        (subtype, dtype), endian = self._types, "BIG" if self.order == ">" else "LITTLE"
        layout = (self.rate, self.channels, subtype, endian, "RAW")
        with soundfile.SoundFile(io.BytesIO(data.data), "r", *layout) as file:
            return file.read(dtype=dtype, always_2d=True).T


def read_header(magic: bytes, read: Callable[[int], bytes], name: object) -> Wave | None:
    """`read` gives what follows the `magic`, and is left at the first sample. None if no WAV."""
    if magic not in _MAGICS:
        return None

    def take(count: int) -> bytes:
        if not 0 <= count <= _LONGEST_HEADER or len(data := read(count)) < count:
            raise InputError(f"{name} is truncated or damaged in its WAV header")
        return data

    # A chunk has a name and a size. Wave64 pads the name to 16 bytes, and counts both in the size.
    order, wide = ">" if magic == b"RIFX" else "<", magic == _WAVE64
    chunk, alignment = struct.Struct("<4s12xQ" if wide else f"{order}4sI"), 8 if wide else 2
    take(36 if wide else 8)
    chunks: dict[bytes, bytes] = {}
    while True:
        kind, size = chunk.unpack(take(chunk.size))
        size -= chunk.size * wide
        if kind == b"data":
            break
        body = take(size + -size % alignment)
        if kind in (b"fmt ", b"ds64"):
            chunks[kind] = body
    fields = chunks.get(b"fmt ", b"").ljust(26, b"\0")
    tag, channels, rate, instant, inner_tag = struct.unpack_from(f"{order}HHI4xH10xH", fields)
    if not (channels and instant and 0 < rate < 2**31):
        raise InputError(f"{name} is damaged: its WAV header does not describe its samples")
    if b"ds64" in chunks and size == 2**32 - 1:
        size = int.from_bytes(chunks[b"ds64"][8:16], "little")
    tag = inner_tag if tag == _EXTENSIBLE else tag
    return Wave(tag, channels, rate, instant, order, None if _is_placeholder(size) else size)


def _is_placeholder(size: int) -> bool:
    """A recorder that cannot go back writes zero, or about the most that the field can hold."""
    return size <= 0 or size > 2**62 or any(-(2**17) <= size - 2**bits <= 0 for bits in (31, 32))
