import csv
from pathlib import Path

import numpy as np
import pytest

import sigdoa
from benchmarks.responses import stochastic_bound
from sigdoa.estimators.inputs import normalised
from sigdoa.estimators.spectral import SPECTRA
from sigdoa.model.sounds import syllables
from tests import signals

LINE = 0.5 * np.arange(16)
SCENES = {  # positions, elevation, whether it is told, and a range
    "line": (LINE, 0, False, 12),
    "very near a line": (LINE, 0, False, 5),
    "sparse line": (signals.ARRAYS["nested"], 0, False, 20),
    "irregular line": (signals.ARRAYS["irregular"], 0, False, 6),
    "ring": (signals.circle(9, 0.8), 30, False, 3),
    "ring on the horizon": (signals.circle(8, 0.7), 0, True, 2),
    "square of four": (0.5 * np.indices((2, 2)).reshape(2, -1).T, 0, True, 1),
    "plane": (signals.ARRAYS["plane"], 40, False, 4),
    "cloud": (signals.ARRAYS["cloud"], -20, False, 3),
}


def estimate(x, **options):
    return sigdoa.estimate(sigdoa.covariance(x), x.shape[-1], **options)


@pytest.mark.parametrize("name", SCENES)
@pytest.mark.parametrize("method", ["auto", "ml", "music", "bartlett", "mvdr"])
def test_a_near_source_is_one_source_with_its_range(rng, name, method):
    positions, elevation, told, reach = SCENES[name]
    x = signals.received(rng, signals.near(positions, [25], [reach], elevation))
    found = estimate(x, positions=positions, elevation=0 if told else None, method=method)
    assert found.fits and found.count == 1
    assert abs(found.angles - 25) < 4 * found.std < 1
    assert abs(found.range - reach) < 4 * found.range_std < 0.1 * reach


@pytest.mark.parametrize(
    ("angles", "ranges"),
    [([-30, 20], [8, np.inf]), ([-40, 0, 35], [np.inf, 10, 30]), ([10, 10.5], [7, 40])],
)
def test_near_and_far_sources_together(rng, angles, ranges):
    found = estimate(
        signals.received(rng, signals.near(LINE, angles, np.minimum(ranges, 1e9))), spacing=0.5
    )
    assert found.fits and found.angles == pytest.approx(angles, abs=0.05)
    assert np.nan_to_num(found.range, nan=np.inf) == pytest.approx(ranges, rel=0.02)


@pytest.mark.parametrize("form", ["one snapshot", "one level", "a long line"])
def test_other_forms_of_a_near_source(rng, form):
    positions, reach = (0.5 * np.arange(200), 80) if form == "a long line" else (LINE, 10)
    waves = signals.near(positions, [20], [reach])
    waves = np.sign(waves) if form == "one level" else waves
    x = (
        20 * waves + signals.white(rng, 16, 1)
        if form == "one snapshot"
        else signals.received(rng, waves)
    )
    found = estimate(x, spacing=0.5)
    assert found.fits and found.angles == pytest.approx([20], abs=0.3)
    assert found.range == pytest.approx([reach], rel=0.05)


def test_angles_and_ranges_reach_their_bounds(rng):
    waves = 3 * signals.near(LINE, [20], [40])
    found = estimate(
        signals.received(rng, np.tile(waves, (150, 1, 1)), 0, 200), spacing=0.5, sources=1
    )
    snr_db = 10 * np.log10(np.mean(np.abs(waves) ** 2))
    bound = sigdoa.crb(20, snr_db, snapshots=200, range=40)[0]
    steps = [signals.near(LINE, [20 + 1e-5], [40]), signals.near(LINE, [20], [40 + 1e-5])]
    slopes = np.stack([(3 * step - waves) / 1e-5 for step in steps], axis=-1)
    assert bound == pytest.approx(stochastic_bound(waves[None], slopes[None], 200)[0, 0], rel=1e-3)
    assert [signals.rms(found.angles - 20), signals.rms(found.range - 40)] == pytest.approx(
        bound, rel=0.2
    )
    assert [found.std.mean(), found.range_std.mean()] == pytest.approx(bound, rel=0.1)


