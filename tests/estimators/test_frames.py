"""A survey's errors, a dead channel and a heading leave the frame as it is."""

import numpy as np
import pytest

import sigdoa
from tests import signals

LIGHT = 299_792_458


def locate(x, positions, **options):
    found = sigdoa.locate(x, array=positions, frequency=LIGHT, **options)
    assert found.fits
    [source] = found.sources
    return source


@pytest.mark.parametrize("error", [0.002, 0.008, 0.015])
def test_a_surveyed_line_is_a_line(rng, error):
    for angle in rng.uniform(-60, 60, 8):
        surveyed = np.outer(np.arange(8), [0.3, 0.4, 0]) + rng.normal(0, error, (8, 3))
        source = locate(signals.snapshots(rng, [angle], 15, 8), surveyed)
        assert (
            source.elevation_deg is None
            and abs(source.angle_deg - angle) < 4 * source.std_deg + 0.5
        )


def test_a_surveyed_plane_has_one_side(rng):
    positions = np.pad(signals.ARRAYS["plane"], [(0, 0), (0, 1)])
    for _ in range(8):
        x = signals.received(rng, signals.steering(positions, np.array([70]), 40))
        source = locate(x, positions + rng.normal(0, 0.008, positions.shape))
        assert (source.angle_deg, source.elevation_deg) == pytest.approx((70, 40), abs=2)
        assert not source.ambiguous


@pytest.mark.parametrize("method", ["auto", "ml", "music", "esprit", "root_music", "sbl"])
def test_virtual_elements_may_coincide(rng, method):
    positions = 0.5 * np.array([0, 1, 2, 3, 3, 4, 5, 6])
    x = signals.received(rng, signals.steering(positions, np.array([-20, 15])))
    found = sigdoa.estimate(sigdoa.covariance(x), 1000, positions=positions, method=method)
    assert found.fits and found.angles == pytest.approx([-20, 15], abs=0.3)


@pytest.mark.parametrize("dead", range(5))
def test_a_dead_channel_keeps_the_sign(rng, dead):
    positions = np.outer([0, -1, 1, -2, 2], [0.4, 0])
    x = signals.received(rng, signals.steering(positions, np.array([60])))
    x[dead] = 0
    assert locate(x, positions).angle_deg == pytest.approx(-30, abs=0.2)


def test_a_dead_mast_leaves_the_side_open(rng):
    positions = np.vstack([np.pad(signals.circle(6, 0.4), [(0, 0), (0, 1)]), [0, 0, 0.4]])
    x = signals.received(rng, signals.steering(positions, np.array([60]), -30))
    assert not locate(x, positions).ambiguous
    x[6] = 0
    source = locate(x, positions)
    assert source.ambiguous and (source.angle_deg, source.elevation_deg) == pytest.approx(
        (60, 30), abs=0.5
    )


def test_a_tee_that_loses_its_stem_gives_a_marked_azimuth(rng):
    positions = np.array([[0, -0.6], [0, -0.2], [0, 0.2], [0, 0.6], [0.4, 0]])
    x = signals.received(rng, signals.steering(positions, np.array([25])))
    x[4] = 0
    source = locate(x, positions)
    assert source.ambiguous and source.angle_deg == pytest.approx(25, abs=0.2)


@pytest.mark.parametrize(("heading", "bearing"), [(30, 10), (0, 340), (-90, 250), (380.5, 0.5)])
def test_a_bearing_is_the_heading_minus_the_angle(rng, heading, bearing):
    ring, line = signals.ARRAYS["circle"], signals.snapshots(rng, [20], 20)
    on_ring = locate(
        signals.received(rng, signals.steering(ring, np.array([20]), 30)), ring, heading=heading
    )
    on_line = [
        sigdoa.locate(line, spacing=0.5, heading=heading, mirror=m).sources[0]
        for m in (False, True)
    ]
    assert [s.bearing_deg for s in (on_ring, *on_line)] == pytest.approx([bearing] * 3, abs=0.2)
    assert "bearing_deg" not in sigdoa.locate(line, spacing=0.5).as_json()["sources"][0]
