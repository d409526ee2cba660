"""A window of one wavelength, cleaned and reduced to its covariance."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from sigdoa.frontend.baseband import Baseband, EmptyBandError
from sigdoa.frontend.excerpts import evenly, excerpts
from sigdoa.frontend.faults import channels
from sigdoa.frontend.faults.blanker import Blanker, blanked
from sigdoa.frontend.faults.waves import waves_of
from sigdoa.frontend.listening import Listening
from sigdoa.frontend.moments import as_complex, as_parts
from sigdoa.frontend.observation import Narrowband, Setting
from sigdoa.frontend.placement import Placement, hinting
from sigdoa.frontend.reducer import Reducer, Sums
from sigdoa.frontend.repair import Repair, repair_of
from sigdoa.io.recording import Recording, Span
from sigdoa.model.manifold import Manifold, live_part
from sigdoa.support.batches import Batch
from sigdoa.support.errors import IdleError, InputError, NoSignalError

_SPECTRUM_BLOCKS = 64
_LEAST_BANDWIDTH = 1e-3  # of real samples, as a share of the frequency: no real tone is steadier
_STEADY, _LEAST_CHANGE = 0.3, 1e-4  # of the bandwidth and of the frequency; see `_frequency`


@dataclass(frozen=True)
class Sensors:
    """Those in use, and the way from every channel's covariance to theirs."""

    manifold: Manifold
    setting: Setting
    gains: Batch  # [M], from a calibration
    mirror: bool
    faults: dict[str, str]

    @classmethod
    def of(cls, listening: Listening, placement: Placement, live: Batch) -> Self:
        array, count = listening.array, placement.sensors
        whole, faults = placement.manifold(array.fov, array.elevation), channels.dead(live, count)
        array.require_mirror_on_line(whole)
        if listening.needs_uniform_line and whole.spacing and live[-1] - live[0] >= len(live):
            live = max(np.split(live, np.flatnonzero(np.diff(live) > 1) + 1), key=len)
            channels.require_enough(live, count)
            faults[f"run {live}"] = (
                f"the method needs evenly spaced sensors, so it uses channels {live[0] + 1} to "
                f"{live[-1] + 1}, which resolve less finely than the whole array"
            )
        if listening.calibration:
            faults |= listening.calibration.mismatch(placement)
        setting = Setting(
            f"{len(live)} sensors {placement.description}",
            "independent snapshots",
            whole,
            placement.positions,
            "wavelengths",
            live,
            array.frame(placement.wavelength),
            array.spacing or whole.spacing,
            placement.unit_hint,
        )
        gains = _gains(listening, count)[live]
        return cls(live_part(whole, tuple(live)), setting, gains, array.mirror, faults)

    def corrected(self, covariance: Batch) -> Batch:
        live = self.setting.live
        covariance = covariance[live[:, np.newaxis], live] / np.outer(self.gains, self.gains.conj())
        return covariance.conj() if self.mirror else covariance

    def observation(self, covariance: Batch, faults: dict[str, str], **fields: Any) -> Narrowband:
        return Narrowband(
            manifold=self.manifold,
            setting=self.setting,
            faults=faults | self.faults,
            covariance=self.corrected(covariance),
            **fields,
        )


def _gains(listening: Listening, sensors: int) -> Batch:
    return listening.calibration.gains(sensors) if listening.calibration else np.ones(sensors)


def observe_covariance(matrix: Batch, snapshots: int, listening: Listening) -> Narrowband:
    blank = np.isfinite(matrix).mean(1) < 0.5
    covariance = np.where(blank | blank[:, np.newaxis], 0, matrix) + 0j
    if not np.isfinite(covariance).all():
        raise InputError("the covariance holds NaN or infinite values")
    covariance /= np.abs(covariance).max() or 1
    placement = listening.array.placed(len(matrix), listening.frequency, real=listening.iq)
    sensors = Sensors.of(
        listening, placement, channels.live_channels(covariance, snapshots, listening.array)
    )
    error = placement.wavelength_error
    return sensors.observation(
        covariance, {}, snapshots=snapshots, wavelength_error=error, frequency=listening.frequency
    )


