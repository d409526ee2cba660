import pickle

import numpy as np
import pytest
import torch

import sigdoa
from sigdoa.estimators import running
from sigdoa.estimators.methods import CLASSICAL
from tests import signals

R = signals.exact([-10, 25])
every_method = pytest.mark.parametrize("method", ["auto", *CLASSICAL])


@every_method
def test_scale_and_mirror_invariance(rng, method):
    r = sigdoa.covariance(signals.snapshots(rng, [-10, 25]))
    plain = sigdoa.estimate(r, 1000, 0.5, 2, method)
    for scale in (1e-24, 1e24):
        scaled = sigdoa.estimate(r * scale, 1000, 0.5, 2, method)
        np.testing.assert_allclose(scaled.angles, plain.angles, atol=1e-6)
        np.testing.assert_allclose(scaled.snr_db, plain.snr_db, atol=1e-6)
    mirrored = sigdoa.estimate(r.conj(), 1000, 0.5, 2, method)
    np.testing.assert_allclose(mirrored.angles, -plain.angles[::-1], atol=1e-3)


@every_method
def test_counts_differ_across_a_batch_and_its_chunks(monkeypatch, method):
    scenes = [np.eye(16), R, signals.exact([40]), signals.exact([-50, 0, 30])]
    r = np.reshape(scenes, (2, 2, 16, 16))
    whole = sigdoa.estimate(r, 1000, 0.5, method=method)
    assert whole.count.tolist() == [[0, 2], [1, 3]]
    for values in (whole.std, whole.snr_db):
        assert np.array_equal(np.isnan(values), np.isnan(whole.angles))
    monkeypatch.setattr(running, "_CHUNK_ENTRIES", 256)
    chunked = sigdoa.estimate(r, 1000, 0.5, method=method)
    np.testing.assert_allclose(chunked.angles, whole.angles, atol=1e-6)
    np.testing.assert_allclose(chunked.std, whole.std, atol=1e-6)


@every_method
@pytest.mark.parametrize("r", [np.eye(5), np.ones((5, 5)), np.diag([1.0, 0, 0, 0, 0])])
def test_degenerate_covariances_stay_in_view(method, r):
    found = sigdoa.estimate(r, 1, 0.5, 2, method, (-20, 50))
    assert not (np.abs(found.angles - 15) > 35 + 1e-9).any()
    assert found.std.shape == found.snr_db.shape == (2,)


@every_method
def test_wide_spacing_is_settled_by_a_field_of_view(method):
    r = signals.exact([50], spacing=1.0)
    with pytest.warns(sigdoa.AmbiguityWarning):
        assert sigdoa.estimate(r, 1000, 1.0, 1, method).ambiguous.all()
    assert sigdoa.estimate(r, 1000, 1.0, 1, method, (20, 80)).angles == pytest.approx(
        [50], abs=signals.exactness(method)
    )


def test_tensors_and_awkward_arrays_are_accepted_and_left_alone():
    frozen = R.copy()
    frozen.flags.writeable = False
    tensor = torch.tensor(R, requires_grad=True)
    for r in (tensor, frozen, R.astype(">c16"), R.conj()[::-1, ::-1], R.tolist(), R.astype("c8")):
        assert sigdoa.estimate(r, np.int64(1000), 0.5).angles == pytest.approx([-10, 25], abs=1e-3)
    assert np.array_equal(tensor.detach().numpy(), R)


def test_results_can_be_pickled():
    found = sigdoa.estimate(R, 1000, 0.5, 2, "esprit")
    assert np.array_equal(pickle.loads(pickle.dumps(found)).std, found.std)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"r": R * np.where(np.eye(16, k=2), np.nan, 1)}, "NaN"),
        ({"r": R + np.inf}, "NaN or infinite"),
        ({"r": R * 0}, "all zeros"),
        ({"r": np.triu(R)}, "not Hermitian"),
        ({"r": -R}, "negative"),
        ({"r": R - 5 * np.eye(16)}, "negative eigenvalue"),
        ({"r": np.ones((16, 1000))}, r"snapshots, pass sigdoa\.covariance"),
        ({"r": np.eye(1)}, "2 to 256"),
        ({"r": np.eye(257)}, "2 to 256"),
        ({"r": "text"}, "array of numbers"),
        ({"snapshots": 0}, "snapshots"),
        ({"snapshots": 2.5}, "whole number"),
        ({"spacing": -1}, "spacing"),
        ({"sources": 16}, "at most 15"),
        ({"method": 3}, "a name, a path or a function"),
        ({"method": "musik"}, "root_music"),
        ({"fov": (30, -30)}, "fov"),
        ({"spacing": 1, "fov": (-60, 60)}, "ambiguous"),
        ({"method": "music", "equal_power": True}, "only: auto"),
        ({"subarray": 8}, "only: bartlett"),
        ({"method": "esprit", "grid_step": 1}, "grid_step"),
    ],
)
def test_mistakes_are_named(options, cause):
    with pytest.raises(sigdoa.InputError, match=cause):
        sigdoa.estimate(**{"r": R, "snapshots": 1000, "spacing": 0.5, **options})


@pytest.mark.parametrize("method", ["auto", "music"])
def test_an_empty_batch_gives_empty_results(method):
    r = sigdoa.covariance(np.empty((3, 0, 16, 5000)))
    found = sigdoa.estimate(r, 5000, 0.5, 2, method)
    assert found.angles.shape == found.std.shape == found.ambiguous.shape == (3, 0, 2)
    assert found.fits.shape == found.count.shape == (3, 0)
    assert sigdoa.estimate(
        r[0, :, :7, :7], 9, positions=signals.ARRAYS["circle"]
    ).elevation_std.shape == (0, 0)
    assert sigdoa.crb(np.empty((0, 2)), 10).shape == (0, 2)


def test_no_method_means_the_default(rng):
    assert repr(sigdoa.estimate(R, 1000, 0.5, method=None)) == repr(sigdoa.estimate(R, 1000, 0.5))
    x = signals.snapshots(rng, [10])
    assert sigdoa.locate(x, spacing=0.5, method=None) == sigdoa.locate(x, spacing=0.5)


@pytest.mark.parametrize("bad", [np.nan * R, 0 * R, np.triu(R), R - 5 * np.eye(16)])
@pytest.mark.parametrize("index", [(0, 2), (1, 333)])
def test_a_bad_covariance_is_named_by_its_index(bad, index):
    r = np.tile(R, (2, 400, 1, 1))
    r[index] = bad
    with pytest.raises(sigdoa.InputError, match=rf"index \[{index[0]}, {index[1]}\]"):
        sigdoa.estimate(r, 1000, 0.5, 2, "esprit")
