import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import sigdoa
from sigdoa.estimators.methods import CLASSICAL
from sigdoa.model.simulation import draw_covariance
from tests import signals
from tests.signals import ARRAYS

ANYWHERE = ["auto", "ml", "music", "mvdr", "bartlett"]


@pytest.mark.parametrize("method", ANYWHERE)
@pytest.mark.parametrize("name", ARRAYS)
def test_one_source_is_found_exactly_with_the_bounds_deviation(rng, name, method):
    positions, flat = ARRAYS[name], ARRAYS[name].ndim == 1
    angles = rng.uniform(-1, 1, (12, 1)) * (65 if flat else 180)
    elevation = rng.uniform(-75 if name == "cloud" else 15, 75, (12, 1))
    found = sigdoa.estimate(
        signals.exact_on(positions, angles, elevation), 1000, None, 1, method, positions=positions
    )
    np.testing.assert_allclose(found.angles, angles, atol=2e-3)
    bound = sigdoa.crb(angles, 10, positions=positions, elevation=None if flat else elevation)
    if flat:
        assert found.elevation is found.elevation_std is None
    else:
        np.testing.assert_allclose(found.elevation, elevation, atol=2e-3)
    spread = found.std if flat else np.stack([found.std, found.elevation_std], -1)
    np.testing.assert_allclose(spread, bound, rtol=0.12)
    assert found.fits.all() and not found.ambiguous.any()


@pytest.mark.parametrize("name", ["nested", "coprime", "circle", "plane", "cloud"])
def test_auto_counts_and_reaches_the_bound(rng, name):
    positions, flat = ARRAYS[name], ARRAYS[name].ndim == 1
    angles = rng.uniform(-10, 10, (150, 1)) + ([-30, 20] if flat else [-100, 30])
    elevation = None if flat else [30, 50]
    r = draw_covariance(signals.exact_on(positions, angles, elevation, 5), 1000, rng)
    found = sigdoa.estimate(r, 1000, positions=positions)
    right = found.count == 2
    errors = found.angles[:, :2] - angles
    if not flat:
        errors = np.stack([errors, found.elevation[:, :2] - elevation], -1)
    bound = sigdoa.crb(angles, 5, positions=positions, elevation=elevation, model="uncorrelated")
    assert right.mean() >= 0.95 and signals.rms((errors / bound)[right]) < 1.15


def test_eight_sources_are_counted_and_found_by_six_sensors(rng):
    positions, angles = ARRAYS["nested"], np.linspace(-49, 49, 8) + 2
    exact = signals.exact_on(positions, angles, snr_db=5)
    found = sigdoa.estimate(
        draw_covariance(np.array([exact] * 5), 1000, rng), 1000, positions=positions
    )
    np.testing.assert_allclose(found.angles, [angles] * 5, atol=0.6)
    assert found.fits.all()
    for method in ("music", "root_music", "esprit"):
        found = sigdoa.estimate(exact, 1000, None, 8, method, positions=positions)
        np.testing.assert_allclose(found.angles, angles, atol=1e-3)


@pytest.mark.parametrize("method", ["auto", *CLASSICAL])
def test_a_uniform_line_is_the_same_however_it_is_given(rng, method):
    r, x = (
        sigdoa.covariance(signals.snapshots(rng, [-20, 11], 0, 8, spacing=0.4)),
        0.4 * np.arange(8),
    )
    plain, order = sigdoa.estimate(r, 1000, 0.4, 2, method), rng.permutation(8)
    for matrix, positions in [
        (r, x + 7),
        (r, np.outer(x, [0.6, 0, -0.8]) + 1),
        (r[order][:, order], x[order]),
    ]:
        found = sigdoa.estimate(matrix, 1000, None, 2, method, positions=positions)
        np.testing.assert_allclose(found.angles, plain.angles, atol=2e-3)
        np.testing.assert_allclose(found.std, plain.std, rtol=0.02)


@pytest.mark.parametrize("method", ["auto", "ml", "music"])
@given(st.integers(0, 10**6))
def test_turning_and_shifting_an_array_turns_the_answer(method, seed):
    rng, positions = np.random.default_rng(seed), ARRAYS["cloud"]
    r = draw_covariance(signals.exact_on(positions, np.array([-60, 70]), [40, -20]), 1000, rng)
    rotation = Rotation.random(rng=rng)
    plain, turned = (
        sigdoa.estimate(r, 1000, None, 2, method, positions=p)
        for p in (positions, rotation.apply(positions) + rng.normal(size=3))
    )
    expected = rotation.apply(signals.toward(plain.angles, plain.elevation))
    apart = np.linalg.norm(
        expected[:, None] - signals.toward(turned.angles, turned.elevation), axis=-1
    )
    assert apart.min(-1).max() < 2e-4


