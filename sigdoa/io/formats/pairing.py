"""Which of a table's columns belong to which sensor."""

import re
from pathlib import Path

import numpy as np

from sigdoa.io.formats.variables import complex_parts
from sigdoa.io.layout import Opener, Warn
from sigdoa.model.layout import MAX_SENSORS
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError

_CLEAR_FACTOR = 3


def in_sensor_order(table: Batch, names: list[str], warn: Warn) -> Batch:
    """Names such as ch0 and ch1 outrank the columns' places."""
    found = [re.findall(r"\d+", name) for name in names]
    numbers = [int(digits[0]) for digits in found if len(digits) == 1]
    if len(set(numbers)) < len(names) or numbers == sorted(numbers):
        return table
    warn("the columns were out of order; using the numbers in their names")
    return table[:, np.argsort(numbers)]


def paired(path: Path, table: Batch, names: list[str], opener: Opener) -> Batch:
    """By --columns, or else by the columns' names, --iq or the samples themselves."""
    width, columns, warn = table.shape[1], opener.layout.columns, opener.warn
    if not columns and (parts := complex_parts(names)):
        if len(others := [name for k, name in enumerate(names) if k not in parts[0] + parts[1]]):
            warn(f"left out the columns that are no real or imaginary part: {', '.join(others)}")
        real_part, imaginary_part = (
            in_sensor_order(table[:, chosen], [names[k] for k in chosen], warn) for chosen in parts
        )
        return real_part + 1j * imaginary_part
    if columns == "real":
        return in_sensor_order(table, names, warn)
    if width % 2:
        raise InputError(
            f"{path} has {width} real columns, which cannot be real and imaginary pairs; "
            "for real samples give --columns real"
        )
    pairings = {
        "interleaved": table[:, ::2] + 1j * table[:, 1::2],
        "blocks": table[:, : width // 2] + 1j * table[:, width // 2 :],
    }
    if columns or opener.layout.iq or width == 2:
        return pairings[columns or "interleaved"]
    right, wrong = sorted(pairings.values(), key=_impropriety)
    if _impropriety(right) < min(_CLEAR_FACTOR, _impropriety(wrong) / _CLEAR_FACTOR):
        return right
    raise InputError(
        f"{path} does not show how its columns pair up; give --columns interleaved "
        "(re, im, re, im), blocks (all real parts first) or real (no imaginary parts)"
    )


def _impropriety(samples: Batch) -> float:
    """The whitened E[x x^T] over what chance gives. It is about one if parts are paired rightly."""
    head = samples[:4096, :MAX_SENSORS]
    head = np.nan_to_num(head[:, np.isfinite(head).any(0)], posinf=0, neginf=0)
    white = np.linalg.qr(head - head.mean(0)).Q
    count, sensors = white.shape
    return float(count * np.linalg.norm(white.T @ white) ** 2 / (sensors * (sensors + 1)))
