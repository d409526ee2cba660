import numpy as np
import pytest

from sigdoa.model.directions import unit_vectors
from sigdoa.model.points import points_at
from tests import signals

pytestmark = pytest.mark.parametrize("name", signals.ARRAYS)
ANGLES, ELEVATIONS = np.array([-40.0, 12.0, 63.0]), np.array([10.0, 35.0, 60.0])


def outer(response):
    """It does not depend on where the phase is zero."""
    return np.einsum("...mk,...nk->...kmn", response, response.conj())


def test_the_response_is_a_plane_wave_at_every_frequency(name):
    manifold = points_at(positions := signals.ARRAYS[name])
    directions = manifold.space.from_degrees(ANGLES, ELEVATIONS)
    expected = [signals.steering(f * positions, ANGLES, ELEVATIONS) for f in (1, 0.3)]
    np.testing.assert_allclose(outer(manifold.response(directions)), outer(expected[0]), atol=1e-9)
    across = manifold.response(directions, np.array([1, 0.3]))
    np.testing.assert_allclose(outer(across), outer(np.array(expected)), atol=1e-5)


def test_derivatives_agree_with_differences(name):
    manifold = points_at(signals.ARRAYS[name])
    space, step = manifold.space, 1e-6
    directions = space.from_degrees(ANGLES, ELEVATIONS)
    slopes = manifold.derivatives(directions, manifold.response(directions))
    for axis, way in enumerate(np.eye(space.dimensions)):
        ahead, behind = (
            manifold.response(space.moved(directions, np.tile(sign * step * way, (3, 1))))
            for sign in (1, -1)
        )
        np.testing.assert_allclose(slopes[..., axis], (ahead - behind) / (2 * step), atol=1e-6)


@pytest.mark.parametrize("channels", [[1, 2, 3, 4, 5], [0, 1, 3, 4], [5, 4, 1, 0]])
def test_a_subset_keeps_every_directions_angles(name, channels):
    whole = points_at(signals.ARRAYS[name])
    part = whole.subset(np.array(channels))
    before, after = (m.response(m.space.from_degrees(ANGLES, ELEVATIONS)) for m in (whole, part))
    np.testing.assert_allclose(outer(after), outer(before[channels]), atol=1e-9)


def test_diffuse_coherence_is_the_mean_over_the_sphere(name):
    positions = signals.ARRAYS[name].reshape(len(signals.ARRAYS[name]), -1)
    count = np.arange(20_000) + 0.5  # Fibonacci's even points
    units = unit_vectors(count * 137.50776405, np.degrees(np.arcsin(count / 10_000 - 1)))
    waves = np.exp(2j * np.pi * 0.7 * positions @ units[:, : positions.shape[1]].T)
    coherence = points_at(positions).diffuse_coherence(0.7)
    np.testing.assert_allclose(coherence, waves @ waves.conj().T / len(count), atol=2e-3)