@dataclass(frozen=True)
class Receiver:
    """What some samples show of the wavelength, the channels and their faults."""

    listening: Listening
    frequency: float | None  # Hz
    placement: Placement
    repair: Repair
    covariance: Batch  # of every channel, mended
    live: Batch
    bandwidth: float  # rms, as a share of the frequency
    wavelength_error: float
    silence: str | None

    @classmethod
    def measured(
        cls, recording: Recording, spans: list[Span], listening: Listening, earlier: Self | None
    ) -> Self:
        pieces, real, sensors = excerpts(recording, spans), recording.is_real, recording.channels
        blanker, baseband = Blanker.suiting(pieces), None
        if real or listening.band:
            baseband = _baseband(recording, spans, listening, blanker.scale)
        frequency, bandwidth, change = _frequency(
            listening, baseband, real, earlier.frequency if earlier else None
        )
        placement = listening.array.placed(
            sensors, frequency, recording.audio, real or listening.iq
        )
        reducer = Reducer(blanker, baseband, earlier.repair.reducer.redundancy if earlier else 1.0)
        if real:
            repair = Repair(reducer, reducer.sums(recording, spans), {})
        else:
            waves = waves_of(placement.manifold(), tuple(_gains(listening, sensors)))
            with hinting(placement.unit_hint):
                repair = repair_of(reducer, recording, spans, pieces, waves, listening.keep_dc)
        covariance = _covariance(repair.reducer, repair.sums)
        if real and not listening.channels_are_sensors:
            channels.require_separate_sensors(covariance)
        live = channels.live_channels(covariance, repair.sums.snapshots, listening.array)
        error = float(np.linalg.norm([bandwidth, change, placement.wavelength_error]))
        silence = _silence(listening, real, baseband.strongest) if baseband else None
        return cls(
            listening, frequency, placement, repair, covariance, live, bandwidth, error, silence
        )

    def observation(
        self, recording: Recording, window: Span | None, is_measured: bool
    ) -> Narrowband:
        """Of the samples that it was measured on, or else of another `window`."""
        (reducer, sums, faults), covariance, live = self.repair, self.covariance, self.live
        if window and not is_measured:
            reducer = _for_other_samples(reducer, sums)
            sums = reducer.sums(recording, [window])
            covariance = _covariance(reducer, sums)
            live = live[(covariance.diagonal()[live].real > 0) | self.listening.array.ambisonics]
            channels.require_enough(live, recording.channels)
        sensors = Sensors.of(self.listening, self.placement, live)
        return sensors.observation(
            covariance,
            faults | blanked(sums.tally, recording.is_real),
            snapshots=max(1, round(sums.snapshots)),
            wavelength_error=self.wavelength_error,
            frequency=self.frequency,
            bandwidth=self.bandwidth,
            leakage=reducer.baseband.leakage if reducer.baseband else 0.0,
            saturated=bool(sums.tally["saturated"]),
            silence=self.silence,
            halves=window and partial(_halves, reducer, recording, window, sensors),
        )


def _covariance(reducer: Reducer, sums: Sums) -> Batch:
    if sums.moments.count:
        return reducer.covariance(sums.moments)
    kind = NoSignalError if sums.tally["missing"] else IdleError
    raise kind("every channel is dead, or every snapshot holds a NaN or infinite sample")


def _for_other_samples(reducer: Reducer, sums: Sums) -> Reducer:
    mean = sums.moments.mean
    if reducer.offset is None or not np.array_equal(reducer.offset, mean):
        return reducer
    return replace(reducer, offset_error=sums.moments.about(mean).covariance / sums.snapshots)


def _halves(reducer: Reducer, recording: Recording, window: Span, sensors: Sensors) -> Batch | None:
    (start, stop), middle = window, sum(window) // 2
    if middle == start or (
        reducer.baseband and not reducer.baseband.suits(middle - start, recording.is_real)
    ):
        return None
    sums = [reducer.sums(recording, [half]) for half in ((start, middle), (middle, stop))]
    halves = np.array([sensors.corrected(reducer.covariance(own.moments)) for own in sums])
    return halves if (halves.diagonal(0, 1, 2).real > 0).all() else None


def _carrier(listening: Listening, real: bool) -> float:
    return 0.0 if real else listening.frequency or 0.0


def _frequency(
    listening: Listening, baseband: Baseband | None, real: bool, earlier: float | None
) -> tuple[float | None, float, float]:
    """In Hz, with its bandwidth and its own error as shares of it.

    The `earlier` one is kept if it is near, so that windows share a manifold and a batch.
    """
    if not (baseband and (real or listening.frequency)):
        return listening.frequency, 0.0, 0.0
    frequency = _carrier(listening, real) + baseband.centre
    bandwidth = max(baseband.width / frequency, _LEAST_BANDWIDTH * real)
    change = abs((earlier or 0) / frequency - 1)
    if change < max(_STEADY * bandwidth, _LEAST_CHANGE):
        return earlier, bandwidth, change
    return frequency, bandwidth, 0.0


def _silence(listening: Listening, real: bool, strongest: float) -> str:
    carrier, band = _carrier(listening, real), listening.band
    asked = f"in {band[0]:.9g} to {band[1]:.9g}" if band else f"at {listening.frequency or 0:g}"
    digits = 9 if carrier else 4
    hertz = np.format_float_positional(carrier + strongest, digits, fractional=False, trim="-")
    return f"there is no signal {asked} Hz; the strongest frequency is {hertz} Hz"


def _baseband(
    recording: Recording, spans: list[Span], listening: Listening, scale: float
) -> Baseband:
    rate, real, length = recording.rate, recording.is_real, max(b - a for a, b in spans)
    if rate is None:
        raise InputError(
            "the samples are real, so they need --rate" if real else "--band needs --rate"
        )

    def sampler(frame: int) -> Iterator[Batch]:
        blocks = [block for span in spans for block in recording.blocks(span, frame)]
        for block in evenly([b for b in blocks if b[1] - b[0] >= frame], _SPECTRUM_BLOCKS):
            parts = np.nan_to_num(as_parts(recording.read(*block)) * scale, posinf=0, neginf=0)
            yield parts if real else as_complex(parts)

    choose: Callable[..., Baseband]
    if listening.band:
        carrier = _carrier(listening, real)
        least, most = carrier - (0 if real else rate / 2), carrier + rate / 2
        low, high = max(listening.band[0], least), min(listening.band[1], most)
        if low >= high:
            raise InputError(f"--band is in Hz, and the recording covers {least:.9g} to {most:.9g}")
        choose = partial(Baseband.between, low - carrier, high - carrier, real=real)
    elif listening.frequency:
        choose = partial(Baseband.around, listening.frequency)
    else:
        raise InputError(
            "the samples are real, so taking them to baseband needs --frequency or --band"
        )
    try:
        return choose(rate, length, sampler)
    except EmptyBandError as error:
        raise NoSignalError(_silence(listening, real, error.strongest)) from None
