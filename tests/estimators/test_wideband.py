"""Directions of talkers, steady sounds and tones, across the spectrum."""

import numpy as np
import pytest
import soundfile

import sigdoa
from benchmarks import rooms
from benchmarks.wideband import CASES, SIX, THREE, errors
from sigdoa.model.sounds import syllables
from tests import signals

RATE = 16_000


def hear(rng, sounds, positions, azimuths, elevation=0, rate=RATE, noise=0.05):
    """By delays that owe nothing to sigdoa's steering vectors."""
    around, up = np.radians(azimuths), np.radians(elevation)
    ways = [np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up) + 0 * around]
    early, hertz = positions @ ways / 343, np.fft.rfftfreq(len(sounds[0]), 1 / rate)
    x = np.fft.irfft((np.fft.rfft(sounds) * np.exp(2j * np.pi * early[..., None] * hertz)).sum(1))
    return x + noise * rng.normal(size=x.shape)


def talk(rng, positions, azimuths, elevation=0, rate=RATE):
    sounds = [syllables(2 * rate, rate, rng) for _ in azimuths]
    return hear(rng, sounds, positions, azimuths, elevation, rate)


def angles(x, within=1, **options):
    found = sigdoa.locate(x, **({"rate": RATE} | options))
    assert found.fits, found
    return pytest.approx([source.angle_deg for source in found.sources], abs=within)


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100, 96_000])
def test_talkers_are_counted_at_any_rate(rng, rate):
    found = sigdoa.locate(talk(rng, SIX, [-120, 35], 30, rate), circle=0.0463, rate=rate)
    directions = [(s.angle_deg, s.elevation_deg) for s in found.sources]
    np.testing.assert_allclose(directions, [(-120, 30), (35, 30)], atol=2)
    assert found.fits and not found.warnings and not any(s.ambiguous for s in found.sources)


def test_a_cloud_hears_a_talker_below(rng):
    cloud = rng.normal(0, 0.05, (7, 3))
    [found] = sigdoa.locate(talk(rng, cloud, [170], -40), array=cloud, rate=RATE).sources
    assert (found.angle_deg, found.elevation_deg) == pytest.approx((170, -40), abs=0.5)


@pytest.mark.parametrize(("sensors", "pitch"), [(2, 0.15), (4, 0.05), (8, 0.3), (32, 0.02)])
def test_a_line_keeps_its_sign_though_it_aliases(rng, sensors, pitch):
    x = talk(rng, np.outer(range(sensors), [pitch, 0, 0]), [90 - 50, 90 + 20])
    assert angles(x, pitch=pitch) == [-50, 20]
    assert angles(x, pitch=pitch, mirror=True) == [-20, 50]


def test_three_wide_microphones_find_four_talkers(rng):
    truth = [-150, -60, 20, 100]
    found = sigdoa.locate(talk(rng, THREE, truth), array=THREE, rate=RATE, sources=4).sources
    assert [source.angle_deg for source in found] == pytest.approx(truth, abs=1)


@pytest.mark.parametrize("hertz", [700, 1000, 3217, 6900, 12_345])
def test_a_tone_needs_no_frequency(rng, hertz):
    line, tone = (
        np.outer(range(6), [0.012, 0, 0]),
        np.cos(2 * np.pi * hertz * np.arange(48e3) / 48e3),
    )
    x = hear(rng, [tone], line, [90 + 40], rate=48_000, noise=0.01)
    assert angles(x, pitch=0.012, rate=48_000) == [40]


def test_tones_that_alias_alike_are_ambiguous(rng):
    tone = np.cos(2 * np.pi * 3000 * np.arange(RATE) / RATE)
    x = hear(rng, [tone], np.outer(range(4), [0.15, 0, 0]), [100])
    x = x + hear(
        rng,
        [np.cos(2 * np.pi * 6000 * np.arange(RATE) / RATE)],
        np.outer(range(4), [0.15, 0, 0]),
        [100],
    )
    [source] = sigdoa.locate(x, pitch=0.15, rate=RATE, sources=1).sources
    assert source.ambiguous


