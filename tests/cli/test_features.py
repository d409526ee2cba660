import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from matplotlib.image import imread

from tests import signals


def test_mirror_applies_to_angles_and_view(cli):
    cli.text("simulate x.npy --angle 20 --angle 40")
    assert cli.estimate("x.npy --spacing 0.5 --mirror --fov -30 0")[0] == pytest.approx(
        [-20], abs=0.1
    )
    assert "toward the last sensor" in cli.text("estimate x.npy --spacing 0.5 --mirror")


def test_simulate_replaces_only_its_own_files(cli):
    cli.text("simulate x.npy")
    cli.text("simulate x.npy --sensors 5")
    np.save("real.npy", np.load("x.npy"))
    assert "not a simulation" in cli.error("simulate real.npy")
    assert np.load("real.npy").shape == (5, 1000)


def test_plot_marks_the_sources(cli):
    cli.text("simulate x.npy")
    cli.text("estimate x.npy --spacing 0.5 --plot out/x.png")
    assert (np.abs(imread("out/x.png")[..., :3] - [0.839, 0.153, 0.157]).max(-1) < 0.01).sum() > 100


def test_windows_follow_a_moving_source(cli, rng):
    path = np.linspace(-30, 30, 8)
    pieces = [signals.snapshots(rng, [angle], count=200) for angle in path]
    np.save("x.npy", np.hstack([*pieces, np.zeros((16, 230))]))
    table = pd.read_csv(
        io.StringIO(cli.text("estimate x.npy --spacing 0.5 --window 200 --rate 100"))
    )
    assert table["angle_deg"].tolist() == pytest.approx([*path, np.nan], abs=0.15, nan_ok=True)
    assert table["time_s"].tolist() == list(range(1, 19, 2))
    cli.text("estimate x.npy --spacing 0.5 --window 200 --rate 100 --csv x.csv --plot x.png")
    pd.testing.assert_frame_equal(pd.read_csv("x.csv"), table)
    assert imread("x.png").std() > 0.05


def test_windows_of_audio(cli, rng):
    soundfile.write(
        "x.wav", np.vstack([signals.audio(rng, a, seconds=0.5) for a in (-10, 25)]), 48000
    )
    angles, _ = cli.estimate("x.wav --pitch 0.04 --frequency 4000 --window 12000")
    assert angles == pytest.approx([-10, -10, 25, 25], abs=0.1)


def test_calibration_restores_the_accuracy(cli):
    def rmse(errors, options=""):
        cli.text(f"simulate x.npy --angle -12 --angle -7 --snapshots 60000 {errors}")
        angles, _ = cli.estimate(f"x.npy --spacing 0.5 --sources 2 --window 1000 {options}")
        return signals.rms(np.reshape(angles, (-1, 2)) - [-12, -7])

    errors = "--gain-error 3 --phase-error 30"
    cli.text(f"simulate known.npy --angle 25 --snr 20 --seed 1 {errors}")
    cli.text("calibrate known.npy --spacing 0.5 --angle 25")
    clean = rmse("")
    assert rmse(errors, "--calibration calibration.json") < 1.5 * clean
    assert rmse(errors) > 5 * clean


def test_calibration_refuses_what_it_cannot_use(cli):
    cli.text("simulate x.npy --angle 0 --angle 30")
    assert "more than one source" in cli.error("calibrate x.npy --spacing 0.5 --angle 0")
    cli.text("simulate x.npy --angle 0 --snr -30")
    assert "too weak" in cli.error("calibrate x.npy --spacing 0.5 --angle 0")
    cli.text("simulate x.npy --angle 0 --sensors 8")
    cli.text("calibrate x.npy --spacing 0.5 --angle 0")
    cli.text("simulate x.npy")
    assert "for 8 sensors" in cli.error(
        "estimate x.npy --spacing 0.5 --calibration calibration.json"
    )


def test_calibration_format_1_opens(cli, rng):
    Path("c.json").write_text(
        '{"format_version": 1, "spacing": 0.5, '
        '"gain_db": [0, 6, 0, -6], "phase_deg": [0, 90, 0, 45]}'
    )
    np.save("x.npy", signals.snapshots(rng, [30], 20, 4) * np.c_[[1, 2j, 1, 0.5 * 1j**0.5]])
    assert cli.estimate("x.npy --spacing 0.5 --calibration c.json")[0] == pytest.approx(
        [30], abs=0.1
    )


def test_help_imports_nothing_heavy():
    script = "import sys; from sigdoa.cli.app import main; main(['--help']); print(*sys.modules)"
    words = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    ).stdout.split()
    assert "calibrate" in words and not {"torch", "numpy"} & set(words)
