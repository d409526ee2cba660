"""What a perfectly trained network would output: its limit.

Squared error and cross-entropy are least, on average, at the posterior mean of the target
(Banerjee, Guo and Wang, 2005). A design with finitely many scenes h makes that mean a sum:

    limit(R̂) = Σₕ P(h | R̂) target(h)
"""

import itertools
import math

import numpy as np
import torch
from scipy.special import gammaln

from sigdoa.learning.designs import Design
from sigdoa.learning.labels import Label
from sigdoa.model.conditions import Conditions, array_manifold
from sigdoa.support.batches import Batch, chunks
from sigdoa.support.grid import angle_grid
from sigdoa.support.settings import Array

_MOST_ENTRIES = 2**26  # of all scenes' covariances, and of one label's targets
_CHUNK_ENTRIES = 2**23
_NEGLIGIBLE = 30.0  # a scene whose log probability is this far below the best one's is left out


def design_obstacle(design: Design, array: Array) -> str | None:
    """Why the design's limit cannot be computed, if it cannot."""
    scenes = design.scenes()
    if not design.on_grid:
        return "the training angles are not those of a grid"
    if any(
        s.snr_spread_db or s.gain_error_db or s.phase_error_deg or s.position_error for s in scenes
    ):
        return "the training scenes draw their powers or sensor errors from a continuous range"
    if not all(scene.gaussian for scene in scenes):
        return "the training signals are not Gaussian, so their covariance has no known likelihood"
    snapshots = {scene.snapshots or array.snapshots for scene in scenes}
    if len(snapshots) > 1 and min(snapshots) < array.size:
        return "the training scenes mix numbers of snapshots, some of them fewer than the sensors"
    total = _placements(design, array) * len(scenes) * len(design.snr_db)
    if total * array.size**2 > _MOST_ENTRIES:
        most = _MOST_ENTRIES // array.size**2
        return f"the design has {total:,} scenes, and at most {most:,} are summed"
    return None


def label_obstacle(label: Label, design: Design, array: Array) -> str | None:
    """Why the label's limit cannot be computed on a design that has none of its own."""
    grid = label.grid(array.fov).float()
    if _placements(design, array) * len(grid) > _MOST_ENTRIES:
        return "its grid is too fine to hold the target of every scene"
    # Whatever the scenes, a loss that is least at their mean target has no slope there.
    angles = torch.linspace(*array.fov, 3 * design.counts[0]).view(3, -1)
    targets = label.target(grid, angles)
    outputs = label.inverse_activation(targets.mean(0)).repeat(3, 1).requires_grad_()
    [slopes] = torch.autograd.grad(label.loss(outputs, targets), outputs)
    if slopes.mean(0).abs().max() > 1e-4 * slopes.abs().max():
        return "its loss is not least at the mean target"
    return None


def _placements(design: Design, array: Array) -> int:
    angles = len(angle_grid(array.fov, design.grid_step, closed=True))
    return sum(math.comb(angles, count) for count in design.counts)


def _flattened(hermitian: Batch) -> Batch:
    """[B, M, M] -> real [B, M²], such that the dot product of two is tr(A B)."""
    return (hermitian.real + hermitian.imag).reshape(len(hermitian), -1)


class Posterior:
    """Over the placements of a design's sources, given a sample covariance R̂ of N snapshots.

    For a scene whose covariance is R, the complex Wishart density (Goodman, 1963) is

        log p(R̂) = -N tr(R⁻¹ R̂) + N log det R̂ - N log det R + M N log N - Σₘ log Γ(N - m)

    but for terms that all scenes share. It is linear in (R̂, log det R̂, 1), so one matrix product
    gives it for every scene.
    """

    def __init__(self, design: Design, array: Array) -> None:
        self.array, self.manifold = array, array_manifold(array)
        grid = angle_grid(array.fov, design.grid_step, closed=True)
        self.placements = [np.array(list(itertools.combinations(grid, k))) for k in design.counts]
        sizes = np.array([len(angles) for angles in self.placements])
        self.prior = np.repeat(1 / (len(sizes) * sizes), sizes)  # each count is as likely
        scenes = design.scenes()
        self.mixes_snapshots = len({scene.snapshots or array.snapshots for scene in scenes}) > 1
        parts = [
            self._coefficients(scene, snr_db, angles[rows])
            for scene, snr_db, angles in itertools.product(scenes, design.snr_db, self.placements)
            for rows in chunks(len(angles), array.size**2, _CHUNK_ENTRIES)
        ]
        coefficients = np.concatenate(parts)  # [scenes x SNRs x placements, M² + 2]
        coefficients[:, -1] += np.resize(np.log(self.prior), len(coefficients))
        # What all scenes share cancels. Without it, single precision is enough, and twice as fast.
        self.coefficients = (coefficients - coefficients.mean(0)).astype(np.float32)

    def _coefficients(self, scene: Conditions, snr_db: float, angles: Batch) -> Batch:
        manifold, sensors = self.manifold, self.array.size
        snapshots, unused = scene.snapshots or self.array.snapshots, np.random.default_rng(0)
        levels = scene.levels(np.full(len(angles), snr_db), angles.shape[1], unused)
        response = scene.response(manifold, manifold.space.from_degrees(angles), unused)
        exact = scene.exact(manifold, response, levels)
        constant = -snapshots * np.linalg.slogdet(exact).logabsdet
        if self.mixes_snapshots:
            constant += sensors * snapshots * math.log(snapshots)
            constant -= gammaln(snapshots - np.arange(sensors)).sum()
        columns = [-snapshots * _flattened(np.linalg.inv(exact)), np.full(len(angles), snapshots)]
        return np.column_stack([*columns, constant])

    def targets(self, label: Label) -> Batch:
        """Of each placement, [P, G]. A label computes them in single precision, as in training."""
        grid = label.grid(self.array.fov).float()
        parts = [
            label.target(grid, torch.from_numpy(angles[rows]).float())
            for angles in self.placements
            for rows in chunks(len(angles), len(grid), _CHUNK_ENTRIES)
        ]
        return torch.cat(parts).double().numpy()

    def means(self, covariance: Batch, targets: dict[str, Batch]) -> dict[str, Batch]:
        """[B, M, M] at unit noise power, and each label's [P, G] -> each label's [B, G]."""
        statistics = np.column_stack([_flattened(covariance), np.ones((len(covariance), 2))])
        statistics[:, -2] = np.linalg.slogdet(covariance).logabsdet if self.mixes_snapshots else 0
        means = {name: np.empty((len(covariance), t.shape[1])) for name, t in targets.items()}
        for rows in chunks(len(covariance), len(self.coefficients), _CHUNK_ENTRIES):
            likely, probabilities = self._probabilities(statistics[rows])
            for name, target in targets.items():
                means[name][rows] = probabilities @ target[likely]
        return means

    def _probabilities(self, statistics: Batch) -> tuple[Batch, Batch]:
        """The placements [L] that are likely in any row, and their probabilities [B, L]."""
        log = statistics.astype(np.float32) @ self.coefficients.T
        log -= log.max(-1, keepdims=True)
        log = log.reshape(len(log), -1, len(self.prior))
        likely = np.flatnonzero(log.max((0, 1)) > -_NEGLIGIBLE)
        log = log[..., likely]
        weights = np.exp(log, where=log > -_NEGLIGIBLE, out=np.zeros_like(log)).sum(1, float)
        return likely, weights / weights.sum(-1, keepdims=True)
