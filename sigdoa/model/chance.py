"""How often something that is no plane wave looks like one. Results are natural logarithms."""

import math

import numpy as np

from sigdoa.model.manifold import Manifold
from sigdoa.support.batches import Batch


def of_random_phases(manifold: Manifold, variance: Batch) -> Batch:
    """That random phases come within this variance of some plane wave's.

    The M - 1 phases fill a torus, in which the plane waves are a surface of D dimensions. The
    chance is the volume of a tube around it, whose section is a ball of radius √(M variance)
    (Hotelling, 1939).
    """
    sensors, dimensions = manifold.sensors, manifold.space.dimensions
    surface = math.log(manifold.beams) + dimensions / 2 * math.log(math.pi**2 * sensors / 3)
    freedom = max(sensors - 1 - dimensions, 0)
    ball = freedom / 2 * np.log(np.pi * sensors * variance + 1e-30) - math.lgamma(freedom / 2 + 1)
    return surface + ball - (sensors - 1) * math.log(2 * math.pi) + math.log(sensors) / 2


def of_random_vector(manifold: Manifold, waves: Batch | int, share: Batch | float) -> Batch:
    """That the best K waves leave a random vector no more than a share x of its power. About

    C(M - 1, K - 1) (beams M^(D/2))^K x^(M - K - K D / 2) / K!
    """
    sensors, dimensions = manifold.sensors, manifold.space.dimensions
    ways = [math.log(math.comb(sensors - 1, k)) - math.lgamma(k + 2) for k in range(sensors)]
    places = math.log(manifold.beams * sensors ** (dimensions / 2))
    freedom = np.maximum(sensors - waves * (1 + dimensions / 2), 0)
    return np.take(ways, waves - 1, mode="clip") + waves * places + freedom * np.log(share + 1e-30)
