import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sigdoa
from sigdoa.model.covariance import forward_backward, smooth
from sigdoa.model.points import points_at, uniform_line
from sigdoa.model.scan import scanner
from sigdoa.model.simulation import (
    draw_covariance,
    exact_covariance,
    from_first_sensor,
    source_covariance,
)
from tests import signals


def test_steering_follows_the_papers_sign():
    line = uniform_line(4, 0.5)
    vector = line.response(line.space.from_degrees(np.array([30.0])))[:, 0]
    np.testing.assert_allclose(vector / vector[0], [1, -1j, -1, 1j], atol=1e-12)


@given(st.integers(3, 40), st.integers(1, 9000), st.integers(1, 5), st.booleans())
def test_sample_covariance_is_equation_4(sensors, count, batch, transposed):
    x = signals.white(np.random.default_rng(count), batch, sensors, count)
    x = np.asfortranarray(x) if transposed else x
    expected = x @ x.conj().swapaxes(1, 2) / count
    np.testing.assert_allclose(sigdoa.covariance(x), expected, atol=1e-12)


def test_single_precision_snapshots_keep_the_noise_under_a_60_db_source(rng):
    x = signals.snapshots(rng, [10.0], 60, count=8000).astype(np.complex64)
    assert np.linalg.eigvalsh(sigdoa.covariance(x))[:-1] == pytest.approx(1, abs=0.12)


def test_exact_covariance_matches_numpy():
    line, sources = uniform_line(8, 0.4), source_covariance(np.array([3.0, 9.0]), 0.7)
    steering = line.response(line.space.from_degrees(np.array([-20.0, 5.0])))
    expected = signals.exact([-20, 5], [3, 9], 8, 0.4, 0.7)
    np.testing.assert_allclose(
        exact_covariance(from_first_sensor(steering), sources), expected, atol=1e-12
    )


@pytest.mark.parametrize("count", [1, 3, 6, 50])
def test_wishart_draws_have_the_statistics_of_snapshots(rng, count):
    trials, angles = 8000, np.array([-10.0, 20.0])
    exact = np.broadcast_to(signals.exact(angles, 0, 6), (trials, 6, 6))
    drawn = draw_covariance(exact, count, rng)
    formed = sigdoa.covariance(signals.snapshots(rng, np.tile(angles, (trials, 1)), 0, 6, count))
    np.testing.assert_allclose(drawn.mean(0), exact[0], atol=0.15 / count**0.5)
    np.testing.assert_allclose(drawn.var(0), formed.var(0), rtol=0.2)
    spectra = [np.linalg.eigvalsh(matrices).mean(0) for matrices in (drawn, formed)]
    np.testing.assert_allclose(*spectra, rtol=0.06, atol=1e-9)


@pytest.mark.parametrize("average", [forward_backward, lambda r: smooth(r, 12)])
def test_averaging_restores_the_rank_of_coherent_sources(average):
    r = signals.exact([0, 10], 10, correlation=1)
    assert (np.linalg.eigvalsh(r) > 1.01).sum() == 1
    assert (np.linalg.eigvalsh(average(r)) > 1.01).sum() == 2


@pytest.mark.parametrize(
    "positions",
    [*signals.ARRAYS.values(), np.arange(64) / 2, np.indices((14, 16)).reshape(2, -1).T / 2],
    ids=[*signals.ARRAYS, "long line", "large plane"],
)
def test_every_scan_is_the_quadratic_form(rng, positions):
    r = sigdoa.covariance(signals.white(rng, 2, len(positions), 3))
    scan = scanner(points_at(positions), 16)
    a = scan.manifold.response(scan.points[::37])
    np.testing.assert_allclose(scan(r)[:, ::37], (a.conj() * (r @ a)).sum(1).real, atol=1e-7)
