import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sigdoa
from sigdoa.estimators.auto import models
from sigdoa.evaluation.scores import resolved
from sigdoa.model.simulation import draw_covariance
from tests import signals


def drawn(rng, exact, count=1000):
    return draw_covariance(exact, count, rng)


@pytest.mark.parametrize(
    ("separation", "snr_db", "options", "limit"),
    [(1, 5, {}, 0.13), (2, 5, {}, 0.094), (2, 5, {"equal_power": True}, 0.04)],
)
def test_close_pairs_beat_the_general_bound(rng, separation, snr_db, options, limit):
    truth = signals.random_pairs(rng, 500, separation)
    levels = snr_db + rng.uniform(-3, 3, (500, 1, 2)) * (not options)
    found = sigdoa.estimate(drawn(rng, signals.exact(truth, levels)), 1000, 0.5, 2, **options)
    assert signals.rms(found.angles - truth) < limit < signals.rms(sigdoa.crb(truth, levels[:, 0]))


@pytest.mark.parametrize(
    ("sensors", "count", "separation", "snr_db", "correlation"),
    [
        (16, 1000, 20, -15, 0),
        (16, 10**6, 1, 60, 0),
        (16, 4, 20, 20, 0),
        (16, 1000, 5, [20, 0], 0),
        (16, 1000, 5, 5, 0.9),
        (16, 1000, 10, 5, 1),
        (3, 1000, 40, 20, 0),
        (5, 1000, 15, 5, 0),
        (48, 1000, 2, -5, 0),
    ],
)
def test_reaches_the_bound_and_knows_it(rng, sensors, count, separation, snr_db, correlation):
    truth = signals.random_pairs(rng, 250, separation)
    r = drawn(rng, signals.exact(truth, snr_db, sensors, 0.5, correlation), count)
    found = sigdoa.estimate(r, count, 0.5, 2)
    error = found.angles - truth
    bound = sigdoa.crb(truth, snr_db, sensors, count, correlation=correlation)
    assert signals.rms(error / bound) < (1.3 if count < 10 else 1.12)
    assert 0.9 < (np.abs(error) < 2 * found.std).mean() <= 0.99
    assert np.median(found.snr_db - snr_db) == pytest.approx(0, abs=0.5)
    assert found.fits.mean() > 0.98


def test_sensor_errors_are_absorbed_and_carried_in_the_deviation(rng):
    truth, gains = signals.random_pairs(rng, 60, 2), signals.sensor_errors(rng, (60, 16), 0.5, 5)
    r = sigdoa.covariance(signals.snapshots(rng, truth, 10, gains=gains))
    found = sigdoa.estimate(r, 1000, 0.5, 2)
    assert signals.rms(found.angles - truth) < 0.2
    assert (np.abs(found.angles - truth) < 2 * found.std).mean() > 0.85


@given(st.integers(0, 6), st.integers(14, 40), st.floats(-5, 60), st.booleans())
def test_exact_covariances_give_the_count_and_angles(sources, sensors, snr_db, noise_free):
    truth = np.linspace(-50, 40, sources)
    r = signals.exact(truth, snr_db, sensors) - (noise_free and sources > 0) * np.eye(sensors)
    assert sigdoa.estimate(r, 1000, 0.5).angles == pytest.approx(truth, abs=5e-3)


def test_256_sensors(rng):
    r = sigdoa.covariance(signals.snapshots(rng, [20, 20.3], 0, 256, 100))
    assert sigdoa.estimate(r, 100, 0.5).angles == pytest.approx([20, 20.3], abs=0.03)


def test_half_a_degree_is_counted_as_two_but_one_source_is_not(rng):
    truth = signals.random_pairs(rng, 400, 0.5)
    pairs = drawn(rng, signals.exact(truth, 5))
    assert (sigdoa.estimate(pairs, 1000, 0.5).count == 2).mean() > 0.9
    assert resolved(sigdoa.estimate(pairs, 1000, 0.5, 2).angles, truth).mean() > 0.95
    levels = rng.uniform(-10, 60, (1000, 1, 1))
    singles = drawn(rng, signals.exact(rng.uniform(-59, 59, (1000, 1)), levels))
    assert (sigdoa.estimate(singles, 1000, 0.5).count == 1).mean() >= 0.99
    noise = drawn(rng, np.tile(np.eye(16) + 0j, (1000, 1, 1)))
    assert (sigdoa.estimate(noise, 1000, 0.5).count == 0).mean() >= 0.99


