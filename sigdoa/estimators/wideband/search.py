"""The directions that a wideband search tries, and the array's response to each in every bin.

Shapes: F bins, M sensors, G directions.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from sigdoa.model.directions import Directions
from sigdoa.model.manifold import Manifold
from sigdoa.support.batches import Batch

_STEP, _LONGEST_STEP = 0.35, 0.14  # between the points of the search, in beamwidths and in w
_CANDIDATES = 6  # to a step, among which each cell's point is chosen
_TABLE_ENTRIES = 2**26


@dataclass(frozen=True, eq=False)
class Search:
    manifold: Manifold
    bins: range
    only: Batch | None = None  # [G, C], in place of the whole view

    @property
    def space(self) -> Directions:
        return self.manifold.space

    @cached_property
    def frequencies(self) -> Batch:
        """[F], each bin's over the last one's."""
        return np.array(self.bins) / self.bins[-1]

    @cached_property
    def step(self) -> float:
        return min(_STEP * self.manifold.beamwidth, _LONGEST_STEP)

    @cached_property
    def points(self) -> Batch:
        """[G, C], one direction in view from each cell that is a step wide."""
        if self.only is not None:
            return self.only
        grid = self.space.grid(self.step, _CANDIDATES).points
        points = self.space.confined(grid.reshape(-1, self.space.coordinates))
        cells = np.rint(points / self.step)
        central = np.argsort(np.abs(points / self.step - cells).sum(-1))
        return points[central[np.unique(cells[central], axis=0, return_index=True)[1]]]

    @cached_property
    def table(self) -> Batch:
        """[F, M, G]."""
        return self.manifold.response(self.points, self.frequencies)

    @cached_property
    def diffuse(self) -> tuple[Batch, Batch]:
        """The eigenvalues [F, M] and eigenvectors of a diffuse field's coherence."""
        return np.linalg.eigh(self.manifold.diffuse_coherence(self.frequencies))

    @property
    def is_too_large(self) -> bool:
        return len(self.bins) * self.manifold.sensors * len(self.points) > _TABLE_ENTRIES


@lru_cache(maxsize=8)
def search_of(manifold: Manifold, bins: range) -> Search:
    """It keeps its tables, which take longer to build than one window does."""
    return Search(manifold, bins)
