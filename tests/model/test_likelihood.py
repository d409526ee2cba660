import numpy as np
import pytest
import torch

import sigdoa
from sigdoa.model.concentrated import Concentrated
from sigdoa.model.likelihood import Expansion, Layout
from tests import signals


def gradient(function, point, step=1e-6):
    moves = step * torch.eye(point.shape[-1], dtype=torch.float64)
    return torch.stack([function(point + m) - function(point - m) for m in moves], -1) / (2 * step)


@pytest.mark.parametrize("correlated", [False, True])
@pytest.mark.parametrize("imperfect", [False, True])
def test_score_and_information_match_finite_differences(rng, correlated, imperfect):
    layout = Layout(5, 3, correlated, imperfect)
    theta = torch.from_numpy(rng.normal(0, 0.5, (1, layout.size)))
    sample = torch.from_numpy(sigdoa.covariance(signals.white(rng, 1, 5, 9)))
    model = Expansion.at(layout, theta)

    slope = gradient(lambda t: Expansion.at(layout, t).compare(sample)[0], theta)
    np.testing.assert_allclose(model.project(model.compare(sample)[1]), -slope, atol=1e-6)

    def covariance(t):
        whitener = Expansion.at(layout, t).whitener[0]
        return torch.linalg.inv(whitener.mH @ whitener)

    relative = torch.linalg.solve(covariance(theta), gradient(covariance, theta).permute(2, 0, 1))
    expected = torch.einsum("imn,jnm->ij", relative, relative).real
    np.testing.assert_allclose(model.information()[0], expected, atol=1e-6)


@pytest.mark.parametrize("correlation", [0, 1])
def test_concentrated_score_is_the_slope_of_its_cost(correlation):
    r = torch.from_numpy(signals.exact([[0, 9]], 5, correlation=correlation))
    omega = torch.tensor([[0.02, 0.47]], dtype=torch.float64)
    slope = gradient(lambda w: Concentrated.at(r, w).cost(), omega)
    np.testing.assert_allclose(Concentrated.at(r, omega).score(), -slope, rtol=1e-5)


@pytest.mark.parametrize("model", ["general", "uncorrelated", "equal_power"])
def test_bound_for_one_source_has_its_closed_form(model):
    sensors, count, snr = 16, 1000, 10**0.5
    variance = 6 * (1 + 1 / (sensors * snr)) / (count * snr * sensors * (sensors**2 - 1))
    expected = np.degrees(variance**0.5 / (np.pi * np.cos(np.radians(30))))
    assert sigdoa.crb([30], 5, model=model) == pytest.approx([expected])


@pytest.mark.parametrize("correlation", [0, 0.6, 1])
def test_general_bound_matches_the_full_fisher_matrix(correlation):
    def covariance(t):
        a = torch.from_numpy(signals.response(t[:2].numpy(), 6))
        sources = torch.tensor([[t[2], t[4] + 1j * t[5]], [t[4] - 1j * t[5], t[3]]])
        return a @ sources @ a.mH + t[6] * torch.eye(6)

    theta = torch.tensor([-10, 8, 1, 4, 2 * correlation, 0, 1], dtype=torch.float64)
    relative = torch.linalg.solve(covariance(theta), gradient(covariance, theta).permute(2, 0, 1))
    information = 50 * torch.einsum("imn,jnm->ij", relative, relative).real
    bound = sigdoa.crb([-10, 8], 10 * np.log10([1, 4]), 6, 50, correlation=correlation)
    np.testing.assert_allclose(bound, information.inverse().diagonal()[:2].sqrt(), rtol=1e-5)


def test_knowing_more_lowers_the_bound():
    bounds = [sigdoa.crb([0, 2], 5, model=m)[0] for m in ("general", "uncorrelated", "equal_power")]
    assert bounds[0] > bounds[1] > bounds[2]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "best"}, "model must be"),
        ({"model": "uncorrelated", "correlation": 0.5}, "correlation 0"),
        ({"model": "equal_power", "snr_db": [0, 3]}, "same snr_db"),
        ({"correlation": 1.5}, "correlation"),
        ({"snr_db": [1, 2, 3]}, "one per angle"),
        ({"angles": [0, 100]}, "within -90"),
    ],
)
def test_bound_refuses_impossible_scenes(options, cause):
    with pytest.raises(sigdoa.InputError, match=cause):
        sigdoa.crb(**{"angles": [0, 5], "snr_db": 5, **options})