def test_sensor_errors_are_not_sources_but_echoes_are(rng):
    gains = signals.sensor_errors(rng, (10, 16), 0.5, 5)
    r = sigdoa.covariance(signals.snapshots(rng, [[12]] * 10, 30, gains=gains))
    assert (sigdoa.estimate(r, 1000, 0.5).count == 1).all()
    echoes = drawn(rng, signals.exact([-30, 0, 20], [10, 5, 0], correlation=1))
    assert sigdoa.estimate(echoes, 1000, 0.5).angles == pytest.approx([-30, 0, 20], abs=0.2)


@pytest.mark.parametrize("sensors", [8, 16, 32])
def test_weak_echoes_are_not_taken_for_sensor_errors(rng, sensors):
    r = drawn(rng, signals.exact([[-30, 5, 40]] * 5, [8, 20, 8], sensors, correlation=1))
    np.testing.assert_allclose(sigdoa.estimate(r, 1000, 0.5).angles, [[-30, 5, 40]] * 5, atol=0.2)


def test_counting_on_an_imperfect_array_mostly_stops_at_the_true_count(rng, monkeypatch):
    gains = signals.sensor_errors(rng, (20, 16), 0.5, 5)
    r = sigdoa.covariance(signals.snapshots(rng, [[-10, 25]] * 20, 10, gains=gains))
    mode, surplus = models.posterior_mode, []

    def counting(fitting, starts):
        if fitting.model.correlated or fitting.model.sources > 3:
            surplus.extend(fitting.problem.values)
        return mode(fitting, starts)

    monkeypatch.setattr(models, "posterior_mode", counting)
    assert (sigdoa.estimate(r, 1000, 0.5).count == 2).all()
    assert len(surplus) < 10


def test_a_step_in_the_eigenvalues_that_a_noisy_channel_makes_is_no_source(rng):
    exact = signals.exact([[15]] * 10, 25, 8) + np.diag([0, 0, 14, 0, 0, 0, 0, 0])
    x = np.linalg.cholesky(exact) @ signals.white(rng, 10, 8, 1000)
    assert sigdoa.estimate(sigdoa.covariance(x), 1000, 0.5).count.tolist() == [1] * 10


def test_one_snapshot_from_a_tapered_array(rng):
    taper = 1 + 0.15 * np.sin(np.arange(64) / 9)
    x = taper * (signals.response([-7, 0], 64) @ [30, 28j]) + signals.white(rng, 64)
    found = sigdoa.estimate(sigdoa.covariance(x[:, None]), 1, 0.5)
    assert found.angles == pytest.approx([-7, 0], abs=0.1)


def test_a_source_outside_the_view_is_modelled_but_not_reported():
    found = sigdoa.estimate(signals.exact([5, 50], [0, 30]), 1000, 0.5, fov=(-30, 30))
    assert found.angles == pytest.approx([5], abs=1e-3)
    assert found.fits


def test_says_when_nothing_fits(rng):
    arbitrary = signals.white(rng, 8, 8) * np.logspace(0, -2, 8)
    assert not sigdoa.estimate(sigdoa.covariance(arbitrary), 1000, 0.5).fits
    assert not sigdoa.estimate(signals.exact([-40, 0, 30]), 1000, 0.5, 2).fits
    crowded = signals.exact([-60, -35, -20, 0, 10, 40, 55], 20, 5)
    assert not sigdoa.estimate(crowded, 1000, 0.5).fits


def test_a_crowd_is_counted_beside_a_pair_in_one_batch(rng):
    crowd = np.linspace(-55, 55, 20)
    r = drawn(rng, np.stack([signals.exact(crowd, 5, 48), signals.exact([3, 4], 5, 48)]))
    found = sigdoa.estimate(r, 1000, 0.5)
    assert found.angles[0] == pytest.approx(crowd, abs=0.05) and found.fits.all()
    assert found.angles[1, :3] == pytest.approx([3, 4, np.nan], abs=0.05, nan_ok=True)
    assert sigdoa.estimate(r[0], 1000, 0.5, 20).angles == pytest.approx(crowd, abs=0.05)
