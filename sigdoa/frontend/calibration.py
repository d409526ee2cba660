"""Each channel's complex gain, as a file stores it."""

import math
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import PositiveFloat, ValidationError

from sigdoa.frontend.placement import Placement, nearest_gap
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError
from sigdoa.support.files import replacing
from sigdoa.support.settings import Decibels, Settings

FORMAT_VERSION = 1


class Calibration(Settings):
    format_version: int
    spacing: PositiveFloat  # wavelengths between the nearest sensors, when it was measured
    gain_db: list[Decibels]
    phase_deg: list[float]  # relative to the first channel

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            scratch.write_text(self.model_dump_json(indent=2) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.is_file():
            raise InputError(f"--calibration: {path} does not exist")
        try:
            calibration = cls.model_validate_json(path.read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not a calibration: it is not UTF-8 text") from error
        except ValidationError as error:
            fault = error.errors()[0]
            cause = " ".join([*map(str, fault["loc"]), fault["msg"]])
            raise InputError(f"{path} is not a calibration: {cause}") from error
        if calibration.format_version != FORMAT_VERSION:
            raise InputError(f"{path} has format {calibration.format_version}; update sigdoa")
        return calibration

    def gains(self, sensors: int) -> Batch:
        """[M], complex."""
        if not len(self.gain_db) == len(self.phase_deg) == sensors:
            raise InputError(f"the calibration is for {len(self.gain_db)} sensors, not {sensors}")
        return 10 ** (np.array(self.gain_db) / 20) * np.exp(1j * np.deg2rad(self.phase_deg))

    def mismatch(self, placement: Placement) -> dict[str, str]:
        if math.isclose(gap := nearest_gap(placement.positions), self.spacing, rel_tol=0.05):
            return {}
        return {
            "calibration": f"the calibration was made at a spacing of {self.spacing:.3g} "
            f"wavelengths, not {gap:.3g}, and gains change with frequency"
        }
