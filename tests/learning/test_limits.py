import itertools
import math

import numpy as np
import pytest
import torch
from scipy.special import logsumexp

from sigdoa.learning.dataset import Dataset, Samples
from sigdoa.learning.designs import Design
from sigdoa.learning.heads import Task
from sigdoa.learning.labels import Gaussian, Hard, HardWithCrossEntropy, Sigmoid
from sigdoa.learning.limits import Posterior, design_obstacle, label_obstacle
from sigdoa.learning.losses import Losses
from sigdoa.learning.training.feeds import covariances, validation_batches
from sigdoa.support.settings import Array

ARRAY = Array(sensors=3, spacing=0.5, fov=(-30, 30), snapshots=6)
GRID = [-30.0, -10.0, 10.0, 30.0]
LABELS = [
    Sigmoid(kind="sigmoid", grid_step=5, w=2),
    Gaussian(kind="gaussian", grid_step=5, sigma=6),
    Hard(kind="hard", grid_step=5),
    HardWithCrossEntropy(kind="bce", grid_step=5),
]


def design(**changes):
    usual = {"grid_step": 20, "snr_db": [-5, 3], "draws": 2000, "validation_share": 0.9, "seed": 0}
    return Design(**usual | changes)


def limit(of, label, covariance):
    posterior = Posterior(of, ARRAY)
    return posterior.means(covariance, {"own": posterior.targets(label)})["own"]


@pytest.mark.parametrize("label", LABELS, ids=lambda label: label.kind)
@pytest.mark.parametrize(("counts", "correlations"), [([2], [0.0]), ([1, 2], [0.0, 0.7])])
def test_the_limit_is_bayes_rule_on_the_snapshots(rng, label, counts, correlations):
    """One scene at a time, from the Gaussian density of each snapshot."""
    x = rng.normal(size=(3, 6)) + 1j * rng.normal(size=(3, 6)) + rng.normal(size=6)
    logs, targets = [], []
    for count, rho, snr_db in itertools.product(counts, correlations, [-5, 3]):
        for angles in itertools.combinations(GRID, count):
            a = np.exp(-1j * np.pi * np.outer(range(3), np.sin(np.radians(angles))))
            powers = 10 ** (snr_db / 10) * (rho + (1 - rho) * np.eye(count))
            r = a @ powers @ a.conj().T + np.eye(3)
            each = [-(s.conj() @ np.linalg.solve(r, s)) - np.log(np.linalg.det(r)) for s in x.T]
            logs.append(sum(each).real - math.log(math.comb(4, count)))
            targets.append(label.target(label.grid(ARRAY.fov), torch.tensor(angles)).numpy())
    expected = np.exp(logs - logsumexp(logs)) @ np.array(targets)
    mixture = design(sources=counts, scene={"correlation": correlations})
    found = limit(mixture, label, (x @ x.conj().T / 6)[None])[0]
    np.testing.assert_allclose(found, expected, atol=2e-5)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"sources": [1, 2]},
        {"scene": {"snapshots": [3, 40]}},
        {"scene": {"snapshots": 2}},
        {"scene": {"power_difference_db": [0, 6], "coupling": 0.4, "noise_correlation": [0, 0.6]}},
    ],
    ids=str,
)
def test_the_limit_is_the_mean_target_of_the_datasets_like_samples(tmp_path, changes):
    """Where it gives a bin the probability p, that bin holds a source in a share p of samples."""
    own, label = design(**changes), Hard(kind="hard", grid_step=20)
    own.write(tmp_path / "x.h5", ARRAY)
    samples = Samples(
        *map(torch.from_numpy, Dataset(tmp_path / "x.h5").read("validation", 0, None))
    )
    said = limit(own, label, covariances(samples).numpy()).ravel()
    held = label.mixed_target(samples.angles, Task(ARRAY.fov, own.counts)).numpy().ravel()
    for part in np.array_split(np.argsort(said), 6):
        assert held[part].mean() == pytest.approx(said[part].mean(), abs=0.015)
    assert said.std() > 0.15


@pytest.mark.parametrize("label", LABELS, ids=lambda label: label.kind)
def test_no_output_near_the_limit_has_a_lower_loss(tmp_path, label):
    design(draws=500).write(tmp_path / "x.h5", ARRAY)
    dataset = Dataset(tmp_path / "x.h5")
    tallies = {stretch: Losses(label, Task(ARRAY.fov, (2,))) for stretch in (1, 0.85, 1.15)}
    for samples in validation_batches(dataset, None, 1024, "cpu"):
        curves = torch.from_numpy(limit(design(), label, samples.data.numpy()))
        for stretch, tally in tallies.items():
            tally.add(stretch * label.inverse_activation(curves), samples)
    least, *others = (tally.means() for tally in tallies.values())
    assert all(least["validation_loss"] < other["validation_loss"] for other in others)
    assert least["high_snr_loss"] < least["validation_loss"]
    assert label_obstacle(label, design(), ARRAY) is None


def test_losses_are_means_over_samples_and_not_over_batches(tmp_path):
    design(draws=100).write(tmp_path / "x.h5", ARRAY)
    dataset, label = Dataset(tmp_path / "x.h5"), LABELS[1]
    tally, stored = Losses(label, Task(ARRAY.fov, (2,))), dataset.read("validation", 0, None)
    for samples in validation_batches(dataset, None, 1024, "cpu"):
        tally.add(torch.zeros(len(samples.angles), 12), samples)
    each = label.target(label.grid(ARRAY.fov), torch.from_numpy(stored.angles)).square().numpy()
    parts = {
        "validation_loss": each,
        "high_snr_loss": each[stored.snr_db == 3],
        "curve_loss": each[:1024],
    }
    assert tally.means() == pytest.approx({k: part.mean() for k, part in parts.items()}, rel=1e-4)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"scene": {"phase_error_deg": [0, 5]}}, "continuous"),
        ({"scene": {"snr_spread_db": 1}}, "continuous"),
        ({"scene": {"signal": "qpsk"}}, "not Gaussian"),
        ({"scene": {"snapshots": [2, 9]}}, "fewer than the sensors"),
        ({"grid_step": 0.01}, "36,006,000 scenes"),
    ],
)
def test_a_design_without_a_limit_says_why(changes, cause):
    assert cause in design_obstacle(design(**changes), ARRAY)
    assert design_obstacle(design(), ARRAY) is None


@pytest.mark.parametrize(
    "loss",
    [
        torch.nn.functional.l1_loss,
        lambda output, target: ((1 + 9 * target) * (output - target) ** 2).mean(),
    ],
)
def test_a_loss_that_the_mean_does_not_minimise_has_no_such_limit(loss):
    class Own(Gaussian):
        def loss(self, output, target):
            return loss(output, target)

    assert "loss" in label_obstacle(Own(kind="own", grid_step=5, sigma=6), design(), ARRAY)
