"""The sensors' spacing in wavelengths, from what the user knows."""

import math
from dataclasses import dataclass

from sigdoa.errors import InputError
from sigdoa.estimators.inputs import positive_number
from sigdoa.recordings.observation import Observation

SOUND, LIGHT = 343.0, 299_792_458.0  # m/s
_MIN_SPACING = 0.02  # wavelengths
_SUSPICIOUS_SPACING = 2.0


@dataclass(frozen=True)
class Geometry:
    spacing: float | None = None  # wavelengths
    pitch: float | None = None  # metres
    frequency: float | None = None  # Hz
    speed: float | None = None  # m/s

    def __post_init__(self) -> None:
        if (self.spacing is None) == (self.pitch is None):
            raise InputError("give either --spacing in wavelengths, or --pitch and --frequency")
        if self.speed is not None and self.pitch is None:
            raise InputError("--speed goes with --pitch")
        for name, value in vars(self).items():
            if value is not None:
                positive_number(value, f"--{name}")

    def resolve(self, observation: Observation) -> tuple[float, str]:
        """The spacing, and a line on how it was found."""
        recording, baseband = observation.recording, observation.baseband
        if self.pitch is None:
            assert self.spacing is not None
            spacing, origin = self.spacing, f"at {baseband.frequency:.6g} Hz" if baseband else ""
        else:
            stated = self.frequency or (recording.frequency if recording else None)
            frequency = baseband.frequency if baseband else stated
            if frequency is None:
                raise InputError("--pitch needs --frequency, the carrier in Hz")
            medium, speed = ("sound", SOUND) if recording and recording.audio else ("light", LIGHT)
            source = f"the speed of {medium}" if self.speed is None else "the given speed"
            speed = self.speed or speed
            spacing = self.pitch * frequency / speed
            origin = f"from {self.pitch:g} m at {frequency:.6g} Hz and {source}, {speed:.9g} m/s"
        described = f"{spacing:.4g} wavelengths apart {origin}".rstrip()
        if spacing < _MIN_SPACING:
            raise InputError(
                f"the sensors would be {described}, too close to find an angle; "
                "check the units (wavelengths, metres, Hz) and --speed"
            )
        return spacing, described

    def unit_hint(self, spacing: float) -> str:
        if spacing < _SUSPICIOUS_SPACING:
            return ""
        if self.pitch is None:
            return "; --spacing is in wavelengths"
        return "; --pitch is in metres, not centimetres or millimetres"


def aliases(angle: float, spacing: float) -> list[float]:
    """The other angles that give the same data."""
    sine, turns = math.sin(math.radians(angle)), math.ceil(2 * spacing)
    others = (sine + turn / spacing for turn in range(-min(turns, 3), min(turns, 3) + 1) if turn)
    return [math.degrees(math.asin(other)) for other in others if abs(other) <= 1]
