"""The Gaussian model of a covariance, and its derivatives.

    R = H H^H + σ² (D (I + Σ_f c_f B_f) D + Σ_g c_g B_g),   H = A(w) T diag(p)^(1/2)

A holds the steering vectors and p the powers. The unit lower triangular T correlates the sources.
D² = diag(exp(l)) holds each sensor's noise level. c weighs the shapes of `noise_field`, which are
f for crosstalk and g for ambient noise. On an ideal array, the noise is σ² I.
Everything is whitened by W, for which W R W^H = I. Its first r = min(K, M) rows are the model's
signal eigenvectors, strongest first. Shapes: B batch, M sensors, K sources, P parameters.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sigdoa.model.manifold import Manifold
from sigdoa.model.noise_field import field_basis
from sigdoa.support.batches import Batch
from sigdoa.support.lazy import lazy
from sigdoa.support.linalg import adjoint, cholesky, diagonal, eigh, finite, identity, inverse, svd


class Model:
    """Which parameters are free, and where they stand in a vector of P.

    A vector of parameters has zeros for the directions, which follow it as K C coordinates.
    """

    def __init__(
        self, manifold: Manifold, sources: int, correlated: bool = False, imperfect: bool = False
    ) -> None:
        self.manifold, self.space, self.sources = manifold, manifold.space, sources
        self.correlated, self.imperfect = correlated, imperfect
        self.rank = min(sources, manifold.sensors)
        self.size = 0
        self.directions = self._next(sources * manifold.space.dimensions)
        self.powers = self._next(sources)  # log p
        self.mixing = self._next(correlated * sources * (sources - 1))  # T: real, imaginary, ...
        self.noise = self._next(1)  # log σ²
        self.field = self._next(len(field_basis(manifold).shapes) if imperfect else 0)  # c
        self.levels = self._next(imperfect * manifold.sensors)  # l

    def _next(self, size: int) -> slice:
        self.size += size
        return slice(self.size - size, self.size)

    @lazy
    def pairs(self) -> tuple[Batch, ...]:
        """The later and the earlier source of each pair."""
        return np.nonzero(np.tri(self.sources, k=-1))

    def parameters(self, directions: Batch, power: Batch, noise: Batch) -> Batch:
        """Of uncorrelated sources in white noise: [B, K, C], [B, K], [B, 1]."""
        values = np.zeros((len(power), self.size))
        values[:, self.powers], values[:, self.noise] = np.log(power), np.log(noise)
        return np.concatenate([values, directions.reshape(len(power), -1)], axis=-1)

    def directions_in(self, parameters: Batch) -> Batch:
        shape = (len(parameters), self.sources, self.space.coordinates)
        return parameters[:, self.size :].reshape(shape)

    def moved(self, parameters: Batch, step: Batch) -> Batch:
        turn = step[:, self.directions].reshape(len(step), self.sources, self.space.dimensions)
        directions = self.space.moved(self.directions_in(parameters), turn)
        values = parameters[:, : self.size] + step
        values[:, self.directions] = 0
        return np.concatenate([values, directions.reshape(len(step), -1)], axis=-1)


def _centre(by_level: Batch) -> None:
    """The levels' mean has no effect, as σ² stands for it."""
    by_level -= by_level.mean(-1, keepdims=True)


class NoiseShape(NamedTuple):
    """The noise's covariance over σ², and the parts that its derivatives are made of."""

    whole: Batch  # [B, M, M]
    receivers: Batch  # [B, M, M], the part between the two D
    shapes: Batch  # [B, F, M, M], its derivatives by c

    @classmethod
    def at(cls, model: Model, parameters: Batch) -> "NoiseShape":
        basis, crosstalk = field_basis(model.manifold)
        levels = parameters[:, model.levels]
        amplitude = np.exp((levels - levels.mean(-1, keepdims=True)) / 2)
        shapes = np.repeat(basis[np.newaxis], len(parameters), axis=0)
        shapes[:, :crosstalk] *= (amplitude[:, :, None] * amplitude[:, None])[:, np.newaxis]
        terms = parameters[:, model.field, np.newaxis, np.newaxis] * shapes
        receivers = terms[:, :crosstalk].sum(1)
        diagonal(receivers)[...] = amplitude**2
        return cls(receivers + terms[:, crosstalk:].sum(1), receivers, shapes)


