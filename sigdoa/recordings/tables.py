"""CSV, as NumPy, pandas, MATLAB and spreadsheets write it."""

import csv
import re
from pathlib import Path

import numpy as np

from sigdoa.errors import InputError
from sigdoa.recordings.arrays import require_loadable
from sigdoa.recordings.recording import Samples

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
MAX_TABLE_BYTES = 200 * 10**6

_SEPARATORS = "\t;|, "  # the first that parts the rows into numbers is the one
_MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
_IMAGINARY_NAME = re.compile(r"(?<![a-z])(im|imag|imaginary|q)(?![a-z])", re.IGNORECASE)
_SPELLING = str.maketrans({"i": "j", "I": "j", "*": None, " ": None, "\xa0": None, "\u2212": "-"})


def _number(cell: str) -> complex:
    """Python reads 1+2j and (1+2j) itself; this adds 1 + 2i, 1+-2j, decimal commas and gaps."""
    try:
        return complex(cell)
    except ValueError:
        if cell.strip().lower() in _MISSING or "inf" in cell.lower():
            return complex(np.nan)
        return complex(cell.translate(_SPELLING).replace("+-", "-").replace(",", "."))


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return re.sub(r"\s*([+-])\s+", r"\1", line).split()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _is_data(line: str, separator: str) -> bool:
    """Numbers throughout, apart from a label in the first cell."""
    cells = _cells(line, separator)
    try:
        values = [_number(cell) for cell in cells[1:] or cells]
    except ValueError:
        return False
    return bool(np.isfinite(values).any()) and any(character.isdigit() for character in line)


def _separator(lines: list[str]) -> str:
    sample = lines[len(lines) // 2 :][:20]
    for separator in _SEPARATORS:
        if any(len(_cells(line, separator)) > 1 and _is_data(line, separator) for line in sample):
            return separator
    return ","


def _is_index(values: Samples) -> bool:
    """Row numbers, column numbers or times: real, and rising in even steps."""
    steps = np.diff(values.real)
    if not len(steps):
        return bool(values[0] == 0)
    return bool(not values.imag.any() and steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.01))


def read_table(path: Path, columns: str | None) -> Samples:
    """`columns` says how real columns pair up: interleaved, blocks, or real for not at all."""
    require_loadable(path, path.stat().st_size, MAX_TABLE_BYTES)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
    numbered = [
        (number, line)
        for number, line in enumerate(text.splitlines(), start=1)
        if line.strip(_SEPARATORS + '"\x1a')
    ]
    separator = _separator([line for _, line in numbered])
    first = next((i for i, (_, line) in enumerate(numbered) if _is_data(line, separator)), None)
    if first is None:
        raise InputError(f"{path} holds no rows of numbers")
    header = _cells(numbered[first - 1][1], separator) if first else []
    rows = [(n, _cells(line, separator)) for n, line in numbered[first:] if line[0] not in "#%"]
    table = _numbers(path, rows)
    table, header = _without_margins(table, header)
    return table if table.imag.any() else _paired(path, table.real, header, columns)


def _numbers(path: Path, rows: list[tuple[int, list[str]]]) -> Samples:
    width = len(rows[len(rows) // 2][1])
    while len(rows[0][1]) < width / 2:  # a title that happens to hold a number
        rows = rows[1:]
    labelled = not any(_is_data(cells[0], "\t") for _, cells in rows[-20:])
    table = np.empty((len(rows), width - labelled), dtype=np.complex128)
    for values, (number, cells) in zip(table, rows, strict=True):
        if len(cells) < width or any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{path}, line {number}: {len(cells)} values where other lines have {width}, "
                "so it is truncated, or its channels differ in length"
            )
        for position, cell in enumerate(cells[labelled:width]):
            try:
                values[position] = _number(cell)
            except ValueError:
                raise InputError(f"{path}, line {number}: {cell!r} is not a number") from None
    return table


def _without_margins(table: Samples, header: list[str]) -> tuple[Samples, list[str]]:
    """Drop what pandas and spreadsheets put around the data: numbering, and empty last columns."""
    while table.shape[1] > 1 and np.isnan(table[:, -1]).all():
        table, header = table[:, :-1], header[:-1]
    if len(table) > 1 and table.shape[1] > 2 and _is_index(table[0, 1:]):
        table = table[1:]
    if table.shape[1] > 1 and _is_index(table[:, 0]):
        table = table[:, 1:]
    return table, header[-table.shape[1] :]


def _paired(path: Path, table: Samples, header: list[str], columns: str | None) -> Samples:
    width = table.shape[1]
    imaginary = np.array([bool(_IMAGINARY_NAME.search(name)) for name in header])
    if columns is None and len(header) == width == 2 * imaginary.sum():
        return table[:, ~imaginary] + 1j * table[:, imaginary]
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
    if _impropriety(right) < min(0.3, _impropriety(wrong) / 3):
        return right
    raise InputError(
        f"{path} does not show how its columns pair up; give --columns interleaved "
        "(re, im, re, im), blocks (all real parts first) or real (no imaginary parts)"
    )


def _impropriety(samples: Samples) -> float:
    """The size of E[x x^T] beside E[x x^H]. It is near zero only if parts are paired rightly."""
    head = samples[:4096, :512]
    head = np.nan_to_num(head[:, np.isfinite(head).any(0)])
    head = head - head.mean(0)
    return float(np.linalg.norm(head.T @ head) / (np.linalg.norm(head.conj().T @ head) + 1e-300))
