"""Tracks across windows."""

import numpy as np
import pytest

import sigdoa
from benchmarks.tracks import WINDOWS, keeps_tracks, moving
from tests import signals


def on_a_ring(rng, path):
    """Windows of 200 snapshots, without a source where the path is NaN."""
    ring = signals.circle(7, 0.5)
    waves = np.repeat(np.nan_to_num(signals.steering(ring, path, 20)), 200, axis=1)
    x = 3 * waves * signals.white(rng, waves.shape[1]) + signals.white(rng, *waves.shape)
    return sigdoa.locate(x, array=ring, frequency=299_792_458, window=200).sources


def test_a_track_survives_a_pause_and_the_seam(rng):
    path = np.linspace(150, 220, 30)
    path[10:18] = np.nan
    assert [row.track for row in on_a_ring(rng, path)] == [None, None] + [1] * 20


def test_a_lone_detection_is_no_track(rng):
    path = np.full(12, 40.0)
    path[6] = -90
    assert [row.track for row in on_a_ring(rng, path)] == [None, None, *[1] * 4, None, *[1] * 5]


def test_sources_that_cross_keep_their_tracks(rng):
    assert sum(keeps_tracks(8, 5, rng) for _ in range(5)) >= 4


@pytest.mark.parametrize("snr_db", [10, 30])
def test_a_source_that_moves_within_a_window_is_one_row(rng, snr_db):
    rows = moving(np.array([[5, 5 + 0.3 * WINDOWS]]), 16, snr_db, rng)
    truth = 5.15 + 0.3 * np.arange(WINDOWS)
    assert [row.angle_deg for row in rows] == pytest.approx(truth, abs=0.1)


@pytest.mark.parametrize("gap", [0.5, 3])
def test_a_close_pair_that_stands_still_is_two_rows(rng, gap):
    rows = moving(np.array([[5, 5], [5 + gap, 5 + gap]]), 16, 20, rng)
    assert len(rows) == 2 * WINDOWS and {row.track for row in rows[4:]} == {1, 2}
