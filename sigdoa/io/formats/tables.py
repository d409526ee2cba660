"""CSV, as NumPy, pandas, MATLAB and spreadsheets write it."""

import csv
import re
import statistics
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np

from sigdoa.io.formats.margins import without_margins
from sigdoa.io.formats.pairing import in_sensor_order, paired
from sigdoa.io.formats.variables import Variable, complex_parts, require_loadable
from sigdoa.io.layout import Opener
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError

MAX_TABLE_BYTES = 200 * 10**6

_SEPARATORS = "\t;|, "  # the first that parts the rows into numbers is the one
_MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
_SPELLING = str.maketrans("iI,\u2212\u2013", "jj.--", "* \xa0")
_SAMPLED_LINES = 20

Line = tuple[int, str]  # its number in the file, and its text


def _number(cell: str) -> complex:
    """Python reads 1+2j and (1+2j) itself; this adds 1 + 2i, 1+-2j, decimal commas and gaps."""
    if "(" in cell and "j" not in cell and "i" not in cell:
        raise ValueError("brackets around a real number may mean that it is negative")
    try:
        return complex(cell)
    except ValueError:
        if cell.strip().lower() in _MISSING or "inf" in cell.lower():
            return complex(np.nan)
        return complex(cell.translate(_SPELLING).replace("+-", "-"))


def _is_number(cell: str) -> bool:
    try:
        return bool(np.isfinite(_number(cell.strip("( )"))))
    except ValueError:
        return False


def _is_word(cell: str) -> bool:
    return not (_is_number(cell) or cell.strip().lower() in _MISSING or "nan" in cell.lower())


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return re.sub(r"\s*([+-])\s+", r"\1", line).split()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _is_data(cells: list[str]) -> bool:
    numbers, words = sum(map(_is_number, cells)), sum(map(_is_word, cells))
    return numbers > words or numbers == words > 1


def _layout(path: Path, sample: list[Line]) -> tuple[str, int, list[int]]:
    """The separator, the cells in a line, and which of them hold numbers rather than notes."""
    for fewest, separator in [*((2, separator) for separator in _SEPARATORS), (1, ",")]:
        rows = [_cells(line, separator) for _, line in sample]
        if rows := [cells for cells in rows if len(cells) >= fewest and _is_data(cells)]:
            width = statistics.mode(map(len, rows))
            columns = list(zip(*(cells for cells in rows if len(cells) == width), strict=True))
            notes = [any(map(_is_word, c)) and not any(map(_is_number, c)) for c in columns]
            return separator, width, [position for position in range(width) if not notes[position]]
    raise InputError(f"{path} holds no rows of numbers")


def read(path: Path, opener: Opener) -> list[Variable]:
    table, names = without_margins(*read_columns(path))
    if table.imag.any():
        if opener.layout.columns == "real":
            raise InputError(f"--columns real does not suit {path}, which holds complex numbers")
        return [Variable.of(in_sensor_order(table, names, opener.warn))]
    sensors_in = "columns" if complex_parts(names) and len(table) > 1 else None
    return [Variable.of(paired(path, table.real, names, opener), sensors_in)]


def _lines(path: Path) -> list[Line]:
    require_loadable(path, path.stat().st_size, MAX_TABLE_BYTES)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
    numbered = enumerate(text.splitlines(), start=1)
    return [(number, line) for number, line in numbered if line.strip(_SEPARATORS + '"\x1a')]


def read_records(path: Path, needed: set[str]) -> list[tuple[int, dict[str, str]]]:
    """Each line's number and its cells by name, below the header that has the `needed` names."""
    lines = _lines(path)
    for place, separator in product(range(min(len(lines), _SAMPLED_LINES)), _SEPARATORS):
        names = [
            re.sub(r"[\s-]+", "_", name.strip(" #").lower())
            for name in _cells(lines[place][1], separator)
        ]
        if needed <= set(names):
            rows = [
                (n, _cells(line, separator)) for n, line in lines[place + 1 :] if line[0] != "#"
            ]
            for number in (n for n, cells in rows if "".join(cells[len(names) :]).strip()):
                raise InputError(
                    f"{path}, line {number}: it has more values than the header has names"
                )
            return [(n, dict(zip(names, map(str.strip, own), strict=False))) for n, own in rows]
    raise InputError(f"{path} needs a header with the columns {' and '.join(sorted(needed))}")


def real_cell(cell: str, place: str) -> float:
    with suppress(ValueError):
        if np.isfinite(number := _number(cell)) and not number.imag:
            return number.real
    raise InputError(f"{place}: {cell!r} is not a number")


def read_columns(path: Path) -> tuple[Batch, list[str]]:
    """The columns that hold numbers, and their names, which are empty if there is no header."""
    lines = _lines(path)
    separator, width, kept = _layout(path, lines[len(lines) // 2 :][:_SAMPLED_LINES])

    names: list[str] = []
    titles = 0
    for _, line in lines:
        cells = _cells(line, separator)
        own = [cells[k] for k in kept] if len(cells) == width else []
        damaged = any(map(_is_number, own)) and (any(names[1:]) or not any(map(_is_word, own)))
        if (_is_data(cells) or damaged) and 2 * sum(map(bool, cells)) >= width:
            break
        if len(cells) == width and not any(names[1:]):  # a later one may hold units
            names = cells
        titles += 1
    lines = [(number, line) for number, line in lines[titles:] if line[0] not in "#%"]
    table = _numbers(path, lines, separator, width, kept)
    names = [names[k].strip(" #%") if names else "" for k in kept]
    while table.shape[1] > 1 and np.isnan(table[:, -1]).all() and not names[-1]:
        table, names = table[:, :-1], names[:-1]  # as spreadsheets leave them
    return table, names


def _numbers(path: Path, lines: list[Line], separator: str, width: int, kept: list[int]) -> Batch:
    table = np.empty((len(lines), len(kept)), dtype=np.complex128)
    for values, (number, line) in zip(table, lines, strict=True):
        cells = _cells(line, separator)
        if len(cells) <= kept[-1] or any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{path}, line {number}: {len(cells)} values where other lines have {width}, "
                "so it is truncated, or its channels differ in length"
            )
        row = []
        for position in kept:
            try:
                row.append(_number(cells[position]))
            except ValueError:
                cell = cells[position]
                raise InputError(f"{path}, line {number}: {cell!r} is not a number") from None
        values[:] = row
    return table