@pytest.mark.parametrize("reach", [8, 30, 90])
def test_sensor_errors_widen_the_deviation_of_a_range(rng, reach):
    gains = signals.sensor_errors(rng, (12, 16, 1), 0.5, 5)
    found = estimate(signals.received(rng, gains * signals.near(LINE, [20], [reach])), spacing=0.5)
    right = found.fits & (found.count == 1)
    assert right.mean() > 0.8 and (np.abs(found.angles - 20) < 4 * found.std)[right, 0].all()
    assert not (np.abs(1 / found.range - 1 / reach) > 4 * found.range_std / found.range**2).any()
    assert reach > 50 or np.isfinite(found.range[right, 0]).all()


@pytest.mark.parametrize("name", ["uniform", "nested", "circle"])
def test_plane_waves_seldom_get_a_range(rng, name):
    positions = signals.ARRAYS[name]
    gains = signals.sensor_errors(rng, (150, len(positions), 1), 0.5, 5)
    gains[:50] = 1
    waves = gains * signals.steering(positions, rng.uniform(-60, 60, (150, 1)), 30)
    found = estimate(signals.received(rng, waves, 10, 300), positions=positions)
    assert np.isfinite(found.range).any(-1).mean() <= 0.02


@pytest.mark.parametrize("method", ["bartlett", "mvdr", "music"])
@pytest.mark.parametrize("snr_db", [-5, 10])
def test_a_pair_that_a_spectrum_merges_is_not_searched_for_nearby(rng, method, snr_db):
    r = sigdoa.covariance(signals.snapshots(rng, signals.random_pairs(rng, 100, 2), snr_db))
    found = sigdoa.estimate(r, 1000, 0.5, 2, method)
    expected = SPECTRA[method](normalised(found.manifold, 1000, r)[0], 2)
    expected = np.sort(found.manifold.space.confined(expected), axis=1)
    np.testing.assert_allclose(found.directions, expected, atol=1e-9)


@pytest.mark.parametrize("name", ["line", "ring", "cloud"])
def test_a_dead_channel_does_not_move_the_centroid(rng, name):
    positions, elevation, _, reach = SCENES[name]
    x = signals.received(rng, signals.near(positions, [25], [reach], elevation), 30)
    x[0] = 0
    [source] = sigdoa.locate(x, array=0.1 * positions, frequency=299_792_458 / 0.1).sources
    assert source.angle_deg == pytest.approx(25, abs=0.05)
    assert source.range == pytest.approx(0.1 * reach, rel=0.01)


def talker(rng, positions, angle, reach, elevation=0):
    sound, hertz = np.fft.rfft(syllables(32_000, 16_000, rng)), np.fft.rfftfreq(32_000, 1 / 16_000)
    points = np.pad(positions - positions.mean(0), [(0, 0), (0, 3 - positions.shape[1])])
    paths = np.linalg.norm(reach * signals.toward(angle, elevation) - points, axis=-1)[:, None]
    return np.fft.irfft(sound * reach / paths * np.exp(-2j * np.pi * hertz * (paths - reach) / 343))


@pytest.mark.parametrize("method", ["auto", "srp_phat", "music"])
@pytest.mark.parametrize(
    ("positions", "elevation"),
    [(np.outer(np.arange(8), [0, -0.08]), 0), (signals.circle(8, 0.2), 35)],
)
def test_a_near_talker_has_a_range_and_a_far_one_has_none(rng, positions, elevation, method):
    for reach in (0.6, 1e4):
        x = talker(rng, positions, 20, reach, elevation) + 0.03 * rng.normal(size=(8, 32_000))
        found = sigdoa.locate(x, array=positions, rate=16_000, method=method)
        [source] = found.sources
        assert found.fits and source.angle_deg == pytest.approx(20, abs=1)
        assert source.range == (pytest.approx(reach, rel=0.1) if reach < 1 else None)


def test_ranges_reach_the_table_and_the_pictures(rng, tmp_path):
    x = np.hstack([signals.received(rng, signals.near(LINE, [20], [reach])) for reach in (10, 1e9)])
    table, picture = tmp_path / "x.csv", tmp_path / "x.png"
    sigdoa.locate(x, spacing=0.5, window=1000, heading=5, csv=table, plot=picture)
    near, far = csv.DictReader(Path(table).read_text().splitlines())
    assert list(near)[-3:] == ["range", "range_std", "bearing_deg"] and far["range"] == ""
    assert [float(near[key]) for key in ("range", "bearing_deg")] == pytest.approx(
        [10, 345], abs=0.05
    )
    assert "wavelengths from" in sigdoa.locate(x, spacing=0.5, stop=1000, plot=picture).convention