@pytest.mark.parametrize("elevation", [None, 20])
def test_a_wall_reports_the_side_of_its_positive_normal_or_of_the_view(elevation):
    wall = np.pad(ARRAYS["plane"], [(0, 0), (1, 0)])  # in the y-z plane
    r = signals.exact_on(wall, np.array([150]), 20)
    front = sigdoa.estimate(r, 1000, positions=wall, elevation=elevation)
    assert (*front.angles, *front.elevation) == pytest.approx((30, 20), abs=1e-3)
    assert not front.ambiguous.any()
    behind = sigdoa.estimate(r, 1000, positions=wall, elevation=elevation, fov=(100, -100))
    assert behind.angles == pytest.approx([150], abs=1e-3)


def test_a_fixed_elevation_has_no_deviation():
    r = signals.exact_on(ARRAYS["circle"], np.array([180.0, -45]), 25)
    found = sigdoa.estimate(r, 1000, positions=ARRAYS["circle"], elevation=25)
    np.testing.assert_allclose(np.sort(np.abs(found.angles)), [45, 180], atol=1e-3)
    assert found.elevation == pytest.approx([25, 25]) and not found.elevation_std.any()


@pytest.mark.parametrize("fov", [(150, -150), (150, 210), (-210, -150)])
@pytest.mark.parametrize("method", ["auto", "music"])
def test_the_view_may_wrap_through_180(fov, method):
    r = signals.exact_on(ARRAYS["circle"], np.array([-170.0, 30]), 30)
    found = sigdoa.estimate(r, 1000, method=method, positions=ARRAYS["circle"], fov=fov)
    assert np.abs(found.angles + 170)[~np.isnan(found.angles)].min() < 1e-3
    assert not (np.abs(found.angles) < 149.99).any()


def test_grating_lobes_of_a_plane_are_ambiguous_and_a_view_picks_among_them():
    wide = 1.6 * ARRAYS["plane"]
    r = signals.exact_on(wide, np.array([10.0]), 30)
    with pytest.warns(sigdoa.AmbiguityWarning):
        assert sigdoa.estimate(r, 1000, positions=wide).ambiguous.tolist() == [True]
    assert sigdoa.estimate(r, 1000, positions=wide, fov=(-30, 30)).angles == pytest.approx(
        [10], abs=0.01
    )
    assert not sigdoa.estimate(
        signals.exact_on(wide, np.array([10.0]), 85), 1000, positions=wide
    ).ambiguous.any()


def test_the_two_ends_of_a_half_wave_line_are_ambiguous():
    found = sigdoa.estimate(signals.exact([[60], [88.5]], 0, 8), 1000, 0.5)
    assert found.ambiguous.tolist() == [[False], [True]]
    assert not sigdoa.estimate(signals.exact([88.5], 0, 8, 0.4), 1000, 0.4).ambiguous.any()


def test_two_sensors_give_an_angle():
    found = sigdoa.estimate(signals.exact([25], 0, 2), 1000, 0.5)
    assert found.angles == pytest.approx([25], abs=1e-3) and found.fits


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"positions": [1] * 7}, "all have the same position"),
        ({"positions": [0, np.nan, 0.5, 1, 2, 3, 4]}, "sensor 2 .* NaN"),
        ({"positions": ARRAYS["circle"][:5]}, "each of the 7 sensors"),
        ({"positions": np.ones((7, 4))}, r"\[M, 3\]"),
        ({"positions": 125 * ARRAYS["circle"]}, "millimetres"),
        ({"spacing": 0.5}, "either spacing or positions"),
        ({"method": "esprit"}, "needs a uniform line"),
        ({"method": "music", "forward_backward": True}, "needs a uniform line"),
        ({"method": "ml", "sources": 7}, "at most 6"),
        ({"positions": np.arange(7) / 2, "elevation": 10}, "no elevation"),
        ({"elevation": 90}, "between -90 and 90"),
        ({"fov": (20, 20)}, "two different"),
    ],
)
def test_mistakes_are_named(options, cause):
    with pytest.raises(sigdoa.InputError, match=cause):
        sigdoa.estimate(np.eye(7), 1000, **{"positions": ARRAYS["circle"], **options})
