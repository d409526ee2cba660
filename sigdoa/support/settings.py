"""The base of every group of settings that is read from a file."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)


class Settings(BaseModel):
    """Immutable, and strict: unknown keys, wrong types and non-finite numbers are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


def _ascending(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError("must be [low, high] with low below high")
    return ends


def _names_a_function(text: str) -> str:
    if not text.rpartition(":")[0]:
        raise ValueError("must be FILE.py:FUNCTION")
    return text


Decibels = Annotated[float, Field(ge=-100, le=100)]
Degrees = Annotated[float, Field(ge=-180, le=180)]
DecibelRange = Annotated[tuple[Decibels, Decibels], Field(strict=False), AfterValidator(_ascending)]
DegreeRange = Annotated[tuple[Degrees, Degrees], Field(strict=False), AfterValidator(_ascending)]
Count = Annotated[int, Field(ge=1, le=1000)]  # of sources; the array sets a lower limit
Seed = Annotated[int, Field(ge=0, lt=2**64)]  # PyTorch takes no larger
Length = Annotated[int, Field(ge=1, le=10**15)]  # of an observation, in snapshots
# A leading =, +, - or @ would make a spreadsheet run it, in the tables that name it.
FileName = Annotated[str, StringConstraints(pattern=r"^[^=+\-@\s]")]
FunctionName = Annotated[FileName, AfterValidator(_names_a_function)]


def counts_of(sources: int | Sequence[int]) -> tuple[int, ...]:
    """The numbers of sources that a setting allows, ascending."""
    return (sources,) if isinstance(sources, int) else tuple(sorted(set(sources)))


class Array(Settings):
    """The pipeline's sensors, the sector that they watch and the length of one observation."""

    sensors: int | None = Field(default=None, ge=3, le=256)  # of a uniform line
    spacing: float | None = Field(default=None, ge=1e-6)  # wavelengths
    positions: list[float | list[float]] | None = Field(default=None, min_length=3, max_length=256)
    fov: DegreeRange
    snapshots: Length

    @model_validator(mode="after")
    def _one_layout(self) -> Self:
        if {self.sensors is None, self.spacing is None} != {self.positions is not None}:
            raise ValueError("give sensors and spacing, or make both null and give positions")
        return self

    @property
    def size(self) -> int:
        """The number of sensors."""
        return self.sensors or len(self.positions or ())

    def describe(self) -> str:
        if self.positions is None:
            return f"{self.sensors} sensors {self.spacing:g} wavelengths apart"
        return f"{self.size} sensors at {self.positions} wavelengths"
