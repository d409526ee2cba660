"""Each channel's complex gain, measured from one source at a known angle."""

import math
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import PositiveFloat, ValidationError

from sigdoa.api import estimate_on
from sigdoa.errors import InputError
from sigdoa.files import replacing
from sigdoa.model.covariance import equalised
from sigdoa.model.geometry import Geometry
from sigdoa.model.linalg import diagonal, squared
from sigdoa.recordings.notes import warn
from sigdoa.recordings.observation import Observation
from sigdoa.recordings.options import PathLike
from sigdoa.recordings.placement import Placement
from sigdoa.recordings.recording import Samples
from sigdoa.settings import Decibels, Settings

FORMAT_VERSION = 1
_MAX_PHASE_ERROR = math.radians(10)  # rms that noise may leave on any channel
_MAX_SECOND_SOURCE = 0.05  # power relative to the first
_MAX_CLUTTER = (
    0.25  # likewise for correlated noise, which turns the phases by up to as many radians
)
_ROUNDS = 50
_NOT_DOMINANT = (
    "no one wavefront dominates the recording, which may hold more than one source, echoes or "
    "correlated noise; calibration needs one source well above all else"
)


class Calibration(Settings):
    format_version: int
    spacing: PositiveFloat  # wavelengths between the nearest sensors, when it was measured
    gain_db: list[Decibels]
    phase_deg: list[float]  # relative to the first channel

    @classmethod
    def measure(cls, observation: Observation, geometry: Geometry, direction: Samples) -> Self:
        covariance, snapshots = observation.covariance, observation.snapshots
        if len(observation.live) < len(covariance):
            raise InputError("an array with a dead channel cannot be calibrated")
        response, clutter = _dominant_wavefront(equalised(covariance), snapshots)
        gains = response * np.sqrt(diagonal(covariance)) / geometry.steering(direction[None])[:, 0]
        if clutter > _MAX_PHASE_ERROR**2:  # harmless if it is only coloured noise
            corrected = covariance / np.outer(gains, gains.conj())
            found = estimate_on(geometry.without_fov, corrected, snapshots)
            levels = np.sort(10 ** (found.snr_db / 10))
            if not found.fits or levels[:-1].sum() > _MAX_SECOND_SOURCE * levels[-1]:
                raise InputError(_NOT_DOMINANT)
        level = 20 * np.log10(np.abs(gains))
        if np.abs(level - level.mean()).max() > 100:
            raise InputError("the channels' gains differ by more than a calibration can hold")
        return cls(
            format_version=FORMAT_VERSION,
            spacing=observation.placement.gap,
            gain_db=(level - level.mean()).tolist(),
            phase_deg=np.angle(gains / gains[0], deg=True).tolist(),
        )

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            scratch.write_text(self.model_dump_json(indent=2) + "\n")

    @classmethod
    def load(cls, name: PathLike) -> Self:
        if not (path := Path(name)).is_file():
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

    def gains(self, placement: Placement) -> Samples:
        """[M], complex."""
        sensors = len(placement.positions)
        if not len(self.gain_db) == len(self.phase_deg) == sensors:
            raise InputError(f"the calibration is for {len(self.gain_db)} sensors, not {sensors}")
        if not math.isclose(placement.gap, self.spacing, rel_tol=0.05):
            warn(
                f"the calibration was made at a spacing of {self.spacing:.3g} wavelengths, not "
                f"{placement.gap:.3g}, and gains change with frequency"
            )
        return 10 ** (np.array(self.gain_db) / 20) * np.exp(1j * np.deg2rad(self.phase_deg))


def _dominant_wavefront(coherence: Samples, snapshots: int) -> tuple[Samples, float]:
    """The rank-one fit to the entries off the diagonal, which no channel's own noise reaches.

    Also returns the largest eigenvalue that is left beyond chance, as a share of the fit's.
    """
    signal, sensors = coherence.copy(), len(coherence)
    for _ in range(_ROUNDS):
        values, vectors = np.linalg.eigh(signal)
        response = vectors[:, -1] * np.sqrt(values[-1])
        diagonal(signal)[...] = np.minimum(squared(response), 1)
    share = diagonal(signal)  # of each channel's power
    chance = 4 * (1 - share.mean()) * math.sqrt(sensors / snapshots)
    clutter = float((np.abs(values[:-1]).max() - chance) / values[-1])
    # Under noise that is correlated, or on too few sensors to tell, it must outweigh the noise.
    if clutter > _MAX_CLUTTER or ((clutter > 0 or sensors < 4) and share.mean() < 0.5):
        raise InputError(_NOT_DOMINANT)
    snr = share / np.maximum(1 - share, 1e-12)
    if not (1 + 1 / snr.sum()) / (2 * snapshots * snr.min()) < _MAX_PHASE_ERROR**2:
        raise InputError("the source is too weak to calibrate on; record it louder or for longer")
    return response, clutter
