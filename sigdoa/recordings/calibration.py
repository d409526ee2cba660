"""Each channel's complex gain, measured from one source at a known angle."""

import math
from pathlib import Path
from typing import Self

import torch
from pydantic import PositiveFloat, ValidationError
from torch import Tensor

from sigdoa.errors import InputError
from sigdoa.files import replacing
from sigdoa.model.array import steering, to_omega
from sigdoa.model.covariance import diagonal
from sigdoa.recordings.conditioning import equalised
from sigdoa.recordings.observation import Observation
from sigdoa.recordings.recording import warn
from sigdoa.settings import Decibels, Settings

FORMAT_VERSION = 1
_MAX_PHASE_ERROR = math.radians(10)  # rms that noise may leave
_MAX_SECOND_SOURCE = 0.05  # power relative to the first
_ROUNDS = 50


class Calibration(Settings):
    format_version: int
    spacing: PositiveFloat  # wavelengths, when it was measured
    gain_db: list[Decibels]
    phase_deg: list[float]  # relative to the first channel

    @classmethod
    def measure(cls, observation: Observation, spacing: float, angle: float) -> Self:
        covariance = observation.covariance
        if len(covariance) < observation.channels:
            raise InputError("an array with a dead channel cannot be calibrated")
        response = _lone_response(equalised(covariance), observation.snapshots)
        omega = to_omega(torch.tensor([angle], dtype=torch.float64), spacing)
        gains = response * diagonal(covariance).sqrt() / steering(omega, len(covariance))[:, 0]
        level = 20 * gains.abs().log10()
        return cls(
            format_version=FORMAT_VERSION,
            spacing=spacing,
            gain_db=(level - level.mean()).tolist(),
            phase_deg=torch.rad2deg((gains / gains[0]).angle()).tolist(),
        )

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            scratch.write_text(self.model_dump_json(indent=2) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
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

    def correction(self, observation: Observation, spacing: float) -> Tensor:
        """[M, M], by which to multiply the covariances of the live channels."""
        if not len(self.gain_db) == len(self.phase_deg) == observation.channels:
            raise InputError(
                f"the calibration is for {len(self.gain_db)} sensors, not {observation.channels}"
            )
        if not math.isclose(spacing, self.spacing, rel_tol=0.05):
            warn(
                f"the calibration was made at a spacing of {self.spacing:.3g} wavelengths, not "
                f"{spacing:.3g}, and gains change with frequency"
            )
        level, phase = torch.tensor([self.gain_db, self.phase_deg], dtype=torch.float64)
        inverse = torch.polar(10 ** (-level / 20), -torch.deg2rad(phase))[observation.live]
        return torch.outer(inverse, inverse.conj())


def _lone_response(coherence: Tensor, snapshots: int) -> Tensor:
    """The rank-one fit to the entries off the diagonal, which no channel's own noise reaches."""
    signal = coherence.clone()
    for _ in range(_ROUNDS):
        values, vectors = torch.linalg.eigh(signal)
        response = vectors[:, -1] * values[-1].sqrt()
        diagonal(signal).copy_(response.abs().square())
    sensors = len(coherence)
    noise = (1 - diagonal(signal)).mean().clamp(min=0).item()
    snr = values[-1].item() / sensors / max(noise, 1e-12)
    phase_variance = (1 + 1 / (sensors * snr)) / (2 * snapshots * snr)
    if phase_variance > _MAX_PHASE_ERROR**2:
        raise InputError("the source is too weak to calibrate on; record it louder or for longer")
    chance = 4 * noise * math.sqrt(sensors / snapshots)
    if values[-2] > _MAX_SECOND_SOURCE * values[-1] + chance:
        raise InputError("the recording holds more than one source; calibration needs exactly one")
    return response
