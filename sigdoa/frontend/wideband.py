"""A window of real samples as spectra."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from sigdoa.frontend.band import FEWEST_FRAMES, Band
from sigdoa.frontend.faults import channels
from sigdoa.frontend.observation import Setting, Wideband
from sigdoa.frontend.placement import Placement
from sigdoa.frontend.stft import HANN, Stft
from sigdoa.io.recording import Recording, Span
from sigdoa.model.manifold import Manifold, live_part
from sigdoa.model.points import points_at
from sigdoa.model.spheres import ambisonics, rigid_sphere
from sigdoa.model.tables import require_channels, tabulated, usable
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError
from sigdoa.support.linalg import adjoint, diagonal, squared

_SAMPLED_FRAMES = 32  # that show the channels' levels
_BLOCK_ENTRIES = 2**19
_SURVEY_BINS = 256


def _channels(band: Band, frame: int, bins: range) -> tuple[Batch, Batch]:
    """The live channels, and the gains that bring them to one level."""
    every, (sample, scale) = np.arange(band.recording.channels), band.sample
    if not np.ptp(sample, axis=1).any():
        return every, np.ones(len(every))
    hop = max(frame // 2, (sample.shape[1] - frame + 1) // _SAMPLED_FRAMES)
    z = Stft(frame, hop, HANN)(sample.astype(np.float32), bins).T
    covariances = adjoint(z) @ z
    totals = diagonal(covariances).sum(1)[:, np.newaxis, np.newaxis]
    squares = squared(covariances / (totals + 1e-9 * totals.max() + 1e-30))
    shared = np.tril(squares, -1).sum((1, 2))  # a bin of noise says nothing of the gains
    mean = np.sqrt(np.average(squares, 0, shared**2 + 1e-20))
    array = band.listening.array
    live = channels.live_channels(mean, z.shape[1], array)
    if array.rigid or not array.has_positions:  # the levels then show the direction
        return live, np.full(len(live), scale)
    return live, scale / np.sqrt(diagonal(mean)[live])


def _placed(band: Band) -> tuple[Placement, range]:
    """At the last of the bins that its response is known in."""
    (frame, bins), array, sensors = band.frames, band.listening.array, band.recording.channels
    step = band.rate / frame
    if array.table:
        require_channels(array.table, sensors)
        run = usable(array.table, hertz := tuple(step * number for number in bins))
        measured = partial(tabulated, array.table, hertz)
        return Placement(sensors, measured, "with a measured response"), bins[run]
    if array.ambisonics:
        return Placement(sensors, partial(ambisonics, sensors), "as Ambisonics"), bins
    speed, name, error = band.speed
    wavelength = speed / (bins[-1] * step)
    positions = band.positions / wavelength
    kind: Callable[..., Manifold] = (
        rigid_sphere if array.rigid else partial(points_at, wideband=True)
    )
    text = "on a rigid sphere " * array.rigid + f"at {name}, {speed:.9g} m/s"
    metres = band.positions[:, 0] if band.positions.shape[1] == 1 else band.positions
    return Placement(sensors, partial(kind, positions), text, metres, wavelength, error), bins


def observe_wideband(band: Band) -> Wideband:
    recording, array = band.recording, band.listening.array
    frame, (placement, bins) = band.frames[0], _placed(band)
    spare = range(bins.start - 1, bins.stop + 1)
    live, gains = _channels(band, frame, spare)
    low, high = (number * band.rate / frame for number in (bins[0], bins[-1]))
    whole = placement.manifold(array.fov, array.elevation)
    array.require_mirror_on_line(whole)
    size = max(_BLOCK_ENTRIES // recording.channels, 64 * frame)
    long = [(start, stop) for start, stop in band.spans if stop - start >= frame]
    blocks = [block for span in long for block in recording.blocks(span, size)]
    faults, stft = channels.dead(live, recording.channels), Stft(frame, frame // 2, HANN)

    def spectra() -> Iterator[Batch]:
        """Frames that hold NaN or infinity become silent."""
        for block in blocks:
            samples = recording.read(*block)[live] * gains[:, np.newaxis]
            found = stft(samples.astype(np.float32), spare)
            if not (finite := np.isfinite(found[..., 0]).all(0)).all():
                faults["missing frames"] = "left out frames that hold NaN or infinity"
                found[:, ~finite] = 0
            yield found.conj() if array.mirror else found

    setting = Setting(
        f"{len(live)} sensors, from {low:.4g} to {high:.4g} Hz {placement.description}",
        f"frames of {frame} samples",
        whole,
        placement.positions,
        "metres",
        live,
        array.frame(placement.wavelength),
    )
    return Wideband(
        manifold=live_part(whole, tuple(live)),
        snapshots=sum(stop - start for start, stop in band.spans) // frame,
        wavelength_error=placement.wavelength_error,
        setting=setting,
        faults=faults,
        bins=bins,
        spectra=spectra,
        blocks=len(blocks),
    )


def bin_covariances(
    recording: Recording, spans: list[Span], band: tuple[float, float] | None
) -> tuple[Batch, Batch]:
    """Frequencies [F] and covariances [F, M, M], of an array about which nothing is known."""
    if (rate := recording.rate) is None:
        raise InputError("the samples are real, so they need --rate")
    low, high = band or (0, rate / 2)
    frame = 2 ** round(math.log2(_SURVEY_BINS * rate / min(high, rate / 2)))
    bins = range(
        max(2, math.ceil(low * frame / rate)), min(int(high * frame / rate) + 1, frame // 2)
    )
    long = [(start, stop) for start, stop in spans if stop - start >= FEWEST_FRAMES * frame]
    if not (long and bins):
        raise InputError(
            f"it needs {FEWEST_FRAMES * frame} samples, with --band below {rate / 2:g} Hz"
        )
    stft, total = Stft(frame, frame // 2, HANN), np.zeros(1)
    for block in (block for span in long for block in recording.blocks(span, 64 * frame)):
        spectra = stft(recording.read(*block).astype(float), bins)
        z = spectra[:, np.isfinite(spectra[..., 0]).all(0)].transpose(2, 0, 1)
        total = total + z @ adjoint(z)
    return np.array(bins) * rate / frame, total
