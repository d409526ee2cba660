"""Faults that show in short excerpts from all along a recording."""

import numpy as np
from numpy.typing import NDArray

from sigdoa.recordings.recording import Recording, Samples

_EXCERPTS = 8
_EXCERPT_ENTRIES = 2**16
_MAX_LAG = 64
_PERIODIC_VALUES = 25  # per channel
_WILD_RANGE = 1e12


def excerpts(recording: Recording) -> list[Samples]:
    size = max(1024, _EXCERPT_ENTRIES // recording.sensors)
    if recording.length <= _EXCERPTS * size:
        return [recording.read(0, recording.length)]
    starts = np.linspace(0, recording.length - size, _EXCERPTS).astype(int)
    return [np.array(recording.read(start, start + size)) for start in starts]


def blank_channels(samples: Samples) -> NDArray[np.bool_]:
    """Channels that are mostly NaN."""
    return np.isfinite(samples).mean(1) < 0.5


def is_wild(samples: Samples) -> bool:
    """Whether magnitudes span so many decades that the bytes must be of another type."""
    with np.errstate(all="ignore"):
        sizes = np.abs(samples[0, :4096].astype(np.complex128))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return len(sizes) > 100 and bool(
        np.quantile(sizes, 0.9) > _WILD_RANGE * np.quantile(sizes, 0.1)
    )


def clipped_share(samples: Samples) -> float:
    """The largest share of any channel's samples that piles up on an extreme value.

    An unclipped signal, even a tone, has more samples just inside its extreme than on it.
    """
    parts = np.concatenate([samples.real, samples.imag]) if np.iscomplexobj(samples) else samples
    parts = np.nan_to_num(parts, posinf=0, neginf=0).astype(np.float64)
    parts = parts - np.median(parts[:, :1024], axis=1, keepdims=True)
    both = np.concatenate([parts, -parts])
    limit = both.max(1, keepdims=True)
    at_limit = both == limit
    on_limit = at_limit.sum(1)
    just_inside = (both > 0.98 * limit).sum(1) - on_limit
    piled = (limit[:, 0] > 0) & (on_limit >= 8) & (on_limit > just_inside)
    if len(np.unique(parts[:, :2048])) < _PERIODIC_VALUES * len(parts):
        # A noise-free tone may repeat its peak value every cycle, but not thrice running.
        piled &= (at_limit[:, :-2] & at_limit[:, 1:-1] & at_limit[:, 2:]).any(1)
    return float(2 * on_limit[piled].max(initial=0) / both.shape[1])


def noise_redundancy(samples: Samples) -> float:
    """How many samples make one independent snapshot, which is above one if oversampled.

    It is the sum of the noise's squared autocorrelation, with the noise taken along the weakest
    spatial direction.
    """
    sensors, length = samples.shape
    if sensors < 2 or length < max(256, 4 * sensors):
        return 1.0
    centred = np.nan_to_num(samples[:, :8192].astype(np.complex128), posinf=0, neginf=0)
    centred -= centred.mean(1, keepdims=True)
    values, vectors = np.linalg.eigh(centred @ centred.conj().T)
    if values[0] <= 1e-12 * values[-1]:  # no noise, or a dead channel
        return 1.0
    noise = vectors[:, : max(1, sensors // 4)].conj().T @ centred
    length = noise.shape[1]
    lagged = np.fft.ifft((np.abs(np.fft.fft(noise, 2 * length)) ** 2).sum(0))
    squared = np.abs(lagged[1 : _MAX_LAG + 1] / lagged[0]) ** 2
    return float(1 + 2 * squared[squared > 12 / noise.size].sum())
