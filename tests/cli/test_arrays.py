"""Any geometry, and the options that pick part of a recording, through the commands."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from matplotlib.image import imread

import sigdoa
from sigdoa.io import opening
from tests import signals

CLOUD = signals.ARRAYS["cloud"]
METRE = "--frequency 299792458"


def sources(cli, line):
    return json.loads(cli.text(f"estimate {line} --json"))["sources"]


def table(rows, header="", separator=","):
    lines = [separator.join(map(str, row)) for row in rows]
    Path("array.csv").write_text("\n".join([header, *lines]), encoding="utf-8")
    return f"--array array.csv {METRE}"


@pytest.mark.parametrize(
    "write",
    [
        lambda p: table(p),
        lambda p: table(([f"mic {n}", *row] for n, row in enumerate(p)), "name;x;y;z", ";"),
        lambda p: table(([n + 1, *row] for n, row in enumerate(p))),
        lambda p: table(([n, *row[::-1]] for n, row in enumerate(p)), "id,up_m,north_m,east_m"),
        lambda p: table(1000 * p, "X (mm),Y (mm),Z (mm)"),
        lambda p: table(p, "x in m,y in m,z in m"),
    ],
)
def test_positions_are_read_as_people_write_them(cli, write):
    cli.text(f"simulate x.npy {table(CLOUD)} --angle -120 --elevation -25")
    [found] = sources(cli, f"x.npy {write(CLOUD)}")
    assert (found["angle_deg"], found["elevation_deg"]) == pytest.approx((-120, -25), abs=0.3)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda p: table(p[[0] * 9]), "the same position"),
        (lambda p: table(np.where(p == p[4, 1], np.nan, p)), "sensor 5"),
        (lambda p: table(np.where([[1, 1, 0]] + [[0] * 3] * 8, np.nan, p), "x,y,z"), "sensor 1"),
        (lambda p: table(p[:7]), "7 positions for 9 channels"),
        (lambda p: table(1000 * p), "millimetres"),
        (lambda p: table(p, "lat,lon,elev"), "in metres"),
        (lambda p: table([n, *row[:2]] for n, row in enumerate(p)), "name them x, y and z"),
    ],
)
def test_bad_positions_are_named(cli, write, cause):
    cli.text(f"simulate x.npy {table(CLOUD)}")
    assert cause in cli.error(f"estimate x.npy {write(CLOUD)}")


def test_the_sensor_count_settles_a_matrixs_orientation(cli, rng):
    tone = 10 * signals.steering(CLOUD, np.array([40.0]), 20) * np.exp(0.7j * np.arange(20))
    np.save("x.npy", (tone + signals.white(rng, 9, 20)).T)
    assert cli.estimate(f"x.npy {table(CLOUD)}")[0] == pytest.approx([40], abs=1)


@pytest.mark.parametrize("shape", [(257, 32), (300, 8), (2, 200)])
def test_a_matrix_is_not_transposed_to_get_round_a_limit(cli, rng, shape):
    signal = signals.white(rng, 8) if shape[1] == 8 else np.exp(0.7j * np.arange(shape[1]))
    np.save("x.npy", 10 * signals.response([20], shape[0]) * signal + signals.white(rng, *shape))
    assert "--sensors-in" in cli.error("estimate x.npy --spacing 0.5")


def test_a_ring_is_simulated_calibrated_and_plotted(cli):
    ring, errors = f"--circle 0.5 {METRE}", "--sensors 7 --gain-error 3 --phase-error 40"
    cli.text(f"simulate known.npy {ring} {errors} --angle 160 --elevation 20 --snr 20")
    cli.text(f"calibrate known.npy {ring} --angle 160 --elevation 20")
    cli.text(f"simulate x.npy {ring} {errors} --angle -30 --angle 100 --elevation 40 --seed 1")
    for fixed in ("", "--elevation 40"):
        line = f"x.npy {ring} --calibration calibration.json {fixed} --plot x.png"
        found = [(source["angle_deg"], source["elevation_deg"]) for source in sources(cli, line)]
        np.testing.assert_allclose(found, [(-30, 40), (100, 40)], atol=0.4)
        assert (np.abs(imread("x.png")[..., :3] - [0.839, 0.153, 0.157]).max(-1) < 0.01).sum() > 50
    assert cli.text(f"estimate {line}").count("azimuth") == 2
    header = cli.text(f"estimate {line} --window 500").splitlines()[0]
    assert header.startswith("start_sample,time_s,angle_deg,std_deg,snr_db,fits,elevation_deg,")


def coloured(rng, x, level):
    shape = 0.5 ** np.abs(np.subtract.outer(range(len(x)), range(len(x))))
    levels = level * 10 ** rng.normal(0, 0.15, (len(x), 1))
    return x + levels * (np.linalg.cholesky(shape) @ signals.white(rng, *x.shape))


@pytest.mark.parametrize("sensors", [4, 8])
def test_calibration_takes_a_source_in_uneven_coloured_noise_but_not_the_noise(cli, rng, sensors):
    gains = signals.sensor_errors(rng, sensors, 1, 60)
    x = gains[:, None] * signals.response([25], sensors) * signals.white(rng, 20_000)
    np.save("x.npy", gains[:, None] * coloured(rng, x / gains[:, None], 0.5))
    cli.text("calibrate x.npy --spacing 0.5 --angle 25")
    phases = np.radians(json.loads(Path("calibration.json").read_text())["phase_deg"])
    assert np.abs(np.angle(np.exp(1j * phases) * gains[0] / gains, deg=True)).max() < 8
    np.save("x.npy", coloured(rng, 0 * x, 1))
    assert "no one wavefront" in cli.error("calibrate x.npy --spacing 0.5 --angle 25")


def test_channels_start_and_stop_pick_the_samples(cli, rng):
    x = np.hstack([signals.snapshots(rng, [angle], 10, 4) for angle in (-40, 20, 50)])
    np.save("x.npy", np.vstack([x[3], signals.white(rng, 3000), x[:3]]))
    for part in ("--start 1000 --stop 2000", "--start 0.5s --stop 1s --rate 2000"):
        assert cli.estimate(f"x.npy --spacing 0.5 --channels 3-5,1 {part}")[0] == pytest.approx(
            [20], abs=0.2
        )
    rows = sources(
        cli, "x.npy --spacing 0.5 --channels 1,5-3 --start 1000 --window 0.5s --rate 2000"
    )
    assert [(row["start_sample"], round(row["angle_deg"])) for row in rows] == [
        (1000, -20),
        (2000, -50),
    ]


def test_a_band_picks_one_signal_at_its_own_wavelength(cli, rng):
    x, time = signals.white(rng, 5, 30_000), np.arange(30_000) / 1e6
    for offset, angle, level in (2e5, 50, 0.5), (2.4e5, -40, 300), (-2e5, 10, 30):
        x += (
            level
            * np.exp(2j * np.pi * offset * time)
            * signals.response([angle], 5, 50 * (2e6 + offset) / 299792458)
        )
    np.save("x.npy", x)
    line = "x.npy --pitch 50 --frequency 2e6 --rate 1e6 --band"
    assert cli.estimate(f"{line} 2.18e6 2.22e6")[0] == pytest.approx([50], abs=0.5)
    assert "covers 1500000 to 2500000" in cli.error(f"estimate {line} 1.8e5 2.2e5")
    assert "no signal in 2300000 to 2400000 Hz" in cli.error(f"estimate {line} 2.3e6 2.4e6")


def test_undeclared_pairs_and_real_samples_are_not_misread(cli, rng):
    x = 0.3 * signals.response([20], 4) * np.exp(0.6j * np.arange(20_000)) + 0.01 * signals.white(
        rng, 4, 20_000
    )
    for number, channel in enumerate(x):
        soundfile.write(f"ch{number}.wav", np.c_[channel.real, channel.imag], 48_000)
        channel.real.astype("f4").tofile(f"ch{number}.dat")
    assert "--iq" in cli.error("estimate ch*.wav --spacing 0.5 --frequency 4584")
    assert cli.estimate("ch?.wav --spacing 0.5 --iq")[0] == pytest.approx([20], abs=0.05)
    assert "--format rf32_le" in cli.error("estimate ch*.dat --spacing 0.5")


def test_a_truncated_rf64_file_is_noticed(cli, rng):
    soundfile.write("x.wav", signals.audio(rng, 30), 48_000, format="RF64")
    assert cli.estimate("x.wav --pitch 0.04 --frequency 4000")[1] == ""
    Path("x.wav").write_bytes(Path("x.wav").read_bytes()[:400_000])
    assert "truncated" in cli.estimate("x.wav --pitch 0.04 --frequency 4000")[1]


@pytest.mark.parametrize(
    "option",
    [
        f"--{name} {value}"
        for name in (
            "rate",
            "frequency",
            "speed",
            "start",
            "stop",
            "window",
            "channels",
            "elevation",
            "format",
        )
        for value in ("nan", "-1", "1e400", "x")
    ]
    + [
        "--band 1 nan",
        "--band 5 1",
        "--fov nan 1",
        "--channels 1,1",
        "--channels 2",
        "--start 1000",
        "--window 1s",
    ],
)
def test_any_bad_value_is_one_line(cli, option):
    cli.text("simulate x.npy")
    assert cli.error(f"estimate x.npy --pitch 0.5 {METRE} {option}")


def test_a_failed_import_is_not_a_damaged_file(cli, monkeypatch):
    def fail(name):
        raise ValueError("numpy.dtype size changed")

    Path("x.h5").write_text("anything")
    monkeypatch.setattr(opening, "import_module", fail)
    message = cli.error("estimate x.h5 --spacing 0.5")
    assert "failed to import" in message and "damaged" not in message


def test_locate_returns_what_the_command_prints(cli, rng):
    x = signals.snapshots(rng, [10, 30], 10, 8) + 3
    np.save("x.npy", x)
    for options in ({}, {"window": 400, "method": "music"}):
        printed = cli.text(
            "estimate x.npy --spacing 0.5 --json "
            + " ".join(f"--{k} {v}" for k, v in options.items())
        )
        for source in ("x.npy", [Path("x.npy")], x):
            assert sigdoa.locate(source, spacing=0.5, **options).as_json() == json.loads(printed)
    assert json.loads(printed)["warnings"]
