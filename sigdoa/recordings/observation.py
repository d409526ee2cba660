"""One tuning of a recording, cleaned and reduced to the covariances that the estimators take."""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from sigdoa.api import geometry_for
from sigdoa.batches import chunks, in_threads
from sigdoa.errors import InputError
from sigdoa.recordings.baseband import Baseband, NoSignalError
from sigdoa.recordings.faults import channels
from sigdoa.recordings.faults.imbalance import correction, imbalance
from sigdoa.recordings.faults.instants import Sieve
from sigdoa.recordings.faults.offsets import offset_to_remove
from sigdoa.recordings.faults.waves import Waves
from sigdoa.recordings.moments import Moments, as_complex, as_parts
from sigdoa.recordings.notes import warn
from sigdoa.recordings.options import Options
from sigdoa.recordings.placement import Placement, place
from sigdoa.recordings.recording import Recording, Samples, Span
from sigdoa.recordings.selection import Tuning, chosen_channels

_EXCERPTS = 8
_EXCERPT_ENTRIES = 2**16
_RUN = 16  # blocks that a thread takes at a time, and runs whose sums are held at a time
_SPECTRUM_BLOCKS = 64
_LOCAL_SAMPLES = 64


def _summed(parts: list[tuple[Moments, float]]) -> tuple[Moments, float]:
    return reduce(add, (moments for moments, _ in parts)), sum(count for _, count in parts)


@dataclass(frozen=True)
class Reducer:
    """From a stretch of samples to its covariance, in flat memory."""

    recording: Recording
    sieve: Sieve
    baseband: Baseband | None = None
    redundancy: float = 1.0  # samples to one independent snapshot, without a baseband
    offset: Samples | None = None  # [M]
    balance: Samples | None = None  # a matrix on the real parts

    def moments(self, spans: list[Span]) -> tuple[Moments, float]:
        """With the number of independent snapshots behind them."""
        least = 4 * self.baseband.frame if self.baseband else 1
        blocks = [block for span in spans for block in self.recording.blocks(span, least)]
        reading = threading.Lock()  # a file has one position

        @np.errstate(all="ignore")
        def of_run(run: slice) -> tuple[Moments, float]:
            found = []
            for block in blocks[run]:
                with reading:
                    samples = self.recording.read(*block)
                found.append(self._of_block(*self.sieve(samples)))
            return _summed(found)

        runs = chunks(len(blocks), 1, _RUN)
        rounds: list[tuple[Moments, float]] = []
        for some in chunks(len(runs), 1, _RUN):
            rounds = [_summed([*rounds, *in_threads(of_run, runs[some])])]
        total, snapshots = rounds[0]
        if not np.isfinite(total.second).all():
            raise InputError("the samples are too large to be real data; is the format right?")
        return (total if self.baseband else self.corrected(total)), snapshots

    def corrected(self, moments: Moments) -> Moments:
        moments = moments if self.offset is None else moments.about(self.offset)
        return moments if self.balance is None else moments.mapped(self.balance)

    def _of_block(self, parts: Samples, kept: float) -> tuple[Moments, float]:
        if self.baseband is None:
            return Moments.of(parts, kept), kept / self.redundancy
        holes = np.count_nonzero(parts, axis=0) == 0 if kept < parts.shape[1] else None
        band, redundancy = self.baseband.snapshots(self.mended(parts), holes)
        moments = Moments.of(as_parts(band), band.any(0).sum())
        return moments, moments.count / redundancy

    def mended(self, parts: Samples) -> Samples:
        """The samples themselves, as `corrected` would have their moments."""
        if self.offset is not None:
            zeros = np.flatnonzero(parts[0] == 0)
            holes = zeros[~parts[:, zeros].any(0)]
            parts = parts - as_parts(self.offset[:, np.newaxis])
            parts[:, holes] = 0
        parts = parts if self.balance is None else self.balance @ parts
        return parts if self.recording.is_real else as_complex(parts)


@dataclass(frozen=True)
class Observation:
    placement: Placement
    gains: Samples  # [M], from a calibration
    live: Samples  # the indices of the channels in use
    covariance: Samples  # of every channel, over all the samples
    snapshots: int  # independent ones
    spans: list[Span]
    reducer: Reducer | None = None  # None if the file held a covariance
    leakage: float = 0.0  # share of the power that may come from outside the band
    bandwidth: float = 0.0  # rms, as a share of the frequency
    silence: str | None = None  # the error to give if a band that was asked for holds nothing

    @property
    def saturated(self) -> bool:
        return bool(self.reducer and self.reducer.sieve.tally["saturated"])

    def window(self, span: Span) -> tuple[Samples, int] | None:
        """Its covariance and snapshots, unless a channel is silent in it."""
        assert self.reducer is not None
        moments, snapshots = self.reducer.moments([span])
        covariance = moments.covariance
        heard = snapshots and (covariance.diagonal().real[self.live] > 0).all()
        return (covariance, max(1, round(snapshots))) if heard else None


