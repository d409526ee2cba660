"""Two-source scenes, and the studies that sweep them."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from sigdoa.errors import InputError
from sigdoa.settings import Array, Decibels, Degrees, Settings

Metric = Literal["rmse", "resolved", "bias"]
Values = Annotated[list[int | float], Field(min_length=1)]

SOURCES = 2  # in every scene
MARGIN = 1.0  # degrees that sources keep from the ends of the field of view


class Scene(Settings):
    separation: PositiveFloat  # degrees
    snr_db: Decibels  # of the second source
    first_angle: Degrees | None = None  # None: the pair is placed at random
    power_difference_db: Decibels = 0.0  # by which the first source is stronger
    snr_spread_db: NonNegativeFloat = 0.0  # each SNR is drawn uniformly within this
    correlation: float = Field(default=0.0, ge=-1, le=1)  # real, at the first sensor
    gain_error_db: NonNegativeFloat = 0.0  # rms, drawn afresh for each trial
    phase_error_deg: NonNegativeFloat = 0.0
    snapshots: PositiveInt | None = None  # None: the array's

    def on(self, array: Array) -> "Scene":
        """Fill in the snapshots, and move a pair that is out of view into it by whole degrees."""
        low, high = array.fov[0] + MARGIN, array.fov[1] - MARGIN - self.separation
        if high - low < 1:
            raise InputError(f"a separation of {self.separation:g} does not fit in array.fov")
        first = self.first_angle
        if first is not None:
            first += max(0, math.ceil(low - first)) - max(0, math.ceil(first - high))
            first = round(first, 9)
        snapshots = self.snapshots or array.snapshots
        return self.model_copy(update={"first_angle": first, "snapshots": snapshots})


class Study(Settings):
    """Scenes that differ along an axis, repeated in panels."""

    vary: dict[str, Values] = Field(min_length=1)  # lists advance together; the first is the axis
    panels: dict[str, Values] = Field(default={}, max_length=1)
    fixed: dict[str, int | float] = Field(default={})
    plot: list[Metric] = Field(default=["rmse"], min_length=1)

    @model_validator(mode="after")
    def _lists_match(self) -> Self:
        if len({len(values) for values in self.vary.values()}) > 1:
            raise ValueError("the lists under vary must be equally long")
        keys = [*self.vary, *self.panels, *self.fixed]
        if len(set(keys)) < len(keys):
            raise ValueError("a key may stand under only one of vary, panels and fixed")
        return self

    @property
    def axis(self) -> str:
        return next(iter(self.vary))

    def points(self) -> list[dict[str, int | float]]:
        """The fields of each scene."""
        panels = [{key: value} for key, values in self.panels.items() for value in values] or [{}]
        rows = zip(*self.vary.values(), strict=True)
        steps = [dict(zip(self.vary, row, strict=True)) for row in rows]
        return [{**self.fixed, **panel, **step} for panel in panels for step in steps]
