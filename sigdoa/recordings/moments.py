"""The mean and covariance of a stretch of a recording, in flat memory."""

from dataclasses import dataclass

import torch
from torch import Tensor

from sigdoa.errors import InputError
from sigdoa.estimators.inputs import as_tensor
from sigdoa.model.covariance import sample_covariance
from sigdoa.recordings.baseband import Baseband
from sigdoa.recordings.recording import Recording


@dataclass(frozen=True)
class Moments:
    second: Tensor  # [M, M], about zero
    mean: Tensor  # [M]
    snapshots: float  # independent ones
    skipped: int  # instants at which some channel is NaN or infinite


def measure(
    recording: Recording, baseband: Baseband | None, redundancy: float, start: int, stop: int
) -> Moments:
    second = torch.zeros((recording.sensors,) * 2, dtype=torch.complex128)
    mean = torch.zeros(recording.sensors, dtype=torch.complex128)
    count, skipped = 0.0, 0
    for span in recording.spans(start, stop, 2 * baseband.frame if baseband else 1):
        block = as_tensor(recording.read(*span), "the samples")
        block = block.to(torch.float64 if baseband else torch.complex128)
        sums, kept = block.sum(-1), 1.0
        if not sums.isfinite().all():
            intact = block.isfinite().all(0)
            # Silencing every channel alike keeps the directions, and keeps audio's timing.
            block = torch.where(intact, block, 0)
            sums, kept = block.sum(-1), intact.double().mean().item()
            skipped += int((~intact).sum())
        if baseband:
            block, redundancy = baseband.snapshots(block)
        else:
            mean += sums
        second += sample_covariance(block) * block.shape[-1]
        count += kept * block.shape[-1]
    if not second.isfinite().all():
        raise InputError("the samples are too large to be real data; is the format right?")
    return Moments(second / max(count, 1), mean / max(count, 1), count / redundancy, skipped)
