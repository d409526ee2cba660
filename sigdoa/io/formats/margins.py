"""The numbering and the times that pandas, loggers and spreadsheets put around a table's samples.

Their values show them. A name only lowers the bar, since `N` or `T` may be a sensor's.
"""

import re

import numpy as np

from sigdoa.support.batches import Batch

_NAME = re.compile(
    r"\W*(t|n|time|timestamp|seconds?|index|idx|samples?|snapshot|row|unnamed: 0)"
    r"([ _(\[]+(s|ms|us|µs|ns|sec|seconds|number|index|no)\W*)?",
    re.IGNORECASE,
)
_RISING_ROWS = 12  # random values rise throughout so many once in 500 million
_RESTARTS = 0.1  # share of its steps in which a counter may start again


def without_margins(table: Batch, names: list[str]) -> tuple[Batch, list[str]]:
    if len(table) > 1 and table.shape[1] > 2 and _is_index(table[0, 1:], True):
        table = table[1:]
    is_complex = bool(table.imag.any())
    kept = [
        k
        for k, (name, values) in enumerate(zip(names, table.T, strict=True))
        if not (
            _is_index(values, k == 0) or (_NAME.fullmatch(name) and _is_clock(values, is_complex))
        )
    ]
    return (table[:, kept], [names[k] for k in kept]) if kept else (table, names)


def _is_index(values: Batch, first: bool) -> bool:
    """Real and rising. A few must rise evenly, and stand first."""
    steps = np.diff(values.real)
    if values.imag.any() or not len(steps):
        return first and not values.any()
    if len(values) >= _RISING_ROWS:  # rounding can make neighbouring times equal
        return bool((steps >= 0).all() and (steps > 0).sum() >= min(len(steps), _RISING_ROWS))
    return bool(first and steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.01))


def _is_clock(values: Batch, among_complex: bool) -> bool:
    """Real where samples are complex, or a clock that is coarse or starts again."""
    if values.imag.any() or not np.nan_to_num(values).any():
        return False
    if among_complex:
        return True
    steps = np.diff(values.real)
    if len(steps) < 2:
        return False
    usual = np.nanmedian(steps)
    even = usual > 0 and np.isclose(steps, usual, rtol=0.01, atol=0).mean() >= 1 - _RESTARTS
    return bool(even or (len(values) >= _RISING_ROWS and (steps >= 0).all() and steps.any()))
