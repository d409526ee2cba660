"""WAV, RF64, Wave64 and FLAC."""

from functools import partial
from pathlib import Path

import soundfile

from sigdoa.io.formats.raw import read_instants
from sigdoa.io.formats.wave import MAGIC_BYTES, read_header
from sigdoa.io.layout import Opener
from sigdoa.io.recording import Recording
from sigdoa.support.batches import Batch


def read(path: Path, opener: Opener) -> list[Recording]:
    with path.open("rb") as file:
        wave, offset = read_header(file.read(MAGIC_BYTES), file.read, path), file.tell()
    present = path.stat().st_size - offset
    stated = (wave and wave.data_bytes) or present
    if wave is None or wave.is_compressed:
        recording = _compressed(opener.open_files.enter_context(soundfile.SoundFile(path)))
    else:
        length, reader = (
            min(stated, present) // wave.size,
            partial(read_instants, path, wave, offset),
        )
        recording = Recording(wave.channels, length, reader, True, wave.rate, audio=True)
    if stated > present:
        opener.warn(f"{path} is truncated; using the {recording.length} samples that remain")
    return [recording]


def _compressed(file: soundfile.SoundFile) -> Recording:
    def read_block(start: int, stop: int) -> Batch:
        file.seek(start)
        block = file.read(stop - start, "float32", always_2d=True)
        if len(block) < stop - start:
            raise EOFError("it ends before the length that it states")
        return block.T

    return Recording(file.channels, file.frames, read_block, True, file.samplerate, audio=True)
