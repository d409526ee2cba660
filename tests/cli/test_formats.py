from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import sigmf
import soundfile

from tests import signals

TRUTH = [-20.0, 11.0]
X = signals.snapshots(np.random.default_rng(0), TRUTH, 10, 12, 400).astype(np.complex64)
RIGHT = pytest.approx(TRUTH, abs=0.15)


def hdf5(x):
    with h5py.File("x.h5", "w") as file:
        file["run/iq"], file["time"], file["rate"] = x, np.arange(400), 1e6
    return "x.h5"


def mat73(x):
    with h5py.File("x.mat", "w", userblock_size=512) as file:
        file["x"] = np.rec.fromarrays([x.T.real, x.T.imag], names="real,imag")
        file["x"].attrs["MATLAB_class"] = np.bytes_("single")
    with Path("x.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return "x.mat"


def write_sigmf(name, x):
    x.T.tofile(f"{name}.sigmf-data")
    facts = {"core:datatype": "cf32_le", "core:num_channels": len(x), "core:sample_rate": 1e6}
    file = sigmf.SigMFFile(data_file=f"{name}.sigmf-data", global_info=facts)
    file.add_capture(0, {"core:frequency": 299_792_458.0})
    file.tofile(f"{name}.sigmf-meta")
    return f"{name}.sigmf-meta"


def each_sensor(write):
    def writer(x):
        for number, channel in enumerate(x):
            write(f"ch{number}", channel)
        return " ".join(sorted(str(path) for path in Path().iterdir()))  # as a shell's * does

    return writer


def saved(name, write):
    def writer(x):
        write(name, x)
        return name

    return writer


def interleaved(x):
    return np.ascontiguousarray(x.T).view(np.float32)


def matlab_text(x, separator=","):
    cell = lambda z: f"{z.real:.6f} {'+-'[int(z.imag < 0)]} {abs(z.imag):.6f}i"  # noqa: E731
    return "\n".join(separator.join(map(cell, row)) for row in x.T) + "\n"


def text(content):
    return saved("x.csv", lambda name, x: Path(name).write_bytes(content(x).encode()))


WRITERS = {
    "npy": saved("x.npy", np.save),
    "npy transposed": saved("x.npy", lambda name, x: np.save(name, x.T.copy())),
    "npy big-endian": saved("x.npy", lambda name, x: np.save(name, x.astype(">c16")[None])),
    "npz": saved("x.npz", lambda name, x: np.savez(name, x=x, rate=1e6, notes={"a": 1})),
    "mat 4": saved("x.mat", lambda name, x: scipy.io.savemat(name, {"x": x}, format="4")),
    "mat 7": saved(
        "x.mat",
        lambda name, x: scipy.io.savemat(name, {"s": {"x": x, "f": 1}}, do_compression=True),
    ),
    "mat 7.3": mat73,
    "hdf5": hdf5,
    "sigmf": lambda x: write_sigmf("x", x),
    "sigmf each": each_sensor(lambda name, channel: write_sigmf(name, channel[None])),
    "raw each": each_sensor(lambda name, channel: channel.tofile(f"{name}.cfile")),
    "npy each": each_sensor(np.save),
    "csv numpy": saved("x.csv", lambda name, x: np.savetxt(name, x, delimiter=",")),
    "csv numpy spaces": saved("x.txt", np.savetxt),
    "csv pandas": saved("x.csv", lambda name, x: pd.DataFrame(x.T).to_csv(name)),
    "csv pandas bare": saved("x.csv", lambda name, x: pd.DataFrame(x).to_csv(name, index=False)),
    "csv matlab": text(matlab_text),
    "csv matlab tabs": text(lambda x: matlab_text(x, "\t")),
    "csv european": text(lambda x: matlab_text(x, ";").replace(".", ",")),
    "csv windows": text(
        lambda x: "\ufeffRun 7\r\n\r\n" + matlab_text(x).replace("\n", ",\r\n\r\n")
    ),
    "csv named parts": saved(
        "x.csv",
        lambda name, x: pd.DataFrame(
            {
                f"{k}{m}": part(x[m])
                for m in range(12)
                for k, part in [("im", np.imag), ("re", np.real)]
            }
        ).to_csv(name),
    ),
    "csv shuffled with notes": saved(
        "x.csv",
        lambda name, x: (
            pd.DataFrame(x.T).add_prefix("ch").sort_index(axis=1).assign(note="ok")
        ).to_csv(name),
    ),
    "csv interleaved": saved(
        "x.csv", lambda name, x: np.savetxt(name, interleaved(x), delimiter=",")
    ),
    "csv blocks": saved(
        "x.csv", lambda name, x: np.savetxt(name, np.c_[x.T.real, x.T.imag], delimiter=",")
    ),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_the_same_answer(cli, kind):
    angles, _ = cli.estimate(f"{WRITERS[kind](X)} --spacing 0.5")
    np.save("clean.npy", X)
    assert angles == pytest.approx(cli.estimate("clean.npy --spacing 0.5")[0], abs=1e-4)
    assert angles == RIGHT


def test_sigmf_supplies_the_carrier(cli):
    assert "speed of light" in cli.text(f"estimate {write_sigmf('x', X)} --pitch 0.5")
    assert cli.estimate("x.sigmf-data --pitch 0.5")[0] == RIGHT


@pytest.mark.parametrize("name", ["x.wav", "x.flac"])
def test_audio_is_tuned_to_a_tone_near_the_stated_frequency(cli, rng, name):
    soundfile.write(name, signals.audio(rng, 35, 4040), 48000)
    angles, warnings = cli.estimate(f"{name} --pitch 0.04 --frequency 4000")
    assert angles == pytest.approx([35], abs=0.05) and not warnings
    assert "speed of sound" in cli.text(f"estimate {name} --pitch 0.04 --frequency 4000")


def test_broadband_audio_is_one_source(cli, rng):
    frequencies = np.fft.rfftfreq(96000, 1 / 48000)
    delays = np.arange(8) * 0.04 * np.sin(np.radians(-50)) / 343
    spectra = signals.white(rng, len(frequencies), 1) * np.exp(
        -2j * np.pi * np.outer(frequencies, delays)
    )
    sound = 30 * np.fft.irfft(spectra, axis=0) + 0.003 * rng.normal(size=(96000, 8))
    soundfile.write("x.wav", sound, 48000)
    assert cli.estimate("x.wav --pitch 0.04 --frequency 3000")[0] == pytest.approx([-50], abs=0.3)


def test_real_samples_need_their_rate(cli, rng):
    np.save("x.npy", signals.audio(rng, 35))
    options = "x.npy --pitch 0.04 --frequency 4000 --speed 343"
    assert "--rate" in cli.error(f"estimate {options}")
    assert cli.estimate(f"{options} --rate 48000")[0] == pytest.approx([35], abs=0.05)


def test_a_covariance_needs_its_snapshots(cli):
    np.save("r.npy", X @ X.conj().T)
    assert "--snapshots" in cli.error("estimate r.npy --spacing 0.5")
    assert cli.estimate("r.npy --spacing 0.5 --snapshots 400")[0] == RIGHT
    np.save("x.npy", X)
    assert "not a Hermitian" in cli.error("estimate x.npy --spacing 0.5 --snapshots 400")


def test_several_variables_are_listed(cli):
    np.savez("x.npz", before=X.conj(), after=X)
    assert "before [12, 400], after [12, 400]; choose one with --variable" in cli.error(
        "estimate x.npz --spacing 0.5"
    )
    assert cli.estimate("x.npz --spacing 0.5 --variable after")[0] == RIGHT


@pytest.mark.parametrize("kind", ["npy", "npz", "mat 7", "mat 7.3", "hdf5", "csv matlab"])
def test_truncated_and_empty_files_are_named(cli, kind):
    path = Path(WRITERS[kind](X))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 37])
    assert "truncated" in cli.error(f"estimate {path} --spacing 0.5")
    path.write_bytes(b"")
    assert "is empty" in cli.error(f"estimate {path} --spacing 0.5")


def test_a_bracketed_real_number_is_not_taken_as_positive(cli):
    Path("x.csv").write_text("1,2,3,4,5,6\n3,(2.5),1,7,4,4\n5,1,1,8,2,2\n")
    assert "line 2: '(2.5)'" in cli.error("estimate x.csv --spacing 0.5")


def test_a_word_among_the_numbers_is_named_with_its_line(cli):
    lines = matlab_text(X).split("\n")
    lines[6] = "oops" + lines[6][lines[6].index(",") :]
    Path("x.csv").write_text("\n".join(lines))
    assert "line 7: 'oops'" in cli.error("estimate x.csv --spacing 0.5")


def test_an_oversized_table_is_refused_unread(cli):
    with Path("x.csv").open("wb") as file:
        file.truncate(10**9)
    assert "200 MB limit" in cli.error("estimate x.csv --spacing 0.5")