@dataclass(frozen=True)
class Linearisation:
    """The model around one set of parameters."""

    model: Model
    parameters: Batch
    steering: Batch  # [B, M, K], A
    factor: Batch  # [B, K, K], T diag(p)^(1/2)
    noise: Batch  # [B, 1, 1], σ²
    shape: NoiseShape | None  # None if the noise is white
    strengths: Batch  # [B, M], the eigenvalues of H H^H over the noise, descending
    whitener: Batch  # [B, M, M], W
    log_determinant: Batch  # [B], of R; NaN where the noise is not positive definite

    @classmethod
    def at(cls, model: Model, parameters: Batch) -> "Linearisation":
        manifold, batch = model.manifold, len(parameters)
        steering = manifold.response(model.directions_in(parameters))
        amplitude = np.exp(parameters[:, np.newaxis, model.powers] / 2)
        factor = np.eye(model.sources, dtype=complex) * amplitude
        if model.correlated:
            mixing = np.ascontiguousarray(parameters[:, model.mixing]).view(complex)
            later, earlier = model.pairs
            factor[:, later, earlier] = mixing * amplitude[:, 0, earlier]
        noise = np.exp(parameters[:, np.newaxis, model.noise])
        signal, shape = steering @ factor * noise**-0.5, None
        log_determinant = manifold.sensors * parameters[:, model.noise.start]
        if model.imperfect:
            shape = NoiseShape.at(model, parameters)
            root = cholesky(shape.whole)
            log_determinant = log_determinant + 2 * np.log(diagonal(root)).sum(-1)
            decolour = inverse(np.where(np.isnan(root), identity(manifold.sensors), root))
            signal = decolour @ signal
        vectors, singular, _ = svd(signal)
        strengths = np.zeros((batch, manifold.sensors))
        strengths[:, : model.rank] = singular**2
        whitener = adjoint(vectors) * (noise * (1 + strengths[..., np.newaxis])) ** -0.5
        if model.imperfect:
            whitener = whitener @ decolour
            rest = whitener[:, model.rank :]  # any basis will do, so take the orthogonal one
            rest[...] = adjoint(eigh(finite(rest @ adjoint(rest)))[1]) @ rest
        log_determinant = log_determinant + np.log1p(strengths).sum(-1)
        fit = (steering, factor, noise, shape, strengths, whitener, log_determinant)
        return cls(model, parameters, *fit)

    @lazy
    def derivatives(self) -> Batch:
        """Of A along each tangent, [B, M, K D]."""
        model = self.model
        turned = model.manifold.derivatives(model.directions_in(self.parameters), self.steering)
        return turned.reshape(*turned.shape[:2], model.directions.stop)

    @lazy
    def _columns(self) -> Batch:
        """The first r columns of each whitened derivative W dR W^H: [B, P, M, r].

        For a source's parameter, dR = x y^H + y x^H with y in the signal subspace, so these
        columns hold all of it.
        """
        model, rank, whitener = self.model, self.model.rank, self.whitener
        signal = self.steering @ self.factor
        x = [self.derivatives, signal / 2]
        y = [(signal @ adjoint(self.factor)).repeat(model.space.dimensions, axis=-1), signal]
        if model.correlated:
            later, earlier = (np.repeat(sources, 2) for sources in model.pairs)
            amplitude = diagonal(self.factor)[:, np.newaxis, earlier]
            x.append(self.steering[..., later] * amplitude * np.resize([1, 1j], len(later)))
            y.append(signal[..., earlier])
        left = (whitener @ np.concatenate(x, axis=-1)).swapaxes(1, 2)
        right = adjoint(whitener[:, :rank] @ np.concatenate(y, axis=-1))
        columns = np.empty((len(signal), model.size, model.manifold.sensors, rank), complex)
        of_sources = columns[:, : model.noise.start]
        np.multiply(left[..., np.newaxis], right[:, :, np.newaxis], out=of_sources)
        of_sources[:, :, :rank] += adjoint(of_sources[:, :, :rank])
        own = np.eye(model.manifold.sensors, rank) / (1 + self.strengths[..., np.newaxis])
        columns[:, model.noise.start] = own
        if self.shape:
            back = self.noise * adjoint(whitener[:, :rank])  # [B, M, r]
            shapes = self.shape.shapes
            turned = shapes.reshape(len(back), -1, shapes.shape[-1]) @ back
            columns[:, model.field] = whitener[:, None] @ turned.reshape(*shapes.shape[:3], rank)
            # By a level, dR = (e q^H + q e^H) / 2 for that sensor's column q of `receivers`.
            both = np.stack([whitener.mT, (whitener @ self.shape.receivers).mT], axis=-1)
            other = adjoint(both[:, :, :rank, ::-1]) * (self.noise[..., np.newaxis] / 2)
            np.matmul(both, other, out=columns[:, model.levels])
        return columns

    @lazy
    def _twice_below(self) -> Batch:
        """[M, 1]. Entries below the first r rows also stand for their mirror images."""
        return 1.0 + (np.arange(self.model.manifold.sensors) >= self.model.rank)[:, np.newaxis]

    def score(self, residual: Batch) -> Batch:
        """tr(E W dR W^H) for each parameter: [B, P]. With E = W R̂ W^H - I, it is the score."""
        model, rank = self.model, self.model.rank
        flat = (residual[..., :rank] * self._twice_below).reshape(len(residual), -1, 1)
        columns = self._columns.reshape(len(residual), model.size, -1)
        score = (columns @ flat.conj())[..., 0].real.copy()
        score[:, model.noise.start] += diagonal(residual)[:, rank:].sum(-1)
        if self.shape:
            rest = self.whitener[:, rank:]
            excess = self.noise * (adjoint(rest) @ residual[:, rank:, rank:] @ rest)
            by_shape = np.vecdot(excess[:, np.newaxis], self.shape.shapes).real
            score[:, model.field] += by_shape.sum(-1)
            score[:, model.levels] += np.vecdot(excess, self.shape.receivers).real
            _centre(score[:, model.levels])
        return score

    def information(self, weights: Batch | float = 1.0) -> Batch:
        """tr(R⁻¹ dR_a R⁻¹ dR_b) (Slepian, 1954; Bangs, 1971): [B, P, P], per snapshot.

        `weights` [B, M, r] discount the entries in the signal's columns.
        """
        model, batch = self.model, len(self.parameters)
        scale = np.sqrt(weights * self._twice_below)[..., np.newaxis, :, :]
        flat = (self._columns * scale).reshape(batch, model.size, -1).view(np.float64)
        information = flat @ flat.swapaxes(1, 2)
        information[:, model.noise.start :, model.noise.start :] += self._noise_information
        if model.imperfect:
            _centre(information[..., model.levels])
            _centre(information.swapaxes(1, 2)[..., model.levels])
        return information

    @lazy
    def _noise_information(self) -> Batch | int:
        """What the noise subspace says of σ², c and l: tr(Π dR_a Π dR_b), with Π = W_n^H W_n."""
        model, batch = self.model, len(self.parameters)
        if self.shape is None:
            return model.manifold.sensors - model.rank
        rest, (whole, receivers, shapes) = self.whitener[:, model.rank :], self.shape
        projector = self.noise * (adjoint(rest) @ rest)
        seen = projector[:, np.newaxis] @ np.concatenate([whole[:, np.newaxis], shapes], axis=1)
        flat, turned = (m.reshape(batch, seen.shape[1], -1) for m in (seen, seen.swapaxes(2, 3)))
        dense, scaled = (flat @ turned.swapaxes(1, 2)).real, receivers @ projector
        cross = np.vecdot(scaled[:, np.newaxis], seen).real
        own = (projector.conj() * (scaled @ receivers) + scaled * scaled.swapaxes(1, 2)).real / 2
        return np.block([[dense, cross], [cross.swapaxes(1, 2), own]])
