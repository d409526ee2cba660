"""All of a scene but its directions and SNR. Training, studies and `sigdoa simulate` share it."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from sigdoa.model.directions import Line
from sigdoa.model.points import Points, points_at, uniform_line
from sigdoa.model.simulation import (
    complex_normal,
    draw_factor,
    draw_gains,
    draw_qpsk,
    draw_snapshots,
    exact_covariance,
    from_first_sensor,
    source_covariance,
)
from sigdoa.support.batches import Batch, chunks
from sigdoa.support.errors import InputError
from sigdoa.support.settings import Array, Decibels, FunctionName, Length, Settings
from sigdoa.support.user_code import asked_for, function_named

SNAPSHOT_ENTRIES = 2**21  # held at a time

Spread = Annotated[float, Field(ge=0, le=100)]  # dB


def array_manifold(array: Array) -> Points:
    """A line, or any other shape with its sources in the x-y plane."""
    if array.positions is None:
        return uniform_line(array.size, array.spacing or 0.0, array.fov)
    if len({np.shape(position) for position in array.positions}) > 1:
        raise InputError("every position must have the same number of coordinates")
    points = np.array(array.positions)
    if isinstance((line := points_at(points, array.fov)).space, Line):
        return line
    if array.fov[1] - array.fov[0] == 360:
        raise InputError("the view must leave a gap, as labels and scores do not wrap around")
    return points_at(points, array.fov, elevation=0.0)


class Conditions(Settings):
    power_difference_db: Decibels = 0.0  # by which the first source is stronger than the others
    snr_spread_db: Spread = 0.0  # each SNR is drawn uniformly within this
    correlation: float = Field(default=0.0, ge=-1, le=1)  # real, at the first sensor
    gain_error_db: Spread = 0.0  # rms, drawn afresh for each observation
    phase_error_deg: float = Field(default=0.0, ge=0)
    position_error: float = Field(default=0.0, ge=0, le=100)  # wavelengths rms, along each axis
    coupling: float = Field(default=0.0, ge=0, lt=1)  # between the nearest sensors
    noise_correlation: float = Field(default=0.0, ge=0, le=0.99)  # likewise
    signal: Literal["gaussian", "qpsk"] = "gaussian"
    snapshots: Length | None = None  # None: the array's
    function: FunctionName | None = None  # a user's own, which draws the signals and the noise
    parameter: float = 0.0  # for that function

    @model_validator(mode="after")
    def _symbols_can_be_shared(self) -> Self:
        if self.signal == "qpsk" and self.correlation < 0:
            raise ValueError("qpsk signals cannot have a negative correlation")
        return self

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.function and (self.correlation or self.noise_correlation or self.signal == "qpsk"):
            raise ValueError("a function replaces correlation, noise_correlation and signal")
        if self.parameter and not self.function:
            raise ValueError("parameter is for a function")
        return self

    @property
    def gaussian(self) -> bool:
        """Whether the snapshots are known to be independent and Gaussian."""
        return self.signal == "gaussian" and not self.function

    def require_sources(self, sources: int) -> None:
        if self.correlation * (sources - 1) < -1:
            raise InputError(
                f"{sources} sources cannot all have a correlation of {self.correlation:g}"
            )

    def levels(self, snr_db: Batch, sources: int, rng: np.random.Generator) -> Batch:
        """Each source's SNR: [B] -> [B, K]."""
        spread = rng.uniform(-1, 1, (len(snr_db), sources)) * self.snr_spread_db
        return snr_db[:, np.newaxis] + spread + self.power_difference_db * np.eye(sources)[0]

    def response(self, manifold: Points, directions: Batch, rng: np.random.Generator) -> Batch:
        """G C A, [..., M, K], with the gains G drawn from `rng`.

        Sensors d apart, and h times as far as the nearest two, couple by c exp(-j 2π d) / h. A
        sensor that is misplaced by (x, y) turns a wave from θ by 2π (x cos θ + y sin θ).
        """
        arriving = from_first_sensor(manifold.response(directions))
        if self.position_error:
            angles = np.deg2rad(manifold.space.degrees(directions)[..., 0])
            shifts = rng.normal(0, self.position_error, (*arriving.shape[:-1], 2))
            toward = np.stack([np.cos(angles), np.sin(angles)], axis=-2)
            arriving = arriving * np.exp(2j * np.pi * (shifts @ toward))
        if self.coupling:
            distance = manifold.gaps
            delay = np.exp(-2j * np.pi * np.nan_to_num(distance, posinf=0))
            arriving = arriving + self.coupling * distance.min() / distance * delay @ arriving
        gains = draw_gains(arriving.shape[:-1], self.gain_error_db, self.phase_error_deg, rng)
        return gains[..., np.newaxis] * arriving

    def noise(self, manifold: Points) -> Batch:
        """Its covariance, ρ^h between sensors that are h times as far apart as the nearest two."""
        distance = manifold.gaps
        return self.noise_correlation ** np.nan_to_num(distance / distance.min(), posinf=0)

    def exact(self, manifold: Points, response: Batch, levels: Batch) -> Batch:
        sources = source_covariance(levels, self.correlation)
        return exact_covariance(response, sources, self.noise(manifold))

    def factors(
        self,
        manifold: Points,
        angles: Batch,
        levels: Batch,
        snapshots: int,
        errors: np.random.Generator,
        rng: np.random.Generator,
    ) -> Iterator[Batch]:
        """Runs of matrices F [B, M, n], each of which has the sample covariance F F^H / N.

        Gaussian signals need only n ≤ M columns. For any others, F is the snapshots themselves.
        """
        response = self.response(manifold, manifold.space.from_degrees(angles), errors)
        if self.gaussian:
            yield draw_factor(self.exact(manifold, response, levels), snapshots, rng)
            return
        for rows in chunks(len(levels), manifold.sensors * snapshots, SNAPSHOT_ENTRIES):
            yield self._heard(manifold, angles[rows], response[rows], levels[rows], snapshots, rng)

    def samples(
        self,
        manifold: Points,
        angles: Batch,
        levels: Batch,
        snapshots: int,
        rng: np.random.Generator,
    ) -> Batch:
        """Snapshots [B, M, N] of sources at `angles` [B, K] degrees."""
        response = self.response(manifold, manifold.space.from_degrees(angles), rng)
        return self._heard(manifold, angles, response, levels, snapshots, rng)

    def _heard(
        self,
        manifold: Points,
        angles: Batch,
        response: Batch,
        levels: Batch,
        snapshots: int,
        rng: np.random.Generator,
    ) -> Batch:
        shape = (len(levels), manifold.sensors, snapshots)
        if self.gaussian:
            return draw_snapshots(self.exact(manifold, response, levels), snapshots, rng)
        if not self.function:
            symbols = draw_qpsk(levels, self.correlation, snapshots, rng)
            colouring = np.linalg.cholesky(self.noise(manifold))
            return response @ symbols + colouring @ complex_normal(shape, rng)
        asked = asked_for(self._function, angles=angles, parameter=self.parameter)
        x = np.asarray(self._function(response, levels, snapshots, rng, **asked), complex)
        if x.shape != shape or not np.isfinite(x).all():
            raise InputError(f"{self.function} must return finite snapshots {list(shape)}")
        return x

    @cached_property
    def _function(self) -> Callable[..., Any]:
        return function_named(str(self.function))
