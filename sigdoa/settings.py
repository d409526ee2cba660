"""The base of every group of settings that is read from a file."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt


class Settings(BaseModel):
    """Immutable, and strict: unknown keys, wrong types and non-finite numbers are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


def _ascending(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError("must be [low, high] with low below high")
    return ends


Decibels = Annotated[float, Field(ge=-100, le=100)]
Degrees = Annotated[float, Field(ge=-90, le=90)]
DecibelRange = Annotated[tuple[Decibels, Decibels], Field(strict=False), AfterValidator(_ascending)]
DegreeRange = Annotated[tuple[Degrees, Degrees], Field(strict=False), AfterValidator(_ascending)]


class Array(Settings):
    """The pipeline's uniform line, the sector that it watches and the length of one observation."""

    sensors: int = Field(ge=3, le=256)
    spacing: PositiveFloat  # wavelengths
    fov: DegreeRange
    snapshots: PositiveInt
