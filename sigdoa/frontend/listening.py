"""What the front end is told."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sigdoa.frontend.placement import ArraySpec

if TYPE_CHECKING:
    from sigdoa.frontend.calibration import Calibration  # pydantic is slow to import


@dataclass(frozen=True, kw_only=True)
class Listening:
    array: ArraySpec
    frequency: float | None = None  # Hz: the carrier, or the tone in real samples
    band: tuple[float, float] | None = None  # Hz
    keep_dc: bool = False
    calibration: "Calibration | None" = None
    iq: bool = False  # the samples were paired from real channels
    channels_are_sensors: bool = False  # the user has said so, so they are no pairs of I and Q
    # What the estimator can take
    narrowband: bool = True
    wideband: bool = True
    needs_uniform_line: bool = False
