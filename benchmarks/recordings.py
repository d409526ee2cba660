"""Complex64 snapshots [M, N], saved into a folder in each format that the command reads."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io
import sigmf
import soundfile

Writer = Callable[[Any, Path], list[Path]]  # gives the paths to pass to the command


def _one_file(name: str, save: Callable[[Path, Any], object]) -> Writer:
    def write(x: Any, folder: Path) -> list[Path]:
        save(folder / name, x)
        return [folder / name]

    return write


def _raw(x: Any, folder: Path) -> list[Path]:
    paths = [folder / f"channel{number}.cfile" for number in range(len(x))]
    for path, channel in zip(paths, x, strict=True):
        np.ascontiguousarray(channel).tofile(path)
    return paths


def _hdf5(path: Path, x: Any) -> None:
    with h5py.File(path, "w") as file:
        file["x"] = x


def _sigmf(path: Path, x: Any) -> None:
    data = path.with_suffix(".sigmf-data")
    x.T.tofile(data)
    facts = {"core:datatype": "cf32_le", "core:num_channels": len(x)}
    sigmf.SigMFFile(data_file=data, global_info=facts, skip_checksum=True).tofile(path)


def _wav(path: Path, x: Any) -> None:
    """As many bytes of 16-bit audio: a 4 kHz tone from broadside, in noise."""
    rng, rate = np.random.default_rng(0), 48_000
    tone = 0.2 * np.cos(2 * np.pi * 4000 * np.arange(rate) / rate)[:, np.newaxis]
    with soundfile.SoundFile(path, "w", rate, len(x), "PCM_16") as file:
        for _ in range(4 * x.shape[1] // rate):
            file.write(tone + rng.uniform(-0.05, 0.05, (rate, len(x))))


WRITERS: dict[str, Writer] = {
    ".npy": _one_file("x.npy", np.save),
    "raw": _raw,
    "HDF5": _one_file("x.h5", _hdf5),
    "SigMF": _one_file("x.sigmf-meta", _sigmf),
    ".npz": _one_file("x.npz", np.savez),
    ".mat": _one_file("x.mat", lambda path, x: scipy.io.savemat(path, {"x": x})),
    "WAV": _one_file("x.wav", _wav),
    ".csv": _one_file("x.csv", lambda path, x: np.savetxt(path, x.T, "%.6g", ",")),
}
