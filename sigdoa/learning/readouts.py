"""From a predicted label to angles. A built-in readout gives [B, K] fractional grid indices.

A source that is not found is NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.optimize import isotonic_regression

from sigdoa.learning.heads import Head, Task
from sigdoa.learning.labels import Label
from sigdoa.support.batches import Batch, pick
from sigdoa.support.errors import InputError
from sigdoa.support.peaks import crossings, highest_peaks
from sigdoa.support.user_code import function_named

_STEP_REACH = 1.5  # degrees on each side of a plateau in which its two steps are looked for


def monotone(curves: Batch) -> Batch:
    """Isotonic regression of curves in [0, 1]: the smoothing that precedes equation 6."""
    # Stacked like stairs, the curves cannot pool with each other, so one call smooths them all.
    stairs = 2 * np.arange(len(curves))[:, np.newaxis]
    return isotonic_regression((curves + stairs).ravel()).x.reshape(curves.shape) - stairs


def derivative(curves: Batch, grid_step: float = 1.0) -> Batch:
    """Equation 6, with one-sided differences at the two ends."""
    return np.gradient(curves, grid_step, axis=-1)


def spectra_of(curves: Batch, label: Label) -> Batch:
    """Curves in which each source is a peak."""
    return derivative(monotone(curves), label.grid_step) if label.cumulative else curves


def peaks(spectra: Batch, sources: int) -> Batch:
    """Equation 7: the highest local maxima."""
    found = highest_peaks(spectra, sources)
    return np.where(found < 0, np.nan, found)


def interpolated_peaks(spectra: Batch, sources: int) -> Batch:
    """Each peak moved to the top of the parabola through it and its neighbours."""
    found = peaks(spectra, sources)
    indices, padded = np.nan_to_num(found).astype(int), np.pad(spectra, [(0, 0), (1, 1)], "reflect")
    left, top, right = (pick(padded, indices + shift) for shift in range(3))
    return found + (left - right) / (2 * (left - 2 * top + right) - 1e-300)


def highest_bins(spectra: Batch, sources: int) -> Batch:
    return np.argpartition(spectra, -sources)[:, -sources:].astype(float)


def step_heights(curves: Batch, grid_step: float) -> Batch:
    """The rises of a cumulative curve from plateau to plateau, highest first: [B, G] -> [B, G].

    A plateau is a minimum of the slope, at most half as steep as the curve gets on either side.
    """
    curves = monotone(curves)
    slope, size = derivative(curves), 2 * round(_STEP_REACH / grid_step / 2) + 3
    sides = [maximum_filter1d(slope, size, origin=side * (size // 2)) for side in (-1, 1)]
    plateau = (-slope >= maximum_filter1d(-slope, 3)) & (2 * slope <= np.minimum(*sides))
    levels = np.maximum.accumulate(np.where(plateau, curves, 0)[:, :-1], axis=-1)
    return -np.sort(-np.diff(levels, prepend=0, append=1), axis=-1)


def count_sources(curves: Batch, label: Label, counts: tuple[int, ...]) -> Batch:
    """The count K among `counts` whose ideal label is nearest in least squares: [B, G] -> [B].

    In equation 5 each of the K steps has the height 1 / K. In a peaked label each peak has 1.
    """
    choices = np.array(counts)
    if label.cumulative:
        heights, ideal = step_heights(curves, label.grid_step), 1 / choices
    else:
        found = highest_peaks(curves, counts[-1])
        heights, ideal = np.where(found < 0, 0, pick(curves, found)), np.ones(len(counts))
    misfit = choices * ideal**2 - 2 * ideal * heights.cumsum(-1)[:, choices - 1]
    return choices[misfit.argmin(-1)]


@dataclass(frozen=True)
class Readout:
    find: Callable[[Batch, int], Batch]
    reads_cumulative: bool = False  # the curve itself, not a spectrum of peaks

    def suits(self, label: Label) -> bool:
        return label.cumulative or not self.reads_cumulative

    def angles(self, curves: Batch, label: Label, fov: tuple[float, float], sources: int) -> Batch:
        """[B, G] -> [B, K] degrees, by equation 7's map from grid index to angle."""
        curves = monotone(curves) if self.reads_cumulative else spectra_of(curves, label)
        return fov[0] + label.grid_step * self.find(curves, sources)


READOUTS = {
    "peaks": Readout(peaks),
    "interpolated": Readout(interpolated_peaks),
    "highest_bins": Readout(highest_bins),
    "crossings": Readout(crossings, reads_cumulative=True),
}

Reader = Callable[[Batch, int], Batch]  # from a head's activated outputs and K to [B, K] degrees
Choice = str | Callable[..., Any]  # a readout's name, FILE.py:FUNCTION, or the function


def built_in_readouts(head: Head) -> list[str]:
    """Those that suit the head. One that is no label has only its own decoding."""
    if not isinstance(head, Label):
        return ["own"]
    return [name for name, readout in READOUTS.items() if readout.suits(head)]


def usual_readout(head: Head) -> str:
    """Crossings are posterior medians, while a staircase's steepest points may be side lobes."""
    if not isinstance(head, Label):
        return "own"
    return "crossings" if head.cumulative else "peaks"


def reader(choice: Choice, head: Head, task: Task) -> Reader:
    suitable = built_in_readouts(head)
    if not isinstance(head, Label):
        if choice not in suitable:
            raise InputError(f"a {head.kind} head decodes its own angles, and takes no readout")
        return lambda values, sources: head.angles(values, sources, task)
    if isinstance(choice, str) and choice in suitable:
        return lambda curves, sources: READOUTS[choice].angles(curves, head, task.fov, sources)
    if not (callable(choice) or ":" in str(choice)):
        raise InputError(f"the readout must be {', '.join(suitable)} or FILE.py:FUNCTION")
    function = choice if callable(choice) else function_named(choice)
    grid = head.grid(task.fov).numpy()

    def own(curves: Batch, sources: int) -> Batch:
        angles = np.asarray(function(curves.copy(), grid.copy(), sources), float)
        if angles.shape != (len(curves), sources):
            raise InputError(f"a readout must return [trials, {sources}], not {list(angles.shape)}")
        return np.where(np.isfinite(angles), angles, np.nan)

    return own
