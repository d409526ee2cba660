from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import soundfile

from tests import signals

TRUTH = [-20.0, 11.0]


@pytest.fixture
def x(rng):
    return signals.snapshots(rng, TRUTH, 10)


@pytest.fixture
def run(cli):
    def run(samples, options="--spacing 0.5"):
        np.save("x.npy", samples)
        return cli.estimate(f"x.npy {options}")

    return run


def near(angles, tolerance=0.15):
    return pytest.approx(angles, abs=tolerance)


def test_a_clean_recording_has_no_warnings(run, x):
    assert run(x) == (near(TRUTH), "")


@pytest.mark.parametrize("shape", [(16, 100), (64, 64), (86, 1), (8, 200)])
@pytest.mark.parametrize("transposed", [False, True])
def test_small_matrices_are_read_the_right_way_round(run, rng, shape, transposed):
    x = signals.snapshots(rng, TRUTH, 20, *shape)
    assert run(x.T if transposed else x)[0] == near(TRUTH, 0.3)


def test_a_tone_that_reads_both_ways_is_not_guessed(cli, run, rng):
    x = 10 * signals.response([20]) * np.exp(0.7j * np.arange(100)) + signals.white(rng, 16, 100)
    assert run(x, "--spacing 0.5 --sensors-in rows")[0] == near([20])
    assert "--sensors-in" in cli.error("estimate x.npy --spacing 0.5")


@pytest.mark.parametrize("fault", ["zero", "nan", "constant", "noise"])
@pytest.mark.parametrize("channel", [0, 5])
def test_dead_channel(run, x, rng, fault, channel):
    x[channel] = {"zero": 0, "nan": np.nan, "constant": 3, "noise": signals.white(rng, 1000)}[fault]
    angles, warnings = run(x)
    assert angles == near(TRUTH) and f"channel {channel + 1} " in warnings


def test_a_few_nan_samples(run, x):
    x[3, 10], x[7, 500] = np.nan, np.inf
    angles, warnings = run(x)
    assert angles == near(TRUTH) and "2 of 1000" in warnings


@pytest.mark.parametrize("alike", [False, True])
def test_dc_offsets(run, x, rng, alike):
    angles, warnings = run(x + 20 * signals.white(rng, 1 if alike else 16, 1))
    assert angles == near(TRUTH) and "DC" in warnings


def test_a_source_at_zero_hertz_is_not_an_offset(run, x):
    assert run(x + 3 * signals.response([50]))[0] == near([*TRUTH, 50])


@pytest.mark.parametrize("method", ["auto", "root_music"])
def test_very_different_gains(run, x, rng, method):
    assert run(x * 10 ** rng.uniform(-2, 2, (16, 1)), f"--spacing 0.5 --method {method}")[
        0
    ] == near(TRUTH)


def test_clipping(run, rng):
    x = signals.snapshots(rng, TRUTH, 30, count=5000)
    angles, warnings = run(np.clip(x.real, -25, 25) + 1j * np.clip(x.imag, -25, 25))
    assert angles == near(TRUTH) and "clipping" in warnings


def test_oversampling_does_not_make_false_sources(run, rng):
    x = scipy.signal.lfilter(
        scipy.signal.firwin(65, 0.1), 1, signals.snapshots(rng, TRUTH, 0, count=20000)
    )
    assert run(x) == (near(TRUTH), "")


def test_channels_of_different_length(cli, x):
    for number, channel in enumerate(x.astype(np.complex64)):
        channel[: 1000 - number].tofile(f"ch{number}")
    angles, warnings = cli.estimate(" ".join(f"ch{n}" for n in range(16)) + " --spacing 0.5")
    assert angles == near(TRUTH) and "differ in length" in warnings


def test_too_many_sources(cli, run, rng):
    _, warnings = run(signals.snapshots(rng, [-45, -30, -15, 0, 15, 30], 20, 4))
    assert "does not fit" in warnings and "sources" in warnings
    assert "at most 3" in cli.error("estimate x.npy --spacing 0.5 --sources 4")


def test_wide_spacing(cli, run, rng):
    assert run(signals.snapshots(rng, [50], spacing=0.9), "--spacing 0.9 --fov 0 80")[0] == near(
        [50]
    )
    assert "may be 50.0; give --fov" in cli.error("estimate x.npy --spacing 0.9")
    assert run(signals.snapshots(rng, [10], spacing=0.6), "--spacing 0.6") == (near([10]), "")


