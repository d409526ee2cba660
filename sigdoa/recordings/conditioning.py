"""Faults that show in a whole recording's moments: offsets and dead channels."""

import itertools
import math

import numpy as np
import torch
from torch import Tensor

from sigdoa.errors import InputError
from sigdoa.model.array import MIN_SENSORS
from sigdoa.model.covariance import diagonal
from sigdoa.recordings.moments import Moments
from sigdoa.recordings.orientation import plane_wave_match
from sigdoa.recordings.recording import warn

_FEW_SNAPSHOTS = 32  # with more, subtracting a chance mean costs next to nothing
_CHANCE_OFFSET = 10  # times the mean's expected share of the power, which is 1 / snapshots
_STEADY_SOURCE = 0.95  # share of an offset in one plane wave, from which it is a source at 0 Hz
_DEAD_COHERENCE = 0.02  # of the median channel's


def offset_to_remove(moments: Moments) -> Tensor:
    """The channels' DC offsets, or zeros if the mean may be part of the signal."""
    mean, none = moments.mean, torch.zeros_like(moments.mean)
    total = diagonal(moments.second).sum().item()
    share = mean.abs().square().sum().item() / (total or 1)
    if moments.snapshots < _FEW_SNAPSHOTS and share * moments.snapshots < _CHANCE_OFFSET:
        return none
    match, omega = plane_wave_match(mean.numpy())
    # The same offset on every channel looks like a source at broadside.
    if match > _STEADY_SOURCE and abs(omega) * len(mean) > 1 and len(mean) > 4:
        return none
    if share > 1 - 1e-9:
        raise InputError("every channel is constant; if that is the signal, give --keep-dc")
    if share > max(1e-3, _CHANCE_OFFSET / moments.snapshots):
        warn(
            f"removed DC offsets that held {share:.1%} of the power; "
            "if a source is at 0 Hz, give --keep-dc"
        )
    return mean


def without_offset(moments: Moments, offset: Tensor) -> Tensor:
    """The second moment about `offset`."""
    cross = torch.outer(moments.mean - offset / 2, offset.conj())
    return moments.second - cross - cross.mH


def dead_channels(covariance: Tensor, snapshots: float) -> Tensor:
    """Channels that are silent, or that share nothing with the others while those share much."""
    power = diagonal(covariance)
    silent = power <= 1e-10 * power.max() if snapshots > 1 else power == 0
    scale = power.rsqrt().masked_fill(silent, 0)
    coherence = (covariance * torch.outer(scale, scale)).abs().square().fill_diagonal_(0).mean(-1)
    typical = coherence[~silent].median()
    # A sensor in a null of coherent sources is as quiet, so this only ever costs aperture.
    unrelated = coherence < min(_DEAD_COHERENCE * typical.item(), 10 / snapshots)
    return silent | unrelated


def longest_live_run(dead: Tensor) -> slice:
    """The estimators need evenly spaced sensors, so a dead one cuts the array."""
    runs = [
        list(run)
        for gap, run in itertools.groupby(range(len(dead)), dead.tolist().__getitem__)
        if not gap
    ]
    best = max(runs, key=len, default=[])
    numbers = ", ".join(str(channel + 1) for channel in np.flatnonzero(dead.numpy()))
    if not best:
        raise InputError("every channel is dead: all zeros, constant or NaN")
    if len(best) < MIN_SENSORS:
        raise InputError(
            f"dead channels ({numbers}, counting from 1) leave no {MIN_SENSORS} in a row"
        )
    if numbers:
        warn(
            f"dead or NaN channel {numbers} (counting from 1); using channels {best[0] + 1} to "
            f"{best[-1] + 1}, which resolve less finely than the whole array"
        )
    return slice(best[0], best[-1] + 1)


def level_spread_db(covariance: Tensor) -> Tensor:
    power = diagonal(covariance)
    return (power.amax(-1) / power.amin(-1)).log() * (10 / math.log(10))


def equalised(covariance: Tensor) -> Tensor:
    scale = diagonal(covariance).rsqrt()
    return covariance * scale.unsqueeze(-1) * scale.unsqueeze(-2)
