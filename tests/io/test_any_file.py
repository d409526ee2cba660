"""Any scene in any format gives the same angles, and any damage an answer or a one-line error."""

import contextlib
import json
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import sigdoa
from tests import signals

TYPES = {
    "ci8": "i1",
    "cu8": "u1",
    "ci16_le": "<i2",
    "cu16_be": ">u2",
    "ci32_be": ">i4",
    "cf32_be": ">f4",
    "cf64_le": "<f8",
}


def scene(rng):
    """Whole numbers that every sample type holds exactly."""
    sensors = int(rng.integers(4, 10))
    x = signals.snapshots(rng, [rng.uniform(-50, -15), rng.uniform(15, 50)], 8, sensors, 600)
    return np.rint(6 * x.view(float)).view(complex)


def parts(x):
    return np.ascontiguousarray(x.T).view(float)  # [n, 2 M]


def encoded(x, name):
    return (parts(x) + (name[1] == "u") * 2.0 ** (8 * np.dtype(TYPES[name]).itemsize - 1)).astype(
        TYPES[name]
    )


def raw(x, rng):
    name = rng.choice(list(TYPES))
    encoded(x, name).tofile("x.bin")
    return "x.bin", {"format": name, "interleaved": len(x)}


def raw_real_pairs(x, rng):
    parts(x).astype("<i2").tofile("x.bin")
    return "x.bin", {"format": "ri16_le", "interleaved": 2 * len(x), "iq": True}


def sigmf(x, rng):
    name = rng.choice(list(TYPES))
    encoded(x, name).tofile("x.sigmf-data")
    Path("x.sigmf-meta").write_text(
        json.dumps({"global": {"core:datatype": name, "core:num_channels": len(x)}})
    )
    return "x.sigmf-meta", {}


def compound(x, rng):
    names = [
        ("r", "i"),
        ("I", "Q"),
        ("real", "imag"),
        ("data_re", "data_im"),
        ("InPhase", "Quadrature"),
    ][rng.integers(5)]
    values = np.empty(x.shape, [(str(name), "i2") for name in rng.permutation([*names, "flags"])])
    values[names[0]], values[names[1]] = x.real, x.imag
    return values


def laid_out(x, rng):
    """Either way round, and perhaps in frames."""
    x = x.T if (columns := rng.random() < 0.5) else x
    if rng.random() < 0.5:
        return x, {}
    return np.stack(np.split(x, 3, int(not columns))), {
        "sensors_in": "columns" if columns else "rows"
    }


def npy(x, rng):
    values, options = laid_out([x, x.astype(">c8"), compound(x, rng)][rng.integers(3)], rng)
    np.save("x.npy", values)
    return "x.npy", options


def npy_with_an_axis_of_parts(x, rng):
    np.savez_compressed("x.npz", x=np.stack([x.real, x.imag], -1), time=np.arange(600))
    return "x.npz", {"iq": True}


def hdf5(x, rng):
    values, options = laid_out(compound(x, rng), rng)
    with h5py.File("other.h5", "w") as file:
        file["samples"] = values
    with h5py.File("x.h5", "w") as file:
        file["run/iq"] = h5py.ExternalLink("other.h5", "samples") if rng.random() < 0.5 else values
        file["latest"], file["run/loop"], file["broken"] = map(
            h5py.SoftLink, ["/run/iq", "/run", "/gone"]
        )
    return "x.h5", options


def mat(x, rng):
    cells, runs = np.empty((1, 2), object), np.empty(2, [("iq", object)])
    cells[0, 0], cells[0, 1], runs[0], runs[1] = "a note", x, (x.conj(),), (x,)
    scipy.io.savemat("x.mat", {"cells": cells, "runs": runs}, do_compression=rng.random() < 0.5)
    return "x.mat", {"variable": rng.choice(["cells{2}", "runs(2).iq"])}


def mat73(x, rng):
    with h5py.File("x.mat", "w", userblock_size=512) as file:
        for number, values in enumerate([x.conj(), x]):
            file[f"#refs#/{number}"] = np.rec.fromarrays(
                [values.T.real, values.T.imag], [("real", "i2"), ("imag", "i2")]
            )
        file.create_dataset(
            "runs/iq", data=[[file[f"#refs#/{n}"].ref] for n in range(2)], dtype=h5py.ref_dtype
        )
    with Path("x.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return "x.mat", {"variable": "runs(2).iq", "sensors_in": "rows"}


def audio(x, rng):
    name, kind = [("x.wav", "WAV"), ("x.wav", "RF64"), ("x.w64", "W64")][rng.integers(3)]
    soundfile.write(
        name, parts(x) / 256, 48_000, rng.choice(["PCM_16", "PCM_24", "FLOAT"]), format=kind
    )
    return name, {"iq": True}


def csv(x, rng):
    columns = dict(
        zip([f"{part}{m}" for m in range(len(x)) for part in "IQ"], parts(x).T, strict=True)
    )
    names = list(columns)
    for name, values in ("time", np.arange(600).cumsum() // 900 / 1e3), ("", np.arange(600)):
        names.insert(rng.integers(len(names) + 1), name)
        columns[name] = values
    header = ",".join(names) if rng.random() < 0.5 else ""
    np.savetxt(
        "x.csv",
        np.transpose([columns[name] for name in names]),
        "%g",
        ",",
        header=header,
        comments="",
    )
    return "x.csv", {}


WRITERS = [raw, raw_real_pairs, sigmf, npy, npy_with_an_axis_of_parts, hdf5, mat, mat73, audio, csv]


@contextlib.contextmanager
def written(write, seed):
    rng = np.random.default_rng(seed)
    x = scene(rng)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield rng, x, *write(x, rng)


@pytest.mark.parametrize("write", WRITERS)
@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_any_scene_in_any_format_gives_the_same_angles(write, seed):
    with written(write, seed) as (_, x, name, options):
        found, expected = sigdoa.locate(name, spacing=0.5, **options), sigdoa.locate(x, spacing=0.5)
    assert len(expected.sources) >= 2
    within = 0.05 if write in (raw, sigmf) else 1e-4  # unsigned types centre between two values
    assert [s.angle_deg for s in found.sources] == pytest.approx(
        [s.angle_deg for s in expected.sources], abs=within
    )


@pytest.mark.parametrize("write", WRITERS)
@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_a_damaged_file_gives_an_answer_or_an_error(write, seed):
    with written(write, seed) as (rng, _, name, options):
        path = rng.choice(sorted(Path().glob("x.*")))
        data = np.fromfile(path, np.uint8)
        places = (len(data) * rng.random(8) ** 4).astype(int)  # mostly in the header
        data[places[: rng.integers(9)]] = rng.integers(256)
        data[: rng.choice([len(data), places[-1] + 1])].tofile(path)
        try:
            answer = json.dumps(
                sigdoa.locate(name, spacing=0.5, **options).as_json(), allow_nan=False
            )
        except sigdoa.InputError as error:
            answer = str(error)
    assert answer
