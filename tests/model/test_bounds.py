import numpy as np
import pytest

import sigdoa
from tests import signals


def numerical_bound(covariance, truth, snapshots):
    """The Slepian-Bangs formula, on differences of the model."""
    slopes = [
        (covariance(truth + s) - covariance(truth - s)) / 2e-5 for s in 1e-5 * np.eye(len(truth))
    ]
    relative = np.linalg.solve(covariance(truth), slopes)
    information = snapshots * np.einsum("imn,jnm->ij", relative, relative).real
    return np.sqrt(np.linalg.inv(information).diagonal())


@pytest.mark.parametrize("model", ["general", "uncorrelated", "equal_power"])
def test_bound_for_one_source_has_its_closed_form(model):
    sensors, count, snr = 16, 1000, 10**0.5
    variance = 6 * (1 + 1 / (sensors * snr)) / (count * snr * sensors * (sensors**2 - 1))
    expected = np.degrees(variance**0.5 / (np.pi * np.cos(np.radians(30))))
    assert sigdoa.crb([30], 5, model=model) == pytest.approx([expected])


@pytest.mark.parametrize("name", signals.ARRAYS)
@pytest.mark.parametrize("correlation", [0, 0.6, 1])
def test_general_bound_matches_the_full_fisher_matrix(name, correlation):
    positions = signals.ARRAYS[name]
    free = 2 * positions.ndim

    def covariance(t):
        a = signals.steering(positions, t[:2], t[2:free])
        p, q, real, imaginary, noise = t[free:]
        sources = np.array([[p, real + 1j * imaginary], [real - 1j * imaginary, q]])
        return (a / a[0]) @ sources @ (a / a[0]).conj().T + noise * np.eye(len(a))

    truth = np.array([*[-10, 38, 25, 50][:free], 1, 4, 2 * correlation, 0, 1])
    height = {"elevation": [25, 50]} if free > 2 else {}
    options = {"snapshots": 50, "correlation": correlation, "positions": positions, **height}
    bound = sigdoa.crb([-10, 38], 10 * np.log10([1, 4]), **options)
    np.testing.assert_allclose(
        bound.T.ravel(), numerical_bound(covariance, truth, 50)[:free], rtol=1e-5
    )


def test_uncorrelated_bound_holds_for_more_sources_than_sensors():
    positions, angles = signals.ARRAYS["nested"], np.linspace(-50, 48, 8)

    def covariance(t):
        a = signals.steering(positions, t[:8])
        return (a * t[8:16]) @ a.conj().T + t[16] * np.eye(6)

    expected = numerical_bound(covariance, np.r_[angles, np.ones(9)], 1000)[:8]
    np.testing.assert_allclose(
        sigdoa.crb(angles, 0, positions=positions, model="uncorrelated"), expected, rtol=1e-5
    )


def test_a_flat_array_bounds_no_elevation_at_its_horizon():
    azimuth, elevation = sigdoa.crb([40], 10, positions=signals.ARRAYS["circle"])[0]
    assert 0 < azimuth < 1 and elevation > 1e4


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
        ({"elevation": 10}, "no elevation"),
        ({"angles": range(0, 80, 10), "positions": signals.ARRAYS["nested"]}, "uncorrelated"),
    ],
)
def test_bound_refuses_impossible_scenes(options, cause):
    with pytest.raises(sigdoa.InputError, match=cause):
        sigdoa.crb(**{"angles": [0, 5], "snr_db": 5, **options})
