"""Files of interleaved channels: audio, SigMF and raw complex64."""

from pathlib import Path

import numpy as np

from sigdoa.errors import InputError
from sigdoa.recordings.recording import Recording, Samples, warn

AUDIO_SUFFIXES = (".wav", ".flac")
SIGMF_SUFFIXES = (".sigmf", ".sigmf-meta", ".sigmf-data", ".sigmf-collection")


def open_audio(path: Path) -> list[Recording]:
    import soundfile

    file = soundfile.SoundFile(path)
    if any(line.startswith("data") and "should be" in line for line in file.extra_info.split("\n")):
        warn(f"{path} is truncated; using the {file.frames} samples that remain")

    def read(start: int, stop: int) -> Samples:
        file.seek(start)
        block = file.read(stop - start, always_2d=True)
        if len(block) < stop - start:
            raise EOFError("it ends before the length that it states")
        return block.T

    return [Recording(file.channels, file.frames, read, file.samplerate, audio=True)]


def open_sigmf(path: Path) -> list[Recording]:
    """A recording, an archive, or a collection of one recording per sensor."""
    import sigmf

    file = sigmf.fromfile(path, skip_checksum=True)
    if isinstance(file, sigmf.SigMFCollection):
        names = file.get_stream_names()
        return [open_sigmf(path.parent / f"{name}.sigmf-meta")[0] for name in names]
    carriers = {capture.get("core:frequency") for capture in file.get_captures()} - {None, 0}
    if len(carriers) > 1:
        raise InputError(f"{path} has captures at {len(carriers)} frequencies; split it first")

    def read(start: int, stop: int) -> Samples:
        return file.read_samples(start, stop - start).reshape(stop - start, -1).T

    rate = file.get_global_field("core:sample_rate")
    return [Recording(file.num_channels, file.sample_count, read, rate, next(iter(carriers), None))]


def open_raw(path: Path) -> list[Recording]:
    """One sensor's complex64 samples, as GNU Radio's file sink writes them."""
    length, rest = divmod(path.stat().st_size, 8)
    if rest:
        warn(f"{path} ends in the middle of a sample, so it is truncated or not complex64")

    def read(start: int, stop: int) -> Samples:
        return np.fromfile(path, np.complex64, stop - start, offset=8 * start)[np.newaxis]

    return [Recording(1, length, read)]
