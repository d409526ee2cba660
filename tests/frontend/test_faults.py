"""Receiver faults are not sources, and sources are not receiver faults."""

import numpy as np
import pytest

import sigdoa
from tests import signals


def angles(x, within=0.2, **options):
    found = sigdoa.locate(x, **({"spacing": 0.5} | options))
    assert found.fits, found
    return pytest.approx([source.angle_deg for source in found.sources], abs=within), " ".join(
        found.warnings
    )


@pytest.fixture
def x(rng):
    return signals.snapshots(rng, [19], 25, 8, 10_000)


@pytest.mark.parametrize("own", [False, True], ids=["common", "each channel's own"])
@pytest.mark.parametrize("snr_db", [15, 45])
@pytest.mark.parametrize("part", [{}, {"window": 5000}])
def test_iq_imbalance_makes_no_image(rng, own, snr_db, part):
    x = signals.snapshots(rng, [19], snr_db, 8, 10_000)
    found, warnings = angles(
        x + (0.02 + 0.015j + own * 0.02 * signals.white(rng, 8, 1)) * x.conj(), **part
    )
    assert found == [19] * (1 + len(part)) and "IQ imbalance" in warnings


def test_an_image_from_outside_the_band_is_mended_too(rng):
    time = np.arange(20_000)
    x = 300 * signals.response([40], 8) * np.exp(-0.4j * np.pi * time) + signals.white(
        rng, 8, 20_000
    )
    x += signals.response([10], 8) * np.exp(0.41j * np.pi * time)
    assert angles(x + 0.02 * x.conj(), rate=1000, band=(180, 220))[0] == [10]


def test_a_weak_source_at_the_mirror_angle_stays(rng, x):
    x += signals.snapshots(rng, [-19], -5, 8, 10_000)
    assert angles(x) == ([-19, 19], "")
    assert angles(x + 0.02 * x.conj())[0] == [-19, 19]


@pytest.mark.parametrize("snr_db", [-5, 10, 30])
def test_bpsk_is_no_imbalance(rng, x, snr_db):
    keyed = 10 ** (snr_db / 20) * signals.response([-40], 8) * rng.choice([-1, 1], 10_000)
    assert angles(keyed + signals.white(rng, 8, 10_000)) == ([-40], "")
    assert angles(keyed + x + 0.02 * (keyed + x).conj())[0] == [-40, 19]


@pytest.mark.parametrize("place", [0, 4321, 9990])
@pytest.mark.parametrize("length", [1, 10])
@pytest.mark.parametrize("kind", ["alike", "small", "random"])
def test_a_glitch_is_no_source(rng, x, place, length, kind):
    values = {"alike": 900 + 900j, "small": 15, "random": 900 * signals.white(rng, 8, length)}[kind]
    x[:, place : place + length] += values
    found, warnings = angles(x)
    assert found == [19] and "glitch" in warnings


def test_a_click_on_every_microphone_is_no_source(rng):
    sound = signals.audio(rng, 30, noise=0.001)
    sound[20_000] = 60
    assert angles(sound, spacing=None, pitch=0.04, frequency=4000, rate=48_000)[0] == [30]


@pytest.mark.parametrize("length", [1, 20])
def test_a_pulse_from_some_direction_is_a_source(rng, x, length):
    x[:, 5000 : 5000 + length] += (
        300 * signals.response([-30], 8) * np.sign(signals.white(rng, length))
    )
    assert angles(x) == ([-30, 19], "")


@pytest.mark.parametrize("start", [0, 33_000, 197_000])
def test_clipping_anywhere_makes_no_source(rng, start):
    x = signals.white(rng, 8, 200_000)
    x[:, start : start + 3000] += signals.snapshots(rng, [-35, 19], 28, 8, 3000)
    found, warnings = angles(np.rint(4 * x.view(float)).clip(-128, 127).view(complex))
    assert found == [-35, 19] and "clipping" in warnings


def test_small_integers_are_not_clipped(rng):
    assert (
        angles(np.rint(signals.snapshots(rng, [19], 0, 8, 100_000).view(float)).view(complex))[1]
        == ""
    )


@pytest.mark.parametrize("part", [{}, {"window": 100}])
@pytest.mark.parametrize(("sensors", "truth"), [(4, [25]), (8, [-15, 20]), (16, [-40, 8, 30])])
def test_still_targets_are_not_dc(rng, part, sensors, truth):
    still = signals.response(truth, sensors) @ (10 * np.sign(signals.white(rng, len(truth), 1)))
    found, warnings = angles(still + signals.white(rng, sensors, 300), 0.3, **part)
    assert found == truth * (3 if part else 1) and "DC" not in warnings