def _gains(options: Options, placement: Placement) -> Samples:
    if options.calibration is None:
        return np.ones(len(placement.positions))
    from sigdoa.recordings.calibration import Calibration

    return Calibration.load(options.calibration).gains(placement)


def observe_covariance(matrix: Samples, options: Options, given: Samples | None) -> Observation:
    for name in ("start", "stop", "band", "window"):
        if getattr(options, name) is not None:
            raise InputError(f"--{name} needs snapshots, but the file holds a covariance")
    assert options.snapshots is not None
    rows = chosen_channels(options.channels, len(matrix))
    matrix = matrix[np.ix_(rows, rows)]
    blank = np.isfinite(matrix).mean(1) < 0.5
    covariance = np.where(blank | blank[:, np.newaxis], 0, matrix) + 0j
    if not np.isfinite(covariance).all():
        raise InputError("the covariance holds NaN or infinite values")
    covariance /= np.abs(covariance).max() or 1
    placement = place(options, len(rows), given, frequency=options.frequency)
    live = channels.live_channels(covariance, options.snapshots)
    return Observation(
        placement, _gains(options, placement), live, covariance, options.snapshots, []
    )


def _evenly(blocks: list[Span], most: int) -> list[Span]:
    return blocks[:: math.ceil(len(blocks) / most)]


