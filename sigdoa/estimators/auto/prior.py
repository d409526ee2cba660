"""What `auto` believes before it sees the data. Costs are negative log densities, in nats."""

import math
from dataclasses import dataclass

import numpy as np

from sigdoa.model.likelihood import Model
from sigdoa.support.batches import Batch
from sigdoa.support.lazy import lazy
from sigdoa.support.linalg import diagonal, identity

DECIBEL = math.log(10) / 10  # in natural-log power

# Two sources' difference in dB: mostly a Gaussian, and otherwise a Laplace distribution.
_USUAL_DIFFERENCE, _WIDE_DIFFERENCE, _WIDE_SHARE = 2.5 * DECIBEL, 12 * DECIBEL, 0.25
# A source alone in its beam pays a Gaussian's cost, up to the nats that a peak of noise can gain.
_LONE_DIFFERENCE, _LONE_LIMIT = 3.2 * DECIBEL, 8.3
_EQUAL_POWER_PRECISION = 1e3  # per snapshot
# A mild push between sources within a beam keeps the mode from putting two in one direction.
_REPULSION = 0.12

# The widest that each kind of parameter is expected to be, as a standard deviation.
_DIRECTION, _LOG_POWER, _MIXING, _FIELD, _LOG_LEVEL = 1.0, 2.5, 1.0, 0.5, 0.5


def power_ratio_cost(log_ratio: Batch) -> Batch:
    """Of the natural logarithm of two sources' power ratio, from that of equal powers."""
    usual = (1 - _WIDE_SHARE) / (math.sqrt(2 * math.pi) * _USUAL_DIFFERENCE)
    wide = _WIDE_SHARE / (2 * _WIDE_DIFFERENCE)
    density = usual * np.exp(-0.5 * (log_ratio / _USUAL_DIFFERENCE) ** 2)
    return -np.log(
        (density + wide * np.exp(-np.abs(log_ratio) / _WIDE_DIFFERENCE)) / (usual + wide)
    )


def _laplacian(weights: Batch) -> Batch:
    """The Hessian of Σ_(k<l) w_kl (x_k - x_l)² / 2, for symmetric weights [B, K, K]."""
    hessian = -weights
    diagonal(hessian)[...] += weights.sum(-1)
    return hessian


