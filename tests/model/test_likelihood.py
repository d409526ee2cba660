import numpy as np
import pytest

import sigdoa
from sigdoa.model.concentrated import ConcentratedLikelihood
from sigdoa.model.likelihood import Linearisation, Model
from sigdoa.model.misfit import expected_deviance, misfit_of
from sigdoa.model.points import points_at, uniform_line
from sigdoa.model.simulation import draw_covariance
from sigdoa.support import linalg
from tests import signals

SHAPES = {
    "line": ((5,), None),
    "plane": ((5, 2), None),
    "cloud": ((5, 3), None),
    "cone": ((5, 3), 20),
}


def slopes(function, move, size, step=1e-6):
    return np.array(
        [function(move(s[None])) - function(move(-s[None])) for s in step * np.eye(size)]
    ) / (2 * step)


def misfit(model, parameters, r, snapshots):
    fit = Linearisation.at(model, parameters)
    return fit, misfit_of(fit, r, np.linalg.slogdet(r).logabsdet, snapshots)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("sources", "correlated", "imperfect"), [(2, 0, 0), (3, 1, 1), (6, 0, 1), (0, 0, 1)]
)
def test_score_and_information_match_finite_differences(rng, shape, sources, correlated, imperfect):
    manifold = points_at(rng.normal(size=SHAPES[shape][0]), elevation=SHAPES[shape][1])
    model = Model(manifold, sources, correlated, imperfect)
    directions = manifold.space.from_degrees(rng.uniform(-60, 60, (1, sources)), 30.0)
    start = model.parameters(directions, np.ones((1, sources)), np.ones((1, 1)))
    start = model.moved(start, rng.normal(0, 0.05, (1, model.size)))
    sample, fit = sigdoa.covariance(signals.white(rng, 5, 9)), Linearisation.at(model, start)

    def covariance(parameters):
        whitener = Linearisation.at(model, parameters).whitener[0]
        return np.linalg.inv(whitener.conj().T @ whitener)

    def cost(parameters):
        r = covariance(parameters)
        return np.linalg.slogdet(r).logabsdet + np.linalg.solve(r, sample).trace().real

    def move(step):
        return model.moved(start, step)

    residual = fit.whitener @ sample @ fit.whitener.conj().mT - np.eye(5)
    np.testing.assert_allclose(fit.score(residual)[0], -slopes(cost, move, model.size), atol=1e-6)
    relative = np.linalg.solve(covariance(start), slopes(covariance, move, model.size))
    expected = np.einsum("imn,jnm->ij", relative, relative).real
    np.testing.assert_allclose(fit.information()[0], expected, atol=1e-5)
    assert fit.log_determinant == pytest.approx(np.linalg.slogdet(covariance(start)).logabsdet)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("correlation", [0, 1])
def test_concentrated_score_is_the_slope_of_its_cost(rng, shape, correlation):
    manifold = points_at(rng.normal(size=SHAPES[shape][0]), elevation=SHAPES[shape][1])
    truth = manifold.space.from_degrees(np.array([[0.0, 40]]), 30.0)
    a = manifold.response(truth)
    r = 3 * a @ [[1, correlation], [correlation, 1]] @ a.conj().mT + np.eye(5)
    start = manifold.space.moved(truth, rng.normal(0, 0.01, (1, 2, manifold.space.dimensions)))
    slope = slopes(
        lambda w: ConcentratedLikelihood.at(manifold, r, w).cost()[0],
        lambda step: manifold.space.moved(start, step.reshape(1, 2, -1)),
        2 * manifold.space.dimensions,
    )
    np.testing.assert_allclose(
        ConcentratedLikelihood.at(manifold, r, start).score()[0], -slope, rtol=1e-4
    )


def true_model(trials, imperfect, sensors=12):
    line = uniform_line(sensors, 0.5)
    model = Model(line, 2, imperfect=imperfect)
    directions = line.space.from_degrees(np.tile([-10.0, 25], (trials, 1)))
    return model, model.parameters(
        directions, np.tile([100.0, 10], (trials, 1)), np.ones((trials, 1))
    )


@pytest.mark.parametrize("snapshots", [24, 1000])
def test_the_true_models_deviance_has_its_expected_mean(rng, snapshots):
    r = draw_covariance(signals.exact([[-10, 25]] * 1000, [20, 10], 12), snapshots, rng)
    deviance = misfit(*true_model(1000, False), r, snapshots)[1].cost
    assert deviance.mean() == pytest.approx(expected_deviance(12, snapshots), rel=0.015)


@pytest.mark.parametrize("snapshots", [1000, 10**7])
@pytest.mark.parametrize("size", [0, 0.03, 0.3])
def test_the_size_of_the_errors_is_learned_and_leaves_no_dispersion(rng, size, snapshots):
    a = signals.response([-10, 25], 12) * [10, 10**0.5]
    h = a + size * signals.white(rng, 300, 12, 12) @ a / 12**0.5
    r = draw_covariance(h @ h.conj().mT + np.eye(12), snapshots, rng)
    found = misfit(*true_model(300, True), r, snapshots)[1]
    assert np.sqrt(found.variance.mean()) == pytest.approx(size, rel=0.08, abs=0.003)
    assert np.median(found.unevenness) < 0.002


def test_overstated_snapshots_show_as_dispersion(rng):
    r = draw_covariance(signals.exact([[-10, 25]] * 300, [20, 10], 12), 1000, rng)
    found = misfit(*true_model(300, True), r, 20_000)[1]
    assert np.median(found.effective_snapshots) == pytest.approx(1000, rel=0.05)


def test_a_matrix_that_cannot_be_factored_spoils_only_its_own_row():
    matrices = np.array([4 * np.eye(2), -np.eye(2), 9 * np.eye(2), np.zeros((2, 2)), np.eye(2)])
    np.testing.assert_allclose(linalg.cholesky(matrices)[:, 0, 0], [2, np.nan, 3, np.nan, 1])
    solved = linalg.solve(matrices, np.ones((5, 2, 1)))[:, 0, 0]
    np.testing.assert_allclose(solved, [1 / 4, -1, 1 / 9, np.nan, 1])