def test_steady_noise_is_found_below_the_microphones_own(rng):
    x = hear(rng, [rng.normal(size=2 * RATE)], SIX, [77], noise=2)
    assert angles(x, 2, array=SIX) == [77]


@pytest.mark.parametrize("case", CASES[:4], ids=lambda case: case.name)
def test_echoes_in_a_room_are_not_talkers(rng, case):
    x, truth = case.draw(rng)
    found = sigdoa.locate(x, array=case.positions, rate=RATE).sources
    assert len(found) == len(truth)
    assert errors(np.array([s.angle_deg for s in found]), truth).max() < 4


@pytest.mark.parametrize("white", [1e-4, 0.03, 10])
def test_diffuse_noise_holds_no_source(rng, white):
    x = rooms.diffuse_noise(rng, SIX, white)
    assert not sigdoa.locate(x, array=SIX, rate=RATE).sources
    assert not sigdoa.locate(x, array=SIX, rate=RATE, sources=1).fits


def test_silence_holds_no_source():
    assert not sigdoa.locate(np.zeros((6, RATE)), array=SIX, rate=RATE).sources


def test_a_talker_who_is_not_there_is_not_trusted(rng):
    assert not sigdoa.locate(talk(rng, SIX, [10]), array=SIX, rate=RATE, sources=2).fits


def test_scrambled_channels_are_not_trusted(rng):
    assert not sigdoa.locate(talk(rng, SIX, [10])[[0, 3, 1, 5, 2, 4]], array=SIX, rate=RATE).fits


@pytest.mark.parametrize("method", ["srp_phat", "music"])
def test_the_baselines_find_separate_talkers(rng, method):
    assert angles(talk(rng, SIX, [-100, 40], 20), 3, array=SIX, method=method) == [-100, 40]


def test_faulty_channels_and_any_scale_change_nothing(rng):
    x = 1e160 * talk(rng, SIX, [50]) * 10 ** rng.normal(0, 0.3, (6, 1))
    x[2], x[4, 9000], x[0] = 0, np.nan, x[0] + 1e161
    found = sigdoa.locate(x, array=SIX, rate=RATE)
    assert [s.angle_deg for s in found.sources] == pytest.approx([50], abs=1)
    assert found.sensors == 5 and len(found.warnings) == 2


def test_a_band_and_a_view_choose_among_sounds(rng):
    noise = np.fft.rfft(rng.normal(size=(2, 2 * RATE)))
    noise[0, 6000:], noise[1, :7000] = 0, 0
    x = hear(rng, np.fft.irfft(noise), SIX, [-60, 175])
    assert angles(x, array=SIX, band=(300, 2800)) == [-60]
    assert angles(x, array=SIX, band=(4000, 7000), fov=(150, -150)) == [175]


def test_a_talker_is_found_anywhere_in_a_long_recording(rng, tmp_path):
    x = 0.05 * rng.normal(size=(6, 60 * RATE))
    x[:, -2 * RATE :] = talk(rng, SIX, [-30])
    soundfile.write(tmp_path / "x.flac", x.T / 30, RATE)
    assert angles(tmp_path / "x.flac", circle=0.0463, rate=None) == [-30]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"circle": 46.3}, "metres"),
        ({"circle": 0.05, "method": "esprit"}, "srp_phat"),
        ({"circle": 0.05, "rate": None}, "--rate"),
        ({"circle": 0.05, "stop": 5}, "too few"),
        ({"circle": 0.05, "band": (9000, 20_000)}, "--band"),
        ({"circle": 0.05, "sources": 9}, "at most 8"),
    ],
)
def test_what_cannot_work_is_named(rng, options, cause):
    with pytest.raises(sigdoa.InputError, match=cause):
        sigdoa.locate(signals.white(rng, 6, RATE).real, **({"rate": RATE} | options))