def excerpts(recording: Recording, spans: list[Span]) -> list[Samples]:
    """Short stretches from all along, which show what the channels are like."""
    size = max(1024, _EXCERPT_ENTRIES // recording.channels)
    total = sum(stop - start for start, stop in spans)
    step = max(size, total // _EXCERPTS)
    starts = [
        (first, min(first + size, stop))
        for start, stop in spans
        for first in range(start, stop, step)
    ]
    return [np.array(recording.read(*span)) for span in _evenly(starts, 2 * _EXCERPTS)]


def first_sieve(pieces: list[Samples]) -> Sieve:
    sample = np.concatenate(pieces, axis=1)
    finite = np.isfinite(sample)
    sizes = np.abs(sample[finite & (sample != 0)][::7].astype(np.clongdouble))
    size = np.median(sizes) if len(sizes) else 1
    return Sieve(finite.mean(1) < 0.5, 1.0 if 1e-50 < size < 1e50 else float(1 / size))


def observe(
    recording: Recording, tuning: Tuning, options: Options, given: Samples | None
) -> Observation:
    pieces = excerpts(recording, tuning.spans)
    sieve, real = first_sieve(pieces), recording.is_real
    carrier = 0.0 if real else tuning.frequency or 0.0
    asked = (
        f"in {options.band[0]:.9g} to {options.band[1]:.9g}"
        if options.band
        else f"at {tuning.frequency or 0:g}"
    )

    def silence(strongest: float) -> str:
        hertz = np.format_float_positional(
            carrier + strongest, 4 + 5 * (carrier > 0), fractional=False, trim="-"
        )
        return f"there is no signal {asked} Hz; the strongest frequency is {hertz} Hz"

    try:
        baseband = _baseband(recording, tuning, options, sieve) if real or options.band else None
    except NoSignalError as error:
        raise InputError(silence(error.strongest)) from None
    frequency = carrier + baseband.centre if baseband and (real or carrier) else tuning.frequency
    placement = place(
        options, recording.channels, given, tuning.positions, frequency, recording.audio, real
    )
    gains = _gains(options, placement)
    reducer = Reducer(recording, sieve, baseband)
    if real:
        sieve.tally.clear()
        moments, snapshots = reducer.moments(tuning.spans)
        if options.channels is None:
            channels.require_separate_sensors(moments.covariance)
    else:
        sieve.waves = Waves(
            geometry_for(recording.channels, **placement.of(np.arange(recording.channels))), gains
        )
        reducer, moments, snapshots = _with_receiver_faults(
            reducer, pieces, tuning.spans, options.keep_dc
        )
    if not moments.count:
        raise InputError("every channel is dead, or every snapshot holds a NaN or infinite sample")
    sieve.report()
    covariance = moments.covariance
    observation = Observation(
        placement,
        gains,
        channels.live_channels(covariance, snapshots),
        covariance,
        max(1, round(snapshots)),
        tuning.spans,
        reducer,
    )
    if baseband is None:
        return observation
    bandwidth = baseband.width / frequency if frequency else 0.0
    return replace(
        observation,
        leakage=baseband.leakage,
        bandwidth=bandwidth,
        silence=silence(baseband.strongest),
    )


def _baseband(recording: Recording, tuning: Tuning, options: Options, sieve: Sieve) -> Baseband:
    rate, real, length = (
        recording.rate,
        recording.is_real,
        max(stop - start for start, stop in tuning.spans),
    )
    if rate is None:
        raise InputError(
            "the samples are real, so they need --rate" if real else "--band needs --rate"
        )

    def sampler(frame: int) -> Iterator[Samples]:
        blocks = [block for span in tuning.spans for block in recording.blocks(span, frame)]
        for block in _evenly([b for b in blocks if b[1] - b[0] >= frame], _SPECTRUM_BLOCKS):
            parts = np.nan_to_num(
                as_parts(recording.read(*block)) * sieve.scale, posinf=0, neginf=0
            )
            yield parts if real else as_complex(parts)

    if options.band is None:
        if tuning.frequency is None:
            raise InputError(
                "the samples are real, so taking them to baseband needs --frequency or --band"
            )
        return Baseband.around(tuning.frequency, rate, length, sampler)
    carrier = 0.0 if real else tuning.frequency or 0.0
    least, most = carrier - (0 if real else rate / 2), carrier + rate / 2
    low, high = max(options.band[0], least), min(options.band[1], most)
    if low >= high:
        raise InputError(f"--band is in Hz, and the recording covers {least:.9g} to {most:.9g}")
    return Baseband.between(low - carrier, high - carrier, rate, length, sampler, real)


def _with_receiver_faults(
    reducer: Reducer, pieces: list[Samples], spans: list[Span], keep_dc: bool
) -> tuple[Reducer, Moments, float]:
    """The reducer that mends complex samples, and the moments of them all.

    Offsets and imbalance are measured on all the samples and mended in their moments. A band must
    be mended before it is cut out, so there they are measured on the excerpts.
    """
    sieve = reducer.sieve
    assert sieve.waves is not None
    cleaned = [sieve(piece) for piece in pieces]
    moments = reduce(add, (Moments.of(*piece) for piece in cleaned))
    covariance = moments.covariance
    loading = (1e-9 * covariance.trace().real or 1) * np.eye(len(covariance))
    beam = np.linalg.solve(covariance + loading, 1.0 * (covariance.diagonal() != 0))
    beam /= beam.sum().real or 1
    sieve.beam = np.array([np.r_[beam.real, beam.imag], np.r_[-beam.imag, beam.real]])
    sieve.tally.clear()
    redundancy = channels.noise_redundancy(as_complex(max((p for p, _ in cleaned), key=np.size)))
    reducer, snapshots = replace(reducer, redundancy=redundancy), moments.count / redundancy
    if reducer.baseband is None:
        moments, snapshots = reducer.moments(spans)
    sample = np.concatenate([parts for parts, _ in cleaned], axis=1)
    starts = np.linspace(0, max(sample.shape[1] - _LOCAL_SAMPLES, 0), 2 * _EXCERPTS).astype(int)
    local = as_complex(
        np.column_stack([sample[:, s : s + _LOCAL_SAMPLES].mean(-1) for s in starts])
    )
    offset = None if keep_dc else offset_to_remove(moments, snapshots, local, sieve.waves)
    reducer = replace(reducer, offset=offset)
    if (beta := imbalance(moments, snapshots)) is not None:
        reducer = replace(reducer, balance=correction(beta))
        warn(f"corrected an IQ imbalance with images up to {20 * np.log10(abs(beta).max()):.0f} dB")
        if reducer.baseband and (rest := _imbalance_in_band(reducer, cleaned)) is not None:
            reducer = replace(reducer, balance=correction(beta + rest))
    if reducer.baseband is None:
        return reducer, reducer.corrected(moments), snapshots
    return reducer, *reducer.moments(spans)


def _imbalance_in_band(reducer: Reducer, pieces: list[tuple[Samples, float]]) -> Samples | None:
    """What is left. A faint image hides under its source, but not in a band without that."""
    assert reducer.baseband is not None
    bands = []
    for samples in (reducer.mended(parts) for parts, _ in pieces):
        band, redundancy = reducer.baseband.snapshots(samples)
        bands.append(np.r_[band, reducer.baseband.snapshots(samples.conj())[0].conj()])
    both = as_parts(np.concatenate(bands, axis=1))
    return imbalance(Moments.of(both, both.shape[1]), both.shape[1] / redundancy, bands=2)
