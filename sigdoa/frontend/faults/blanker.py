"""Instants that cannot be used: those with a NaN, a clipped value or a glitch."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from sigdoa.frontend.faults.waves import Waves
from sigdoa.frontend.moments import as_complex, as_parts
from sigdoa.support.batches import Batch
from sigdoa.support.linalg import squared

_FEWEST_TIES = 4  # on a channel's extreme value, in one block
_PERIODIC_VALUES = 25
_SATURATED = 0.9  # share of instants from which too few would remain without the clipped ones
_GLITCH = 30  # times the median power nearby, which a Gaussian signal reaches once in 10^9
_NEARBY = np.arange(65)
_PLANE = 0.8  # share of an instant's power in one plane wave, from which it is a pulse


@dataclass(frozen=True)
class Blanker:
    """Sets bad instants to zero on every channel alike, which keeps directions and timing."""

    blank: Batch  # [M], channels that are mostly NaN
    scale: float  # brings values near one, so that their squares cannot overflow
    waves: Waves | None = None  # None for real samples, whose delays are no phases
    beam: Batch | None = None  # [2, 2 M]; weights that measure the common mode under any source

    @classmethod
    def suiting(cls, excerpts: list[Batch]) -> Self:
        sample = np.concatenate(excerpts, axis=1)
        finite = np.isfinite(sample)
        sizes = np.abs(sample[finite & (sample != 0)][::7].astype(np.clongdouble))
        size = np.median(sizes) if len(sizes) else 1
        return cls(finite.mean(1) < 0.5, 1.0 if 1e-50 < size < 1e50 else float(1 / size))

    def __call__(self, samples: Batch) -> tuple[Batch, float, Counter[str]]:
        """The samples as `as_parts` gives them, how many instants remain, and a tally of faults."""
        parts, is_real = as_parts(samples), not np.iscomplexobj(samples)
        if self.scale != 1:
            parts *= self.scale
        if self.blank.any():
            parts[np.resize(self.blank, len(parts))] = 0
        power = np.einsum("mn,mn->n", parts, parts)
        bad = ~np.isfinite(power)
        if missing := int(bad.sum()):
            parts[:, bad], power[bad] = 0, 0
        clipped = clipped_instants(parts)
        share = clipped.mean()
        # In real samples, clipping only adds harmonics, which fall outside the band.
        if share < _SATURATED and not is_real:
            bad |= clipped
        glitches = self._glitches(parts, power, is_real)
        bad[glitches] = True
        tally = Counter(
            all=len(power),
            missing=missing,
            clipped=int(clipped.sum()),
            glitches=len(glitches),
            saturated=int(share >= _SATURATED and not is_real),
        )
        parts[:, np.flatnonzero(bad)] = 0
        if not is_real:  # a gap that was filled with zeros has no offset either
            bad |= power == 0
        return parts, float(len(bad) - bad.sum()), tally

    def _glitches(self, parts: Batch, power: Batch, is_real: bool) -> Batch:
        """Instants that tower over their neighbours, unless they are a pulse from somewhere."""
        found = _towering(power)
        if self.beam is not None and len(more := _towering(((self.beam @ parts) ** 2).sum(0))):
            found = np.union1d(found, more)
        if not len(found):
            return found
        if is_real:  # a sound reaches the microphones one after another
            return found[parts[:, found].std(0) < 0.1 * np.abs(parts[:, found].mean(0))]
        assert self.waves is not None
        instants = as_complex(parts[:, found])
        in_wave, common = self.waves.best(instants)
        if self.beam is not None:  # a loud source can hide the common mode from `best`
            rest = instants - as_complex(self.beam @ parts[:, found])
            common |= 2 * (squared(rest).sum(0) - self.waves.best(rest)[0]) < power[found] - in_wave
        return found[common | (in_wave < _PLANE * power[found])]


def blanked(tally: Counter[str], is_real: bool) -> dict[str, str]:
    """A message for each kind of fault in a blanker's tally."""
    clipping = "can bias the angles" if is_real else "was left out"
    if tally["saturated"]:
        clipping = "can bias the angles and create weak sources, which only --sources keeps"
    messages = {
        "missing": "left out {} that hold NaN or infinity",
        "glitches": "left out a glitch in {}",
        "clipped": f"clipping in {{}} {clipping}",
    }
    return {
        message: message.format(f"{tally[kind]} of {tally['all']} snapshots")
        for kind, message in messages.items()
        if tally[kind]
    }


def _towering(power: Batch) -> Batch:
    if len(power) < len(_NEARBY):
        return np.empty(0, int)
    some = np.sort(power[:: max(1, len(power) // 128)])  # far quicker than np.median
    if not len(found := np.flatnonzero(power > _GLITCH * some[len(some) // 2])):
        return found
    first = (found - len(_NEARBY) // 2).clip(0, len(power) - len(_NEARBY))
    level = np.median(power[first[:, np.newaxis] + _NEARBY], axis=-1)
    return found[(power[found] > _GLITCH * level) & (level > 0)]


def clipped_instants(parts: Batch) -> Batch:
    """[n], true where some channel is on an extreme value at which its samples pile up.

    An unclipped signal, even a tone or small integers, has more samples just inside its extreme.
    """
    clipped = np.zeros(parts.shape[1], bool)
    for sign, limits in (1, parts.max(-1)), (-1, parts.min(-1)):
        on_limit = parts == limits[:, np.newaxis]
        if np.count_nonzero(on_limit) < len(parts) + _FEWEST_TIES - 1:
            continue
        for row in np.flatnonzero(np.count_nonzero(on_limit, axis=-1) >= _FEWEST_TIES):
            values, at, limit = sign * parts[row], on_limit[row], sign * limits[row]
            inside = values[~at]
            if not len(inside) or limit <= 0:
                continue
            near = min(inside.max(), limit - 0.01 * (limit - inside.min()))
            ties = np.count_nonzero(at)
            rivals = np.count_nonzero(inside >= near)
            # A noise-free tone may repeat its peak every cycle, but not thrice running.
            if ties > rivals + 3 * rivals**0.5 and (
                len(np.unique(values[:2048])) > _PERIODIC_VALUES
                or (at[:-2] & at[1:-1] & at[2:]).any()
            ):
                clipped |= at
    return clipped
