"""Faults of whole channels: dead ones, I and Q taken for sensors, and oversampling."""

import numpy as np

from sigdoa.frontend.placement import ArraySpec
from sigdoa.model.covariance import equalised
from sigdoa.model.layout import MIN_SENSORS
from sigdoa.support.batches import Batch
from sigdoa.support.errors import IdleError, InputError, NoSignalError
from sigdoa.support.linalg import diagonal, squared

_DEAD_COHERENCE = 0.02  # of the median channel's
_MAX_LAG = 64
_QUADRATURE = 0.15  # radians from a quarter turn


def live_channels(covariance: Batch, snapshots: float, array: ArraySpec) -> Batch:
    """The indices of all but the silent, and those that share nothing while others share much.

    A directional sensor may share nothing because the source is in its null. A channel of
    Ambisonics may even be silent.
    """
    power = diagonal(covariance)
    silent = power <= 1e-10 * power.max() if snapshots > 1 else power <= 0
    if silent.all():
        raise IdleError("every channel is dead: all zeros, constant or NaN")
    if not array.has_positions:
        require_enough(live := np.flatnonzero(~silent | array.ambisonics), len(power))
        return live
    scale = np.where(silent, 0, power**-0.5)
    coherence = squared(covariance * scale[:, np.newaxis] * scale)
    np.fill_diagonal(coherence, 0)
    shared = coherence.mean(-1)
    # A sensor in a null of coherent sources is as quiet, but losing it does no harm.
    alone = shared < min(_DEAD_COHERENCE * np.median(shared[~silent]), 10 / snapshots)
    require_enough(live := np.flatnonzero(~silent & ~alone), len(power))
    return live


def _others(live: Batch, channels: int) -> str:
    return ", ".join(str(number + 1) for number in sorted(set(range(channels)) - set(live)))


def require_enough(live: Batch, channels: int) -> None:
    if len(live) < MIN_SENSORS:
        named = f"dead channels ({_others(live, channels)}, counting from 1)"
        raise NoSignalError(f"{named} leave fewer than {MIN_SENSORS}")


def dead(live: Batch, channels: int) -> dict[str, str]:
    """The fault, if there is one. Each set of dead channels is a kind of its own."""
    if len(live) == channels:
        return {}
    message = f"left out dead or NaN channel {_others(live, channels)} (counting from 1)"
    return {message: message}


def require_separate_sensors(covariance: Batch) -> None:
    """Refuse real channels of which every second is the one before it, a quarter turn on."""
    if len(covariance) % 2 or len(covariance) < 4:
        return
    following = np.nan_to_num(equalised(covariance)).diagonal(1)
    off = np.abs(np.angle(following / np.sign(following[0].imag * 1j + 1e-300)))
    in_pairs = (off[::2] < _QUADRATURE).all() and (np.abs(following[::2]) > 0.9).all()
    if in_pairs and (off[1::2] > 2 * _QUADRATURE).any():
        raise InputError(
            "the channels look like pairs of I and Q; give --iq, "
            f"or --channels 1-{len(covariance)} if each is a sensor"
        )


def noise_redundancy(samples: Batch) -> float:
    """How many samples [M, n] make one independent snapshot, which is above one if oversampled.

    It is the sum of the noise's squared autocorrelation, with the noise taken along the weakest
    spatial directions.
    """
    samples = samples[samples.any(-1), :8192]
    sensors, length = samples.shape
    if sensors < 2 or length < max(256, 4 * sensors):
        return 1.0
    centred = samples - samples.mean(1, keepdims=True)
    values, vectors = np.linalg.eigh(centred @ centred.conj().T)
    if values[0] <= 1e-12 * values[-1]:  # no noise, or a dead channel
        return 1.0
    noise = vectors[:, : max(1, sensors // 4)].conj().T @ centred
    lagged = np.fft.ifft(squared(np.fft.fft(noise, 2 * length)).sum(0))
    shares = squared(lagged[1 : _MAX_LAG + 1] / lagged[0])
    return float(1 + 2 * shares[shares > 12 / noise.size].sum())
