import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sigdoa.learning.labels import Gaussian, Hard, HardWithCrossEntropy, Sigmoid
from sigdoa.learning.readouts import READOUTS, count_sources, derivative, monotone, peaks

FOV = (-60, 60)
SIGMOID = Sigmoid(kind="sigmoid", grid_step=0.25, w=0.2)
GAUSSIAN = Gaussian(kind="gaussian", grid_step=0.25, sigma=2)
HARD = Hard(kind="hard", grid_step=1)


def read(label, readout, angles):
    curve = label.target(label.grid(FOV), torch.tensor([angles], dtype=torch.float64))
    return sorted(READOUTS[readout].angles(curve.numpy(), label, FOV, len(angles))[0].tolist())


def test_grids_have_the_papers_sizes():
    assert [len(label.grid(FOV)) for label in (SIGMOID, GAUSSIAN, HARD)] == [480, 480, 121]


def test_sigmoid_has_the_papers_peak_width():
    grid = torch.arange(-3, 3, 0.001, dtype=torch.float64)
    slope = derivative(SIGMOID.target(grid, torch.zeros(1)).numpy(), 0.001)
    assert (slope > slope.max() / 2).sum() * 0.001 == pytest.approx(0.705, abs=0.003)


@given(st.floats(-55, 20), st.floats(3, 30))
def test_readouts_recover_a_perfect_label(first, separation):
    angles = [first, first + separation]
    for label in (SIGMOID, GAUSSIAN, HARD):
        assert read(label, "peaks", angles) == pytest.approx(angles, abs=label.grid_step / 2 + 1e-6)
    for readout in ("interpolated", "crossings"):
        assert read(SIGMOID, readout, angles) == pytest.approx(angles, abs=0.02)


@pytest.mark.parametrize("label", [SIGMOID, GAUSSIAN, HARD])
def test_sources_at_both_ends_are_found(label):
    assert read(label, "peaks", [-60, 60]) == pytest.approx([-60, 60], abs=0.25)


def test_neighbouring_hard_bins_need_the_highest_bins_readout():
    assert read(HARD, "highest_bins", [3, 4]) == [3, 4]
    assert read(HARD, "peaks", [3, 4]) != [3, 4]


@given(st.lists(st.floats(3, 25), max_size=3), st.floats(-55, -20))
def test_a_perfect_label_gives_any_count_and_its_angles(gaps, first):
    angles = np.cumsum([first, *gaps]).tolist()
    for label in (SIGMOID, HARD):
        curve = label.target(label.grid(FOV), torch.tensor([angles])).numpy()
        assert count_sources(curve, label, (1, 2, 3, 4)).tolist() == [len(angles)]
    assert read(SIGMOID, "crossings", angles) == pytest.approx(angles, abs=0.02)


def test_a_missing_peak_is_nan():
    assert np.isnan(peaks(np.array([[0.0, 1, 2, 1, 0]]), 2)).tolist() == [[False, True]]


def test_isotonic_regression_treats_each_curve_alone():
    smoothed = monotone(np.array([[0.0, 0.8, 0.6, 1.0], [0.2, 0.0, 0.5, 0.5]]))
    assert smoothed.flatten().tolist() == pytest.approx([0, 0.7, 0.7, 1, 0.1, 0.1, 0.5, 0.5])


def test_the_two_hard_labels_differ_in_their_loss():
    output, target = torch.zeros(1, 4), torch.tensor([[0.0, 1, 0, 0]])
    assert HARD.loss(output + 1, target) == pytest.approx(0.75)
    bce = HardWithCrossEntropy(kind="bce", grid_step=1)
    assert bce.loss(output, target) == pytest.approx(0.693147)
