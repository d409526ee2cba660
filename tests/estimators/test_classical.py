import numpy as np
import pytest
from doa_py import algorithm as peer
from doa_py.arrays import UniformLinearArray
from hypothesis import given
from hypothesis import strategies as st

import sigdoa
from sigdoa.estimators import roots
from sigdoa.estimators.methods import CLASSICAL
from sigdoa.model.coarray import coarray
from sigdoa.model.concentrated import ConcentratedLikelihood
from sigdoa.model.points import uniform_line
from tests import signals

EXACT = ["music", "root_music", "esprit", "ml"]


@pytest.mark.parametrize("method", CLASSICAL)
@given(st.floats(-75, 75), st.integers(3, 40), st.sampled_from([0.3, 0.5]))
def test_one_source_is_found_exactly(method, angle, sensors, spacing):
    found = sigdoa.estimate(signals.exact([angle], 7, sensors, spacing), 500, spacing, 1, method)
    assert found.angles == pytest.approx([angle], abs=signals.exactness(method))
    assert found.snr_db == pytest.approx([7], abs=0.01)
    assert found.std == pytest.approx(sigdoa.crb([angle], 7, sensors, 500, spacing), rel=0.3)
    assert found.fits


@pytest.mark.parametrize("method", EXACT)
@pytest.mark.parametrize("noise", [1, 0])
@pytest.mark.parametrize("batch", [1, 50])
def test_sources_inside_one_beam_are_found_exactly(method, noise, batch):
    r = signals.exact([[-40, 10, 12]] * batch, [0, 5, 10]) - (1 - noise) * np.eye(16)
    angles = sigdoa.estimate(r, 1000, 0.5, 3, method).angles
    np.testing.assert_allclose(angles, [[-40, 10, 12]] * batch, atol=2e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "ml"},
        {"method": "root_music", "forward_backward": True},
        {"method": "esprit", "subarray": 12},
    ],
)
def test_coherent_sources(options):
    found = sigdoa.estimate(signals.exact([5, 15], 10, correlation=1), 1000, 0.5, 2, **options)
    assert found.angles == pytest.approx([5, 15], abs=1e-3)


def test_agreement_with_doa_py(rng):
    array, grid = UniformLinearArray(16, 0.5), np.arange(-60, 60, 0.25)
    x = signals.snapshots(rng, [[-20.1, -14.3]] * 30, 5)
    x -= x.mean(-1, keepdims=True)  # as doa-py does
    r = sigdoa.covariance(x)
    for method, tolerance in [("root_music", 1e-6), ("esprit", 0.01)]:  # its ESPRIT is the TLS one
        theirs = [getattr(peer, method)(trial, 2, array, 3e8) for trial in x]
        np.testing.assert_allclose(
            sigdoa.estimate(r, 1000, 0.5, 2, method).angles, theirs, atol=tolerance
        )
    ours = sigdoa.estimate(r, 1000, 0.5, 2, "music", (-60, 60), grid_step=0.25).angles
    spectra = np.array([peer.music(trial, 2, array, 3e8, grid) for trial in x])
    halves = [grid[np.where(side, spectra, 0).argmax(-1)] for side in (grid < -17, grid > -17)]
    np.testing.assert_allclose(ours, np.transpose(halves), atol=1e-9)


@pytest.mark.parametrize("method", ["music", "root_music", "ml"])
def test_efficient_methods_reach_the_bound(rng, method):
    truth = np.tile([-10.0, 12.0], (600, 1))
    r = sigdoa.covariance(signals.snapshots(rng, truth, 5, 8, 200))
    error = sigdoa.estimate(r, 200, 0.5, 2, method).angles - truth
    assert signals.rms(error) == pytest.approx(signals.rms(sigdoa.crb(truth, 5, 8, 200)), rel=0.08)


def test_ml_finds_the_global_maximum_in_the_threshold_region(rng):
    r = sigdoa.covariance(signals.snapshots(rng, signals.random_pairs(rng, 40, 8), -6, 6, 30))
    line, found = uniform_line(6, 0.5), sigdoa.estimate(r, 30, 0.5, 2, "ml").directions
    pairs = np.linspace(-0.99, 0.99, 50)[np.transpose(np.triu_indices(50, 1)), None]
    exhaustive = [ConcentratedLikelihood.at(line, m[None], pairs).cost().min() for m in r]
    costs = ConcentratedLikelihood.at(line, r, found).cost()
    assert (30 * (costs - exhaustive) < 0.1).mean() >= 0.95


@pytest.mark.parametrize("work", [0, np.inf], ids=["iterated", "eigenvalues"])
@pytest.mark.parametrize("sensors", [3, 16, 40])
def test_roots_are_the_companion_matrixs(rng, monkeypatch, sensors, work):
    noise = np.linalg.qr(signals.white(rng, 8, sensors, sensors - 2)).Q
    forms = coarray(uniform_line(sensors, 0.5)).sums(noise @ noise.conj().mT)
    monkeypatch.setattr(roots, "_EIGENVALUE_WORK", work)
    for form, found in zip(forms, roots.inner_roots(forms), strict=True):
        every = np.roots(np.r_[form[::-1], form[1:].conj()])
        inner = np.sort_complex(every[np.abs(every) < 1])
        np.testing.assert_allclose(np.sort_complex(found), inner, atol=1e-7)


@pytest.mark.parametrize("sensors", [4, 16, 32])
def test_noise_free_roots_are_found_anywhere_on_the_circle(sensors):
    for sine in np.arange(-sensors, sensors) / sensors:  # each place that the pole can take
        sines = np.array([sine, (sine + 1.3) % 2 - 1])
        r = signals.exact(np.degrees(np.arcsin(sines)), 0, sensors) - np.eye(sensors)
        found = np.sin(np.radians(sigdoa.estimate(r, 1000, 0.5, 2, "root_music").angles))
        misses = np.abs(np.exp(1j * np.pi * found) - np.exp(1j * np.pi * sines)[:, None])
        assert misses.min(-1).max() < 1e-6


@pytest.mark.parametrize("count", [10, 1000])
def test_mdl_counts_right_and_aic_never_lower(rng, count):
    r = sigdoa.covariance(signals.snapshots(rng, [[-30, 0, 25]] * 200, 15, count=count))
    mdl, aic = (
        sigdoa.estimate(r, count, 0.5, method="esprit", count_rule=c).count for c in ("mdl", "aic")
    )
    assert (mdl == 3).mean() > 0.9
    assert (aic >= mdl).all() and (aic > mdl).any()


def test_a_merged_pair_is_not_passed_off_as_a_fit():
    assert not sigdoa.estimate(signals.exact([0, 3]), 1000, 0.5, 2, "bartlett").fits
