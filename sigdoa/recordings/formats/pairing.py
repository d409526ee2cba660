"""Which of a table's columns belong to which sensor."""

import re
from pathlib import Path

import numpy as np

from sigdoa.errors import InputError
from sigdoa.model.layout import MAX_SENSORS
from sigdoa.recordings.formats.variables import complex_parts
from sigdoa.recordings.notes import warn
from sigdoa.recordings.recording import Samples

_CLEAR_FACTOR = 3


def in_sensor_order(table: Samples, names: list[str]) -> Samples:
    """Names such as ch0 and ch1 outrank the columns' places."""
    found = [re.findall(r"\d+", name) for name in names]
    numbers = [int(digits[0]) for digits in found if len(digits) == 1]
    if len(set(numbers)) < len(names) or numbers == sorted(numbers):
        return table
    warn("the columns were out of order; using the numbers in their names")
    return table[:, np.argsort(numbers)]


def paired(path: Path, table: Samples, names: list[str], columns: str | None) -> Samples:
    width = table.shape[1]
    parts = complex_parts(names)
    if columns != "real" and parts:
        if len(others := [name for k, name in enumerate(names) if k not in parts[0] + parts[1]]):
            warn(f"left out the columns that are no real or imaginary part: {', '.join(others)}")
        real_part, imaginary_part = (
            in_sensor_order(table[:, chosen], [names[k] for k in chosen]) for chosen in parts
        )
        return real_part + 1j * imaginary_part
    if columns == "real":
        return table
    if width % 2:
        raise InputError(
            f"{path} has {width} real columns, which cannot be real and imaginary pairs; "
            "for real samples give --columns real"
        )
    pairings = {
        "interleaved": table[:, ::2] + 1j * table[:, 1::2],
        "blocks": table[:, : width // 2] + 1j * table[:, width // 2 :],
    }
    if columns or width == 2:
        return pairings[columns or "blocks"]
    right, wrong = sorted(pairings.values(), key=_impropriety)
    if _impropriety(right) < min(_CLEAR_FACTOR, _impropriety(wrong) / _CLEAR_FACTOR):
        return right
    raise InputError(
        f"{path} does not show how its columns pair up; give --columns interleaved "
        "(re, im, re, im), blocks (all real parts first) or real (no imaginary parts)"
    )


def _impropriety(samples: Samples) -> float:
    """The whitened E[x x^T] over what chance gives. It is about one if parts are paired rightly."""
    head = samples[:4096, :MAX_SENSORS]
    head = np.nan_to_num(head[:, np.isfinite(head).any(0)], posinf=0, neginf=0)
    white = np.linalg.qr(head - head.mean(0)).Q
    count, sensors = white.shape
    return float(count * np.linalg.norm(white.T @ white) ** 2 / (sensors * (sensors + 1)))
