"""Taking real samples to complex snapshots, as the bins of a short-time Fourier transform."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import torch
from torch import Tensor

from sigdoa.errors import InputError
from sigdoa.recordings.recording import Recording, Samples

_CYCLES_PER_FRAME = 400
_MIN_CYCLES = 4
_SEARCH = 0.03  # how far, as a share of the stated frequency, a tone may be from it
_HALF_BAND = 0.015  # share of the frequency
_MIN_SPREAD = 1e-3  # no wavelength is known better, as the speed of sound never is
_TONE_CONTRAST = 10.0  # over the median of its surroundings
# A band with less than this share of the strongest bin's power holds only leakage or rounding.
_TONE_FLOOR, _NOISE_FLOOR = 1e-8, 1e-4


def _frames(samples: Tensor, frame: int) -> Tensor:
    """[M, n] -> [frames, M, frame], overlapping by half, as a view."""
    return samples.unfold(-1, frame, frame // 2).transpose(0, 1)


def _transform(frames: Tensor) -> Tensor:
    """Every bin of each frame, less its mean and under a Hann window."""
    window = torch.hann_window(frames.shape[-1], dtype=frames.dtype)
    return torch.fft.rfft((frames - frames.mean(-1, keepdim=True)) * window)


@lru_cache(maxsize=4)
def _band_matrix(frame: int, bins: range) -> Tensor:
    """`_transform` for a few bins, which one product gives far faster: [frame, 2 bins] real."""
    time = torch.arange(frame, dtype=torch.float64)
    waves = torch.exp(torch.outer(time, time[bins.start : bins.stop]) * (-2j * math.pi / frame))
    waves *= torch.hann_window(frame, dtype=torch.float64).unsqueeze(-1)
    return torch.view_as_real(waves - waves.mean(0)).flatten(1)


@dataclass(frozen=True)
class Baseband:
    rate: float
    frequency: float  # the centre of the power in the band, in Hz
    spread: float  # the rms width of that power, as a share of the frequency
    frame: int  # samples
    strongest: float  # the frequency with the most power, in or out of the band

    @classmethod
    def tune(cls, recording: Recording, stated: float | None) -> Self:
        """Centre on the tone near the stated frequency, if there is one."""
        rate = recording.rate
        if rate is None or stated is None:
            missing = "--frequency" if rate else "--rate and --frequency"
            raise InputError(f"the samples are real, so taking them to baseband needs {missing}")
        if not _MIN_CYCLES * rate / recording.length <= stated < rate / 2:
            raise InputError(
                f"{recording.length} samples at {rate:g} Hz hold no signal at {stated:g} Hz; "
                f"--frequency is in Hz, from {_MIN_CYCLES * rate / recording.length:.3g} "
                f"to {rate / 2:g}"
            )
        frame = min(
            2 ** round(math.log2(_CYCLES_PER_FRAME * rate / stated)), 2**16, recording.length
        )
        power = np.zeros(frame // 2 + 1)
        spans = recording.spans(0, recording.length, frame)
        for span in spans[:: math.ceil(len(spans) / 64)]:
            block = torch.from_numpy(
                np.nan_to_num(recording.read(*span).astype(float), False, 0, 0, 0)
            )
            parts = torch.view_as_real(_transform(_frames(block, frame)))
            power += parts.square().sum((0, 1)).sum(-1).numpy()
        step = rate / frame
        bins = np.arange(len(power))
        strongest = (2 + power[2:].argmax()) * step

        def near(centre: float, share: float) -> Samples:
            return bins[np.abs(bins - centre) <= max(share * centre, 2)]

        window = near(stated / step, _SEARCH)
        peak = window[power[window].argmax()]
        surroundings = np.median(power[np.abs(bins - peak) <= max(0.2 * peak, 8)])
        stands_out = power[peak] > _TONE_CONTRAST * surroundings
        is_tone = stands_out and power[peak] >= power[near(peak, 0)].max()
        floor = (_TONE_FLOOR if is_tone else _NOISE_FLOOR) * power[2:].max()
        if power[peak] <= floor or (stands_out and not is_tone):
            raise InputError(no_signal(stated, strongest))
        band = near(peak if is_tone else stated / step, _HALF_BAND)
        weights = power[band] / power[band].sum()
        centre = weights @ band
        width = max(weights @ (band - centre) ** 2 - 1 / 3, 0) ** 0.5  # a Hann window adds 1/3
        return cls(
            rate,
            float(centre * step),
            max(float(width / centre), _MIN_SPREAD),
            frame,
            float(strongest),
        )

    def snapshots(self, samples: Tensor) -> tuple[Tensor, float]:
        """[M, n] real -> [M, N] complex, and how many of those make one independent snapshot."""
        frame = min(self.frame, samples.shape[-1])
        centre = self.frequency * frame / self.rate
        if centre < _MIN_CYCLES - 1:
            raise InputError(f"{frame} samples are too few cycles of {self.frequency:g} Hz")
        reach = max(_HALF_BAND * centre, 1.5)
        bins = range(math.ceil(centre - reach), min(math.floor(centre + reach), frame // 2) + 1)
        parts = _frames(samples, frame) @ _band_matrix(frame, bins)
        band = torch.view_as_complex(parts.unflatten(-1, (-1, 2)))
        # Neighbouring bins and frames of a Hann window overlap; 2.1 is their summed squared
        # correlation for white noise.
        return band.transpose(0, 1).flatten(1), 2.1


def no_signal(stated: float, strongest: float) -> str:
    return f"there is no signal at {stated:g} Hz; the strongest frequency is {strongest:.0f} Hz"
