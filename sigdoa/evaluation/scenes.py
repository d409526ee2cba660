"""The scenes that methods are scored on, and the studies that sweep them."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from sigdoa.model.conditions import Conditions
from sigdoa.support.errors import InputError
from sigdoa.support.settings import (
    Array,
    Count,
    Decibels,
    Degrees,
    FileName,
    FunctionName,
    Settings,
)

Metric = Literal["rmse", "separation_rmse", "resolved", "bias", "counted", "lobe_free"]
Value = int | float | str
Values = Annotated[list[Value], Field(min_length=1)]
Names = Annotated[list[str], Field(min_length=1)]

MARGIN = 1.0  # degrees that sources keep from the ends of the field of view


class Scene(Conditions):
    separation: PositiveFloat | None = None  # degrees from each source to the next
    snr_db: Decibels | None = None  # of all but the first source
    first_angle: Degrees | None = None  # None: the sources are placed at random
    sources: Count = 2
    # How far a first source that is placed at random lies from a whole degree. None: any distance.
    from_whole_degree: float | None = Field(default=None, ge=0, le=0.5)
    # In place of `separation`: independent angles, those of a user's function, or a user's data.
    min_separation: PositiveFloat | None = None
    placement: FunctionName | None = None
    file: FileName | None = None

    @model_validator(mode="after")
    def _one_placement(self) -> Self:
        given = self.model_dump(exclude_defaults=True).keys()
        if len(given & {"separation", "min_separation", "placement", "file"}) != 1:
            raise ValueError("give one of separation, min_separation, placement and file")
        if self.file and (others := given - {"file", "sources", "snr_db", "snapshots"}):
            raise ValueError(f"{min(others)} cannot be applied to a file")
        if not self.file and self.snr_db is None:
            raise ValueError("snr_db is missing")
        if len(firsts := given & {"first_angle", "from_whole_degree"}) > 1:
            raise ValueError("give first_angle or from_whole_degree, not both")
        if firsts and not self.separation:
            raise ValueError(f"{min(firsts)} needs separation")
        return self

    def on(self, array: Array) -> "Scene":
        """Fill in the snapshots, and move sources that are out of view into it by whole degrees."""
        self.require_sources(self.sources)
        gap = self.separation or self.min_separation or 0
        span = gap * (self.sources - 1)
        low, high = array.fov[0] + MARGIN, array.fov[1] - MARGIN - span
        if high - low < 1:
            raise InputError(f"a separation of {gap:g} does not fit in array.fov")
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
    fixed: dict[str, Value] = Field(default={})
    plot: list[Metric] = Field(default=["rmse"], min_length=1)
    methods: Names | Annotated[list[Names], Field(min_length=1)] | None = None  # to plot together
    readouts: dict[str, str] = Field(default={})  # by label, in place of `evaluate.readouts`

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

    @property
    def groups(self) -> list[list[str]]:
        """The methods that share a panel, if the study chooses them."""
        nested = [group for group in self.methods or [] if isinstance(group, list)]
        return nested or ([list(map(str, self.methods))] if self.methods else [])

    def points(self) -> list[dict[str, Value]]:
        """The fields of each scene."""
        panels = [{key: value} for key, values in self.panels.items() for value in values] or [{}]
        rows = zip(*self.vary.values(), strict=True)
        steps = [dict(zip(self.vary, row, strict=True)) for row in rows]
        return [{**self.fixed, **panel, **step} for panel in panels for step in steps]
