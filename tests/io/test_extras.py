"""What a file holds beside its samples is no obstacle, and no sample is lost for it."""

import gc
import shutil
import struct
import zipfile
from pathlib import Path

import h5py
import numpy as np
import psutil
import pytest
import scipy.io
import scipy.sparse
import soundfile

import sigdoa
from tests import signals

TONE = {"pitch": 0.04, "frequency": 4000, "rate": 48_000}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def x(rng):
    return signals.snapshots(rng, [20], 15, 4, 600)


def same(name, samples, **options):
    """The file gives what its samples give."""
    found = sigdoa.locate(name, **options)
    own = {k: v for k, v in options.items() if k not in ("columns", "variable")}
    expected = sigdoa.locate(samples, **own)
    assert (found.sensors, found.snapshots) == (expected.sensors, expected.snapshots)
    assert found.sources[0].angle_deg == pytest.approx(expected.sources[0].angle_deg, abs=1e-6)
    return found


def table(header, *columns):
    np.savetxt("x.csv", np.column_stack(columns), delimiter=",", header=header, comments="")
    return "x.csv"


@pytest.mark.parametrize("header", ["E,N,W,S", "t,n,sample,index", "R,I,X,Y", "time,T,row,samples"])
@pytest.mark.parametrize("dead", [False, True])
def test_no_column_is_dropped_for_its_name(rng, header, dead):
    sound = signals.audio(rng, 30, sensors=4, seconds=0.05) * [1, 1 - dead, 1, 1]
    same(table(header, sound), sound, columns="real", **TONE)


@pytest.mark.parametrize(
    "clock", [np.arange(2400) / 48e3, np.arange(2400) % 256, np.arange(2400) // 1000]
)
def test_a_clock_is_known_by_its_values(rng, clock):
    sound = signals.audio(rng, 30, sensors=4, seconds=0.05)
    same(table("a,b,c,d,t", sound, clock), sound, columns="real", **TONE)


def test_stated_columns_outrank_their_names(x):
    parts = x.T.copy().view(float)
    same(table("re0,re1,re2,re3,im0,im1,im2,im3", parts), x, columns="interleaved", spacing=0.5)
    np.savetxt("x.csv", x.T, delimiter=",")
    with pytest.raises(sigdoa.InputError, match="holds complex numbers"):
        sigdoa.locate("x.csv", spacing=0.5, columns="real")


@pytest.mark.parametrize(
    ("shape", "side"), [((1, 120), "rows"), ((120, 1), "columns"), ((6, 1, 20), "rows")]
)
def test_one_stated_sensor_is_not_many(rng, shape, side):
    with pytest.raises(sigdoa.InputError, match="sensors, not 1"):
        sigdoa.locate(signals.white(rng, *shape), spacing=0.5, sensors_in=side)


def test_stated_sensors_may_have_one_snapshot(x):
    assert sigdoa.locate(x[:, :1], spacing=0.5, sensors_in="rows").sensors == 4
    same(x.T[:, :, None], x, spacing=0.5, sensors_in="rows")


def test_hdf5_notes(x):
    with h5py.File("x.h5", "w") as file:
        file.update({"iq": x, "note": "run 7", "names": ["a", "bc"], "type": np.dtype("f4")})
        file.update({"blob": np.void(b"abc"), "none": h5py.Empty("f4"), "flag": True})
        file["broken"] = h5py.SoftLink("/nowhere")
        file.create_dataset("ragged", (2,), h5py.vlen_dtype("i4"))
        file["log"] = np.array([(1, "on")], [("at", "i4"), ("what", h5py.string_dtype())])
    assert not same("x.h5", x, spacing=0.5).warnings


def test_npz_notes(x):
    np.savez("x.npz", iq=x, note="run 7", day=np.datetime64("2020-01-01"), settings={"gain": 3})
    with zipfile.ZipFile("x.npz", "a") as archive:
        archive.writestr("README.txt", "run 7")
    assert not same("x.npz", x, spacing=0.5).warnings


def matlab_object(name):
    """Strings, dates and tables are of class 17, and point into a store at the file's end."""

    def element(kind, *parts):
        data = b"".join(parts)
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    def flags(kind):
        return element(6, struct.pack("<II", kind, 0))

    pointer = element(6, np.array([0xDD000000, 2, 1, 1, 1, 1], "<u4").tobytes())
    numbers = element(14, flags(13), element(5, struct.pack("<ii", 6, 1)), element(1), pointer)
    return element(
        14, flags(17), *(element(1, text) for text in (name, b"MCOS", b"datetime")), numbers
    )


@pytest.mark.parametrize("compressed", [False, True])
def test_matlab_objects_and_sparse_matrices(x, compressed):
    extras = {"mask": scipy.sparse.eye(30_000, format="csc"), "note": "run 7"}
    scipy.io.savemat("x.mat", {"iq": x, **extras}, do_compression=compressed)
    with Path("x.mat").open("ab") as file:
        file.write(matlab_object(b"start") + matlab_object(b"end"))
    assert not same("x.mat", x, spacing=0.5).warnings


def test_a_replaced_file_gives_its_own_answer(rng):
    gc.disable()
    try:
        for angle in (20, -40, 20):
            with h5py.File("new.h5", "w") as file:
                file["iq"] = x = signals.snapshots(rng, [angle], 15, 4, 600)
            shutil.copyfile("new.h5", "x.h5")
            same("x.h5", x, spacing=0.5)
    finally:
        gc.enable()


@pytest.mark.parametrize("name", ["x.h5", "link.h5", "x.flac", "x.wav", "x.npy"])
def test_files_are_closed_even_after_an_error(rng, tmp_path, name):
    sound = signals.audio(rng, 30, sensors=4, seconds=0.05)
    with h5py.File("x.h5", "w") as file, h5py.File("link.h5", "w") as link:
        file["sound"], link["sound"] = sound, h5py.ExternalLink("x.h5", "sound")
    np.save("x.npy", sound)
    for audio in ("x.flac", "x.wav"):
        soundfile.write(audio, sound, 48_000)
    assert sigdoa.locate(name, **TONE).fits
    with pytest.raises(sigdoa.InputError) as kept:  # whose traceback holds every frame
        sigdoa.locate(name, sources=9, **TONE)
    assert "at most 3" in str(kept.value)
    assert not [file for file in psutil.Process().open_files() if str(tmp_path) in file.path]
