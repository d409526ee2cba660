"""A user's files, checked and reduced to the covariances that the estimators take."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from sigdoa.errors import InputError
from sigdoa.estimators.inputs import require_sensors
from sigdoa.model.covariance import diagonal
from sigdoa.recordings import survey
from sigdoa.recordings.baseband import Baseband
from sigdoa.recordings.conditioning import (
    dead_channels,
    longest_live_run,
    offset_to_remove,
    without_offset,
)
from sigdoa.recordings.moments import measure
from sigdoa.recordings.opening import Reading, open_files
from sigdoa.recordings.recording import Recording, Samples, warn

_CLIPPED = 1e-3  # share of a channel's samples


@dataclass(frozen=True)
class Observation:
    channels: int  # in the files
    live: slice  # the channels in use
    covariance: Tensor  # of those, over the whole recording
    snapshots: int  # independent ones
    recording: Recording | None = None  # None if the file held a covariance
    baseband: Baseband | None = None
    clipped: bool = False
    redundancy: float = 1.0
    offset: Tensor = field(default_factory=lambda: torch.zeros(()))

    def windows(self, size: int) -> Iterator[tuple[Tensor, int]]:
        """The covariance and snapshots of each whole window of `size` samples."""
        assert self.recording is not None
        for start in range(0, self.recording.length - size + 1, size):
            moments = measure(self.recording, self.baseband, self.redundancy, start, start + size)
            covariance = without_offset(moments, self.offset)[self.live, self.live]
            if not diagonal(moments.second)[self.live].all():  # a gap, which has no offset either
                covariance.zero_()
            yield covariance, max(1, round(moments.snapshots))


def observe(
    paths: list[Path], reading: Reading, frequency: float | None, keep_dc: bool
) -> Observation:
    opened = open_files(paths, reading)
    if isinstance(opened, Recording):
        return _of_samples(opened, frequency, keep_dc)
    assert reading.snapshots is not None
    return _of_covariance(opened, reading.snapshots)


def _of_covariance(matrix: Samples, snapshots: int) -> Observation:
    require_sensors(len(matrix))
    blank = survey.blank_channels(matrix)
    matrix = np.where(blank | blank[:, np.newaxis], 0, matrix)
    if not np.isfinite(matrix).all():
        raise InputError("the covariance holds NaN or infinite values")
    covariance = torch.from_numpy(matrix + 0j)
    live = longest_live_run(dead_channels(covariance, snapshots))
    return Observation(len(matrix), live, covariance[live, live], snapshots)


def _of_samples(recording: Recording, frequency: float | None, keep_dc: bool) -> Observation:
    pieces = survey.excerpts(recording)
    sample = np.concatenate(pieces, axis=1)
    if survey.is_wild(sample):
        raise InputError("the values make no sense as samples; raw files must be complex64")
    blank = survey.blank_channels(sample)
    if blank.any():
        recording = recording.mapped(lambda block: np.where(blank[:, np.newaxis], 0, block))
    clipped = survey.clipped_share(sample)
    if clipped > _CLIPPED:
        warn(f"clipping in up to {clipped:.1%} of a channel's samples can bias the angles")

    baseband = Baseband.tune(recording, frequency) if recording.is_real else None
    redundancy = 1.0 if baseband else survey.noise_redundancy(pieces[len(pieces) // 2][~blank])
    moments = measure(recording, baseband, redundancy, 0, recording.length)
    if moments.skipped == recording.length:
        raise InputError("every snapshot holds a NaN or infinite sample")
    if moments.skipped:
        warn(
            f"left out {moments.skipped} of {recording.length} snapshots that hold NaN or infinity"
        )
    offset = torch.zeros_like(moments.mean) if keep_dc else offset_to_remove(moments)
    covariance = without_offset(moments, offset)
    live = longest_live_run(dead_channels(covariance, moments.snapshots))
    return Observation(
        recording.sensors,
        live,
        covariance[live, live],
        max(1, round(moments.snapshots)),
        recording,
        baseband,
        clipped > _CLIPPED,
        redundancy,
        offset,
    )
