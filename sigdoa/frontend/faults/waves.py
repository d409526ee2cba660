"""Whether vectors across the sensors are plane waves, and so a source's and not the receiver's."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from sigdoa.model import chance
from sigdoa.model.manifold import Manifold
from sigdoa.model.scan import DENSITY, scanner
from sigdoa.support.batches import Batch, chunks
from sigdoa.support.linalg import squared

_COMMON_MODE = 0.9  # match with a vector of ones, from which a wave cannot be told from it
_ARRAY_ERRORS = 0.01  # share of a real wavefront's power that no plane wave holds
_CHANCE = 0.005
_MOST_WAVES = 8
_TABLE_ENTRIES = 2**22


@dataclass(frozen=True, eq=False)
class Waves:
    manifold: Manifold
    gains: Batch  # [M], from a calibration

    @cached_property
    def table(self) -> Batch:
        """[M, G]: a unit vector for each direction, and last for the common mode."""
        points = scanner(
            self.manifold.without_fov, (4 // self.manifold.space.dimensions) * DENSITY
        ).points
        points = points[:: math.ceil(len(points) * self.manifold.sensors / _TABLE_ENTRIES)]
        table = np.column_stack(
            [self.gains[:, None] * self.manifold.response(points), np.ones(len(self.gains))]
        )
        return table / np.linalg.norm(table, axis=0)

    @cached_property
    def common_mode(self) -> Batch:
        """[G], true for the vectors that are nearly the same on every channel."""
        return squared(self.table[:, -1] @ self.table) > _COMMON_MODE

    def best(self, vectors: Batch) -> tuple[Batch, Batch]:
        """[M, n] -> the power in each one's best wave, and whether that is the common mode."""
        found = []
        for part in chunks(vectors.shape[1], self.table.shape[1], _TABLE_ENTRIES):
            powers = squared(vectors[:, part].conj().T @ self.table)
            found.append((powers.max(-1), self.common_mode[powers.argmax(-1)]))
        power, common = map(np.concatenate, zip(*found, strict=True))
        return power, common

    def common_part(self, vector: Batch, uncertainty: Batch) -> Batch | None:
        """None unless `vector` is a few plane waves. Otherwise, its part in the common mode.

        `uncertainty` is its covariance. The waves are picked by orthogonal least squares, for
        as long as more of them make it less likely that a random vector would fit as well.
        """
        sensors, dimensions = self.manifold.sensors, self.manifold.space.dimensions
        floor = _ARRAY_ERRORS * squared(vector).mean() * np.eye(sensors)
        values, axes = np.linalg.eigh(uncertainty + floor)
        whitener = axes.conj().T / np.sqrt(np.maximum(values, floor[0, 0]))[:, np.newaxis]
        table, target = whitener @ self.table, whitener @ vector
        chosen: list[int] = []

        def best_beside(others: list[int]) -> int:
            basis = np.linalg.qr(table[:, others]).Q
            rest = table - basis @ (basis.conj().T @ table)
            return int(
                (
                    squared(target.conj() @ rest)
                    / (squared(rest).sum(0) + 1e-6 * squared(table).sum(0))
                ).argmax()
            )

        least, part = math.log(_CHANCE), None
        for count in range(1, _MOST_WAVES + 1):
            if sensors <= count * (1 + dimensions / 2):
                break
            chosen.append(best_beside(chosen))
            for _ in range(2 * count * (count > 1)):
                chosen = [*chosen[1:], best_beside(chosen[1:])]
            amplitudes = np.linalg.lstsq(table[:, chosen], target)[0]
            share = squared(target - table[:, chosen] @ amplitudes).sum() / squared(target).sum()
            odds = float(
                chance.of_random_vector(self.manifold, count, max(share, _ARRAY_ERRORS / 10))
            )
            if odds < least:
                least, part = (
                    odds,
                    self.table[:, chosen] @ (amplitudes * self.common_mode[chosen]),
                )
            if share < _ARRAY_ERRORS:
                break
        return part


@lru_cache(maxsize=4)
def waves_of(manifold: Manifold, gains: tuple[complex, ...]) -> Waves:
    """It keeps its table from one window to the next."""
    return Waves(manifold, np.array(gains))
