"""`locate`, `estimate` and the command run the same estimator, a user's own among them."""

import json

import numpy as np
import pytest

import sigdoa
from sigdoa.cli.app import main
from tests import signals

BEAM = """
import numpy as np

def beam(r, snapshots, spacing, fov):
    grid = np.arange(*fov, 0.01)
    a = np.exp(-2j * np.pi * spacing * np.outer(range(r.shape[-1]), np.sin(np.radians(grid))))
    return grid[np.einsum("mg,tmn,ng->tg", a.conj(), r, a).real.argmax(-1), None]
"""


@pytest.mark.parametrize("method", ["auto", "music", "root_music", "ml"])
@pytest.mark.parametrize("gain_db", [0, 1, 4, 15])
@pytest.mark.parametrize("sources", [None, 2])
def test_locate_gives_what_estimate_gives(rng, method, gain_db, sources):
    x = signals.sensor_errors(rng, (8, 1), gain_db, 0) * signals.snapshots(rng, [-20, 5], 10, 8)
    r, options = sigdoa.covariance(x), {"spacing": 0.5, "sources": sources, "method": method}
    expected = sigdoa.estimate(r, 1000, **options)
    for found in (
        sigdoa.locate(r, snapshots=1000, **options),
        sigdoa.locate(x, keep_dc=True, **options),
    ):
        assert (found.fits, len(found.sources)) == (expected.fits, expected.count)
        if found.fits or sources:  # a fit with far too many sources turns on rounding errors
            rows = [(s.angle_deg, s.std_deg, s.snr_db) for s in found.sources]
            columns = np.c_[expected.angles, expected.std, expected.snr_db]
            np.testing.assert_allclose(rows, columns, rtol=1e-3, atol=1e-3)


def test_a_null_of_coherent_sources_is_not_taken_for_a_gain():
    r = signals.exact([-30, 30], 30, 8, correlation=1.0)
    assert r.diagonal().real.max() > 1000 * r.diagonal().real.min()
    found = sigdoa.estimate(r, 1000, 0.5, 2, "ml")
    assert found.angles == pytest.approx([-30, 30], abs=1e-3) and not found.details.levelled


def test_a_users_function_is_a_method_everywhere(rng, tmp_path, capsys):
    (file := tmp_path / "own.py").write_text(BEAM)
    np.save(tmp_path / "x.npy", x := signals.snapshots(rng, [23.4], 10, 8))
    exec(BEAM, scope := {})
    r = sigdoa.covariance(x)
    expected = sigdoa.estimate(r, 1000, 0.5, 1, "bartlett")
    for method in (scope["beam"], f"{file}:beam"):
        found = sigdoa.estimate(r, 1000, 0.5, method=method)
        assert found.angles == pytest.approx(expected.angles, abs=0.006) and found.fits
        assert found.std == pytest.approx(expected.std, rel=0.1)
        [source] = sigdoa.locate(x, spacing=0.5, method=method).sources
        assert source.angle_deg == pytest.approx(found.angles[0], abs=0.011)
    assert not main(f"estimate {tmp_path}/x.npy --spacing 0.5 --json --method {file}:beam".split())
    assert json.loads(capsys.readouterr().out)["sources"] == [source.as_json()]


def test_a_users_wrong_answer_is_not_trusted():
    found = sigdoa.estimate(signals.exact([10]), 1000, 0.5, method=lambda r, *_: [[40]] * len(r))
    assert found.angles == pytest.approx([40]) and not found.fits


def test_a_users_function_gets_the_count_and_positions_and_may_count():
    ring, seen = signals.ARRAYS["circle"], {}

    def own(r, snapshots, spacing, fov, sources, positions):
        seen.update(sources=sources, spacing=spacing, positions=positions)
        return np.tile([[100, 20], [-30, 40], [0, 0]], (len(r), 1, 1)), np.full(len(r), 2)

    r = signals.exact_on(ring, np.array([100, -30]), np.array([20, 40]))
    found = sigdoa.estimate(r, 1000, positions=ring, method=own)
    assert np.c_[found.angles, found.elevation] == pytest.approx(np.array([[-30, 40], [100, 20]]))
    assert found.fits and (seen["sources"], seen["spacing"]) == (2, None)
    np.testing.assert_array_equal(seen["positions"], ring)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ([1, 2], "must return"),
        ("text", "real numbers"),
        ([[1, 200]], "-90 to 90"),
        ([[1]], "trials, 2"),
    ],
)
def test_a_malformed_answer_is_named(answer, cause):
    with pytest.raises(sigdoa.InputError, match=cause):
        sigdoa.estimate(signals.exact([1, 9]), 1000, 0.5, 2, lambda *_: answer)