def test_a_target_that_stands_still_in_each_window_is_not_dc(rng):
    path = np.linspace(-50, 50, 12)
    x = np.repeat(10 * signals.response(path, 8) * np.sign(signals.white(rng, 12)), 200, axis=1)
    assert angles(x + signals.white(rng, *x.shape), window=200) == (path.tolist(), "")


def test_a_still_target_survives_the_removal_of_a_common_offset(rng):
    found, warnings = angles(10 * signals.response([30], 8) + 20 + signals.white(rng, 8, 1000))
    assert found == [30] and "--keep-dc" in warnings


def test_a_mean_from_broadside_is_removed_unless_it_is_asked_for(x):
    found, warnings = angles(x + 5)
    assert found == [19] and "--keep-dc" in warnings
    assert angles(x + 5, keep_dc=True) == ([0, 19], "")


@pytest.mark.parametrize("sensors", [3, 4, 8])
def test_offsets_that_differ_are_seldom_taken_for_a_wave(rng, sensors):
    trials = (
        signals.white(rng, sensors, 400) + 3 * signals.white(rng, sensors, 1) for _ in range(60)
    )
    assert sum(bool(sigdoa.locate(x, spacing=0.5).sources) for x in trials) <= 2


def test_a_still_target_is_kept_on_a_ring(rng):
    ring = signals.circle(8, 0.5)
    x = 10 * signals.steering(ring, np.array([120.0]), 30) + signals.white(rng, 8, 400)
    assert angles(x, spacing=None, circle=0.5, frequency=299_792_458)[0] == [120]


def test_an_offset_leaves_a_gap_silent(rng):
    x = signals.snapshots(rng, [19], 10, 8, 3000) + 5
    x[:, 1000:2000] = 0
    assert [row.start_sample for row in sigdoa.locate(x, spacing=0.5, window=1000).sources] == [
        0,
        2000,
    ]


@pytest.mark.parametrize("scale", [1e-170, 1e160])
def test_the_scale_of_the_samples_does_not_matter(x, scale):
    assert angles(x * scale) == ([19], "")


def test_a_dead_channel_costs_no_aperture_unless_the_method_needs_a_run(x):
    whole = sigdoa.locate(x, spacing=0.5)
    x[3] = 0
    alone, run = (sigdoa.locate(x, spacing=0.5, method=method) for method in ("auto", "esprit"))
    assert (alone.sensors, run.sensors) == (7, 4) and "channels 5 to 8" in run.warnings[1]
    assert alone.sources[0].std_deg < 1.05 * whole.sources[0].std_deg
    assert run.sources[0].angle_deg == pytest.approx(19, abs=0.1)


def test_a_louder_tone_nearby_does_not_replace_the_one_asked_for(rng):
    sound = signals.audio(rng, -30, 2000, noise=1e-4) + 30 * signals.audio(rng, 40, 2050, noise=0)
    options = {"spacing": None, "pitch": 0.04, "rate": 48_000}
    assert angles(sound, frequency=2000, **options)[0] == [-30]
    assert angles(sound, frequency=2050, **options)[0] == [40]


@pytest.mark.parametrize("frequency", [300, 1000, 3900])
def test_a_faint_part_of_a_steep_spectrum_is_a_signal(rng, frequency):
    hertz = np.fft.rfftfreq(32_000, 1 / 16_000)
    delays = np.arange(6)[:, None] * 0.04 * np.sin(np.radians(25)) / 343
    spectrum = signals.white(rng, len(hertz)) / (1 + hertz / 100) ** 2
    sound = np.fft.irfft(spectrum * np.exp(-2j * np.pi * hertz * delays)) + 1e-7 * rng.normal(
        size=(6, 32_000)
    )
    assert angles(sound, 0.5, spacing=None, pitch=0.04, rate=16_000, frequency=frequency)[0] == [25]


def test_doubt_about_the_speed_of_sound_is_in_the_deviation(rng):
    sound, options = signals.audio(rng, 45), {"pitch": 0.04, "frequency": 4000, "rate": 48_000}
    [doubtful], [sure] = (
        sigdoa.locate(sound, speed=speed, **options).sources for speed in (None, 343)
    )
    [warmer] = sigdoa.locate(sound, speed=346, **options).sources
    assert sure.std_deg < 0.1 < abs(warmer.angle_deg - doubtful.angle_deg) < doubtful.std_deg < 0.7
