"""Writing a simulated recording."""

import shutil
from pathlib import Path

import numpy as np

from sigdoa.io.outputs import existing_folder
from sigdoa.model.simulation import draw_snapshots
from sigdoa.support.batches import Batch, chunks
from sigdoa.support.errors import InputError
from sigdoa.support.files import replacing

# Readers ignore what follows the samples. The mark tells a simulation, which may be overwritten,
# from a real recording.
_MARK = b"simulated by sigdoa"
_BLOCK_ENTRIES = 2**19


def _is_simulated(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(_MARK)))
        return file.read() == _MARK


def _require_replaceable(path: Path) -> None:
    if path.exists() and not _is_simulated(path):
        raise InputError(f"{path} exists and is not a simulation; choose another name")


def write_sound(path: Path, sound: Batch, rate: int) -> None:
    """[sensors, samples] in .wav, at half of full scale."""
    import soundfile

    _require_replaceable(path)
    with replacing(path) as scratch:
        soundfile.write(scratch, sound.T / (2 * np.abs(sound).max()), rate, "PCM_24", format="WAV")
        with scratch.open("ab") as file:
            file.write(_MARK)


def write_simulation(path: Path, exact: Batch, snapshots: int, rng: np.random.Generator) -> None:
    """Complex64 [sensors, snapshots] in .npy."""
    if path.suffix != ".npy":
        raise InputError(f"simulate writes .npy and .wav files, not {path.name}")
    _require_replaceable(path)
    sensors = len(exact)
    if (size := 8 * sensors * snapshots) > shutil.disk_usage(existing_folder(path)).free:
        raise InputError(
            f"--snapshots {snapshots} needs {size / 1e9:.3g} GB, more than the disk has"
        )
    header = {"descr": "<c8", "fortran_order": True, "shape": (sensors, snapshots)}
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for part in chunks(snapshots, sensors, _BLOCK_ENTRIES):
            block = draw_snapshots(exact, part.stop - part.start, rng)
            file.write(block.astype("<c8").tobytes("F"))
        file.write(_MARK)
