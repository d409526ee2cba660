"""WAV, RF64, Wave64 and FLAC."""

import re
from pathlib import Path

import soundfile

from sigdoa.recordings.notes import warn
from sigdoa.recordings.options import Options
from sigdoa.recordings.recording import Recording, Samples

# libsndfile's log has a line such as "data : 96000 (should be 4000)".
_STATED_SIZE = re.compile(r"^\s*(?:data|riff)[\w ]*: *(\d+) \(should be (\d+)\)", re.M | re.I)


def read(path: Path, options: Options) -> list[Recording]:
    file = soundfile.SoundFile(path)
    if any(int(stated) > int(found) + 8 for stated, found in _STATED_SIZE.findall(file.extra_info)):
        warn(f"{path} is truncated; using the {file.frames} samples that remain")
    dtype = {"PCM_16": "int16", "PCM_24": "float32", "FLOAT": "float32"}.get(
        file.subtype, "float64"
    )

    def read_block(start: int, stop: int) -> Samples:
        file.seek(start)
        block = file.read(stop - start, dtype, always_2d=True)
        if len(block) < stop - start:
            raise EOFError("it ends before the length that it states")
        return block.T

    return [Recording(file.channels, file.frames, read_block, file.samplerate, audio=True)]