@dataclass(frozen=True)
class Prior:
    """Around one set of parameters."""

    model: Model
    parameters: Batch
    equal_power: bool
    snapshots: int

    @lazy
    def precisions(self) -> Batch:
        """[P], of the zero-mean Gaussians on the mixing, the field and the levels."""
        model, precisions = self.model, np.zeros(self.model.size)
        for part, size in (
            (model.mixing, _MIXING),
            (model.field, _FIELD),
            (model.levels, _LOG_LEVEL),
        ):
            precisions[part] = size**-2
        return precisions

    @lazy
    def offsets(self) -> Batch:
        """[B, K, K, C], from each source to each other."""
        directions = self.model.directions_in(self.parameters)
        return self.model.space.offset(directions[:, :, np.newaxis], directions[:, np.newaxis])

    @lazy
    def separations(self) -> Batch:
        """[B, K, K] in beamwidths, infinite on the diagonal."""
        separations = np.sqrt((self.offsets**2).sum(-1)) / self.model.manifold.beamwidth + 1e-9
        diagonal(separations)[...] = np.inf
        return separations

    @lazy
    def tangents(self) -> Batch:
        return self.model.space.tangents(self.model.directions_in(self.parameters))

    @lazy
    def _log_powers(self) -> tuple[Batch, Batch]:
        """Each source's whole power, log Σ_j |T_kj|² p_j [B, K], and its slopes [B, K, P]."""
        model, own = self.model, self.parameters[:, self.model.powers]
        slopes = np.zeros((*own.shape, model.size))
        slopes[..., model.powers] = identity(model.sources)
        if not model.correlated:
            return own, slopes
        later, earlier = (np.repeat(sources, 2) for sources in model.pairs)
        mixing = self.parameters[:, model.mixing]
        slopes[:, later, np.arange(model.size)[model.mixing]] = 2 * mixing * np.exp(own[:, earlier])
        slopes[:, later[::2], model.powers.start + earlier[::2]] = (
            mixing[:, ::2] ** 2 + mixing[:, 1::2] ** 2
        )
        slopes[..., model.powers] *= np.exp(own[:, np.newaxis])
        whole = slopes[..., model.powers].sum(-1)
        return np.log(whole), slopes / whole[..., np.newaxis]

    def _matrix(self, apart: Batch, unequal: Batch | None) -> Batch:
        """[B, P, P] from precisions [B, K, K] of each pair's offset and log power ratio."""
        model, batch = self.model, len(self.parameters)
        matrix = np.zeros((batch, model.size, model.size))
        axes = self.tangents.swapaxes(2, 3).reshape(
            batch, model.directions.stop, -1 if model.sources else 0
        )
        coupling = _laplacian(apart / model.manifold.beamwidth**2)
        for axis in (1, 2):
            coupling = coupling.repeat(model.space.dimensions, axis)
        matrix[:, model.directions, model.directions] = coupling * (axes @ axes.swapaxes(1, 2))
        if unequal is not None:
            slopes = self._log_powers[1]
            matrix += slopes.swapaxes(1, 2) @ _laplacian(unequal) @ slopes
        return matrix

    @lazy
    def _ties(self) -> Batch | None:
        precision = _EQUAL_POWER_PRECISION * self.snapshots
        return np.full(self.separations.shape, precision) if self.equal_power else None

    @lazy
    def breadth(self) -> Batch:
        """[B, P, P], the precision of a Gaussian as wide as the prior on directions and powers.

        Within a beam, separations are about uniform in their logarithm, so the prior on one is as
        wide as that separation itself.
        """
        model, separations = self.model, self.separations
        breadth = self._matrix(1 / (separations**2 * (1 + (3 * separations) ** 2)), self._ties)
        own = diagonal(breadth)
        own[:, model.directions] += _DIRECTION**-2
        own[:, model.powers] += _LOG_POWER**-2
        own[:, model.noise] += _LOG_POWER**-2
        return breadth

    @lazy
    def of_pairs(self) -> tuple[Batch, Batch, Batch]:
        """The cost [B] of the separations and power ratios, its gradient, and a stand-in Hessian.

        For a smooth descent, the ratios follow Student's t, which is near `power_ratio_cost`.
        """
        model, gradient = self.model, np.zeros((len(self.parameters), self.model.size))
        closeness = (np.pi * self.separations) ** -2
        push = 2 * _REPULSION * closeness / ((1 + closeness) * self.separations**2)
        cost = _REPULSION * np.log1p(closeness)
        force = (push[..., np.newaxis] * self.offsets).sum(2) / model.manifold.beamwidth**2
        along = force[:, :, np.newaxis] @ self.tangents
        gradient[:, model.directions] = along.reshape(len(force), model.directions.stop)
        powers, slopes = self._log_powers
        ratios = powers[:, :, np.newaxis] - powers[:, np.newaxis]
        if self._ties is not None:
            pull, cost = self._ties, cost + self._ties * ratios**2 / 2
        else:
            share = 2 / max(model.sources, 1)
            widening = 1 + ratios**2 / (2 * _USUAL_DIFFERENCE**2)
            pull, cost = share / (_USUAL_DIFFERENCE**2 * widening), cost + share * np.log(widening)
        gradient += np.vecmat((pull * ratios).sum(-1), slopes)
        return cost.sum((1, 2)) / 2, gradient, self._matrix(push, pull)

    def lone_source_cost(self) -> Batch:
        """Noise has a peak in every beam, so a faint source on its own is often only that. [B].

        It decides between starts: with the count given, the other choice is to split a source.
        """
        powers = self.parameters[:, self.model.powers]
        faintness = powers.max(-1, keepdims=True, initial=-np.inf) - powers
        alone = self.separations.min(-1, initial=np.inf) > 1
        charged = np.log1p(faintness**2 / (2 * _USUAL_DIFFERENCE**2))  # by `of_pairs`
        total = np.minimum((faintness / _LONE_DIFFERENCE) ** 2 / 2, _LONE_LIMIT)
        return (alone * (total - charged)).max(-1, initial=0)
