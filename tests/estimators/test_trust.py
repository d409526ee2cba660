"""`fits` and the deviations, on arrays with faults and under each statistic's null hypothesis."""

import math
from dataclasses import replace

import numpy as np
import pytest

import sigdoa
from benchmarks.faulty_arrays import ALL, LINES, SHAPES, Case, Faults, line, outcome
from sigdoa.estimators.auto import checks
from sigdoa.estimators.auto.fitting import Fitting, posterior_mode
from sigdoa.estimators.counting import evident_rank
from sigdoa.estimators.inputs import normalised
from sigdoa.estimators.methods import CLASSICAL
from sigdoa.model import chance
from sigdoa.model.likelihood import Model
from sigdoa.model.points import points_at
from sigdoa.model.scan import scanner
from sigdoa.model.simulation import draw_covariance
from tests import signals

CASES = {**LINES, **SHAPES}
TRIALS = 25  # `make targets` takes hundreds; these leave two standard errors of room


def room(share):
    return 2 * math.sqrt(share * (1 - share) / TRIALS) + 1 / TRIALS / 2


@pytest.mark.parametrize("name", CASES)
def test_trusted_answers_are_right(rng, name):
    case = CASES[name]
    found = outcome(case, TRIALS, rng)
    assert found.wrong <= case.most_wrong + room(case.most_wrong)
    assert found.useful >= case.least_useful - room(case.least_useful)


@pytest.mark.parametrize("method", CLASSICAL)
def test_a_mild_misfit_widens_any_methods_deviations(rng, method):
    r, truth, _ = Case(line(8), (-20, 25), 10, ALL).draw(30, rng)
    found = sigdoa.estimate(r, 1000, 0.5, 2, method)
    assert found.fits.mean() > 0.85 and (np.abs(found.angles - truth) < 2 * found.std).mean() > 0.9
    assert np.median(found.std / sigdoa.crb(truth, 10, 8)) > 5


@pytest.mark.parametrize("method", ["auto", *CLASSICAL])
@pytest.mark.parametrize(
    "case",
    [
        Case(line(8), (0,), -99),
        Case(line(8), (25,), 10, Faults(wiring=(0, 1, 2, 4, 3, 5, 6, 7)), jitter=5),
        Case(line(8), (0,), 10, Faults(phase_deg=1000)),
    ],
    ids=["noise", "swapped", "unknown phases"],
)
def test_no_method_trusts_what_is_no_plane_wave(rng, method, case):
    assert sigdoa.estimate(case.draw(20, rng)[0], 1000, 0.5, 1, method).fits.mean() <= 0.05


def test_a_model_with_no_freedom_left_is_not_trusted():
    assert not sigdoa.estimate(signals.exact([-20, 30], 20, 4, correlation=1), 1000, 0.5).fits
    assert not sigdoa.estimate(signals.exact([-40, 0, 30], 20, 4), 1000, 0.5).fits
    assert sigdoa.estimate(signals.exact([-20, 30], 20, 8, correlation=1), 1000, 0.5).fits


def test_unknown_phases_on_256_sensors_are_flagged(rng):
    r = replace(CASES["unknown phases"], positions=line(256)).draw(1, rng)[0]
    assert not sigdoa.estimate(r, 1000, 0.5).fits.any()


def test_a_source_among_many_scatterers_is_one_source_near_its_place(rng):
    positions = 0.7 * signals.ARRAYS["plane"]
    azimuth, elevation = rng.uniform(-180, 180, (12, 41)), rng.uniform(20, 70, (12, 41))
    powers = np.exp(rng.normal(size=(12, 1, 41)))
    powers[..., 0] = powers[..., 1:].sum(-1)
    a = signals.steering(positions, azimuth, elevation) * signals.sensor_errors(
        rng, (12, 12, 1), 1, 8
    )
    r = draw_covariance((a * powers) @ a.conj().mT + 0.1 * np.eye(12), 300, rng)
    found = sigdoa.estimate(r, 300, positions=positions)
    strongest = np.nanargmax(found.snr_db, axis=-1)
    errors = signals.turned(found.angles[range(12), strongest] - azimuth[:, 0])
    assert found.fits.mean() >= 0.6 and np.median(np.abs(errors)) < 5
    assert (np.abs(errors) < 4 * found.std[range(12), strongest]).all()


@pytest.fixture(scope="module")
def null_fit():
    """The true model, fitted to a thousand draws of one source."""
    manifold, rng = points_at(line(12)), np.random.default_rng(0)
    r = draw_covariance(signals.exact([[20]] * 1000, 10, 12), 500, rng)
    problem, model = normalised(manifold, 500, r)[0], Model(manifold, 1)
    fitting = Fitting(problem, model, False)
    mode = posterior_mode(fitting, [manifold.space.from_degrees(np.full((1000, 1), 20.0))])
    return problem, *fitting.expansion(mode, np.arange(1000))[:2]


def test_the_tests_of_fit_fire_as_seldom_as_their_distributions_say(null_fit):
    problem, fit, misfit = null_fit
    assert 1 - checks.explained(fit, misfit).mean() < 0.01
    assert 0.005 < checks.split_source(fit, misfit)[1].mean() < 0.03  # 2.2 deviations: 1.4 %
    assert 0.003 < checks.next_source(fit, misfit)[1].mean() < 0.06  # about exp(-3) / 2
    assert (evident_rank(problem.values, 500) > 1).mean() < 0.003


@pytest.mark.parametrize("name", ["uniform", "circle"])
def test_chances_of_looking_like_a_plane_wave(rng, name):
    manifold = points_at(signals.ARRAYS[name])
    sensors, waves = manifold.sensors, manifold.response(scanner(manifold, 16).points)
    for vectors, predicted in [
        (
            np.sign(signals.white(rng, 3000, sensors)),
            lambda m: chance.of_random_phases(manifold, -np.log(m)),
        ),
        (signals.white(rng, 3000, sensors), lambda m: chance.of_random_vector(manifold, 1, 1 - m)),
    ]:
        seen = np.linalg.norm(scanner(manifold, 16).points, axis=-1) <= 1
        match = (
            (np.abs(vectors.conj() @ waves[:, seen]) ** 2).max(-1)
            / sensors
            / (np.abs(vectors) ** 2).sum(-1)
        )
        assert 0.01 < np.exp(predicted(np.quantile(match, 0.98))) < 0.06
