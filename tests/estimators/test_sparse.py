import numpy as np
import pytest

import sigdoa
from tests import signals

pytestmark = pytest.mark.parametrize("method", ["sbl", "spice"])


@pytest.mark.parametrize("name", ["uniform", "nested", "circle"])
def test_an_exact_covariance_gives_its_angles(method, name):
    positions, angles = signals.ARRAYS[name], [-21.3, 34.7]
    view = {"elevation": 0} if name == "circle" else {}
    r = signals.exact_on(positions, angles)
    found = sigdoa.estimate(r, 1000, sources=2, method=method, positions=positions, **view)
    assert np.sort(signals.turned(found.angles)) == pytest.approx(angles, abs=0.05)


def test_a_third_of_a_beam_is_resolved_near_the_bound(method, rng):
    angles = signals.random_pairs(rng, 40, 2)
    r = sigdoa.covariance(signals.snapshots(rng, angles, 10))
    error = sigdoa.estimate(r, 1000, 0.5, 2, method).angles - angles
    assert signals.rms(error) < 1.5 * signals.rms(sigdoa.crb(angles, 10))


def test_fewer_snapshots_than_sensors_will_do(method, rng):
    r = sigdoa.covariance(signals.snapshots(rng, [-20, 15], 20, count=4))
    assert sigdoa.estimate(r, 4, 0.5, 2, method).angles == pytest.approx([-20, 15], abs=0.5)
