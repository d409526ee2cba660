import numpy as np
import pytest

from sigdoa.evaluation.scenes import Scene
from sigdoa.evaluation.trials import Trials
from sigdoa.support.settings import Array
from tests import signals

ARRAY = Array(sensors=5, spacing=0.5, fov=(-60, 60), snapshots=200)
LAGS = np.abs(np.subtract.outer(range(5), range(5)))


def trials(count=300, **fields):
    scene = Scene(**{"first_angle": -10, "separation": 25, "snr_db": 3, **fields})
    return Trials(ARRAY, scene, count, 0)


@pytest.mark.parametrize("signal", ["gaussian", "qpsk"])
def test_the_mean_covariance_is_that_of_the_described_scene(signal):
    fields = {"power_difference_db": 3, "correlation": 0.6, "noise_correlation": 0.5}
    drawn = trials(signal=signal, sources=3, coupling=0.2, **fields)
    coupling = np.where(LAGS, 0.2 * (-1.0) ** LAGS / np.maximum(LAGS, 1), 1)
    arriving = signals.exact([-10, 15, 40], [6, 3, 3], 5, correlation=0.6) - np.eye(5)
    mean = np.concatenate(list(drawn.covariances())).mean(0)
    np.testing.assert_allclose(mean, coupling @ arriving @ coupling + 0.5**LAGS, atol=0.15)


@pytest.mark.parametrize("snapshots", [2, 50])
@pytest.mark.parametrize("signal", ["gaussian", "qpsk"])
def test_snapshots_have_the_covariances_that_other_methods_see(signal, snapshots):
    drawn = trials(7, signal=signal, snapshots=snapshots, phase_error_deg=5)
    x, r = (np.concatenate(list(chunks)) for chunks in (drawn.samples(), drawn.covariances()))
    assert x.shape == (7, 5, snapshots)
    np.testing.assert_allclose(x @ x.conj().mT / snapshots, r, atol=1e-9)


@pytest.mark.parametrize(("signal", "kurtosis"), [("gaussian", 2), ("qpsk", 1)])
def test_a_signal_has_its_own_fourth_moment(signal, kurtosis):
    power = np.abs(next(trials(signal=signal, sources=1, snr_db=40).samples())[:, 0]) ** 2
    assert np.mean(power**2) / power.mean() ** 2 == pytest.approx(kurtosis, abs=0.04)


def test_misplaced_sensors_lose_coherence_as_their_errors_say():
    drawn = trials(4000, sources=1, snr_db=30, position_error=0.1, first_angle=40)
    mean = np.concatenate(list(drawn.covariances())).mean(0)
    expected = np.where(LAGS, np.exp(-((2 * np.pi * 0.1) ** 2)), 1)
    np.testing.assert_allclose(mean / signals.exact([40], 30, 5), expected, atol=0.03)


def test_scattered_sources_are_uniform_draws_with_the_close_ones_left_out(rng):
    drawn = trials(20_000, sources=3, separation=None, first_angle=None, min_separation=15).angles
    free = np.sort(rng.uniform(-59, 59, (60_000, 3)))
    kept = free[np.diff(free).min(-1) >= 15]
    assert np.diff(drawn).min() >= 15
    for own, rejected in [(drawn, kept), (np.diff(drawn), np.diff(kept))]:
        quantiles = (np.quantile(values, [0.1, 0.5, 0.9], axis=0) for values in (own, rejected))
        np.testing.assert_allclose(*quantiles, atol=1)