def test_wrong_units(cli, rng):
    soundfile.write("x.wav", signals.audio(rng, 30), 48000)
    assert "centimetres" in cli.error("estimate x.wav --pitch 4 --frequency 4000")
    assert "centimetres" in cli.error("estimate x.wav --pitch 4 --frequency 4000 --fov -60 60")
    assert "Hz" in cli.error("estimate x.wav --pitch 0.04 --frequency 4")


@pytest.mark.parametrize("noise", [0, 0.01, 0.3])
@pytest.mark.parametrize("stated", [1000, 3800])
def test_no_signal_at_the_stated_frequency(cli, rng, noise, stated):
    soundfile.write("x.wav", signals.audio(rng, 30, 4011, noise=noise) / 2, 48000)
    message = cli.error(f"estimate x.wav --pitch 0.04 --frequency {stated} --sources 1")
    assert f"no signal at {stated} Hz; the strongest frequency is 40" in message


def test_noise_alone(run, rng):
    assert run(signals.white(rng, 16, 1000)) == ([], "there is no signal above the noise")


def test_a_crooked_wavefront_is_one_source_with_a_warning(run, rng):
    gains = signals.sensor_errors(rng, 8, 5, 70)
    clutter = 3 * signals.white(rng, 8, 8) * np.logspace(0, -1, 8) @ signals.white(rng, 8, 1000)
    angles, warnings = run(signals.snapshots(rng, [10], 45, 8, gains=gains) + clutter)
    assert len(angles) == 1 and "does not fit" in warnings


def test_truncated_audio(cli, rng):
    soundfile.write("x.wav", signals.audio(rng, 30), 48000)
    Path("x.wav").write_bytes(Path("x.wav").read_bytes()[:400_001])
    angles, warnings = cli.estimate("x.wav --pitch 0.04 --frequency 4000")
    assert angles == near([30]) and "truncated" in warnings


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.zeros((8, 500), complex), "dead"),
        (np.full((8, 500), np.nan + 0j), "dead"),
        (np.ones((300, 500), complex), "2 to 256"),
        (np.ones(500, complex), "one channel"),
        (np.ones((4, 5, 9), complex), "--sensors-in"),
        (np.ones((2, 4, 4, 9), complex), "not sensors by snapshots"),
    ],
)
def test_unusable_arrays(cli, samples, cause):
    np.save("x.npy", samples)
    assert cause in cli.error("estimate x.npy --spacing 0.5")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("x.npy", "--spacing"),
        ("x.npy --pitch 0.1", "--frequency"),
        ("x.npy --spacing nan", "positive"),
        ("x.npy --spacing half", "valid number"),
        ("y.npy --spacing 0.5", "does not exist"),
        ("x.npy --spacing 0.5 --plot x.npy", "overwrite"),
        ("x.npy --spacing 0.5 --plot x.doc", ".png"),
        ("x.npy --spacing 0.5 --window 5000", "longer"),
        ("x.npy --spacing 0.5 --calibration x.npy", "not a calibration"),
    ],
)
def test_bad_options(cli, x, options, cause):
    np.save("x.npy", x)
    assert cause in cli.error(f"estimate {options}")


def test_swapped_channels_are_not_a_crowd_of_echoes(run, rng):
    x = signals.snapshots(rng, TRUTH, 10, 12, 400)
    assert "does not fit" in run(x[[0, 1, 2, 3, 7, 5, 6, 4, 8, 9, 10, 11]])[1]


def test_an_inverted_channel_is_one_doubtful_source(run, rng):
    x = signals.snapshots(rng, [20], 40, 8) * np.c_[[1, 1, 1, -1, 1, 1, 1, 1]]
    angles, warnings = run(x)
    assert angles == near([20], 2) and "does not fit" in warnings


def test_a_huge_offset_in_single_precision(run, x):
    assert run((x + 1e4).astype(np.complex64))[0] == near(TRUTH)


def test_a_noise_free_tone_is_not_clipped(cli, rng):
    soundfile.write("x.wav", signals.audio(rng, 20, noise=0), 48000)
    assert cli.estimate("x.wav --pitch 0.04 --frequency 4000") == (near([20]), "")


def test_raw_files_of_another_type(cli, x):
    for number in range(4):
        (x[number].view(float) * 1000).astype(np.int16).tofile(f"ch{number}")
    assert "complex64" in cli.error("estimate ch0 ch1 ch2 ch3 --spacing 0.5")


def test_asking_for_a_source_too_many(run, x):
    assert "shows 2 of the 3" in run(x, "--spacing 0.5 --sources 3")[1]
