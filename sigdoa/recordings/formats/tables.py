"""CSV, as NumPy, pandas, MATLAB and spreadsheets write it."""

import csv
import re
import statistics
from pathlib import Path

import numpy as np

from sigdoa.errors import InputError
from sigdoa.recordings.formats.pairing import in_sensor_order, paired
from sigdoa.recordings.formats.variables import Variable, complex_parts, require_loadable
from sigdoa.recordings.options import Options
from sigdoa.recordings.recording import Samples

MAX_TABLE_BYTES = 200 * 10**6

_SEPARATORS = "\t;|, "  # the first that parts the rows into numbers is the one
_MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
_SPELLING = str.maketrans("iI,\u2212\u2013", "jj.--", "* \xa0")
_SAMPLED_LINES = 20
_MARGIN_NAME = re.compile(
    r"\W*(t|n|time|timestamp|seconds?|index|idx|samples?|snapshot|row|unnamed: 0)"
    r"([ _(\[]+(s|ms|us|µs|ns|sec|seconds|number|index|no)\W*)?",
    re.IGNORECASE,
)
_RISING_ROWS = 12  # random values rise throughout so many once in 500 million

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


def read(path: Path, options: Options) -> list[Variable]:
    table, names = _without_margins(*read_columns(path))
    sensors_in = "columns" if complex_parts(names) and len(table) > 1 else None
    if table.imag.any():
        return [Variable.of(in_sensor_order(table, names))]
    columns = options.columns or ("interleaved" if options.iq else None)
    return [Variable.of(paired(path, table.real, names, columns), sensors_in)]


def read_columns(path: Path) -> tuple[Samples, list[str]]:
    """The columns that hold numbers, and their names, which are empty if there is no header."""
    require_loadable(path, path.stat().st_size, MAX_TABLE_BYTES)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
    numbered = enumerate(text.splitlines(), start=1)
    lines = [(number, line) for number, line in numbered if line.strip(_SEPARATORS + '"\x1a')]
    separator, width, kept = _layout(path, lines[len(lines) // 2 :][:_SAMPLED_LINES])

    names: list[str] = []
    titles = 0
    for _, line in lines:
        cells = _cells(line, separator)
        if _is_data(cells) and 2 * sum(map(bool, cells)) >= width:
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


def _numbers(path: Path, lines: list[Line], separator: str, width: int, kept: list[int]) -> Samples:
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


def _is_index(values: Samples, first: bool) -> bool:
    """Row numbers or times: real and rising. A few must rise evenly, and stand first."""
    steps = np.diff(values.real)
    if values.imag.any() or not len(steps):
        return first and not values.any()
    if len(values) >= _RISING_ROWS:  # rounding can make neighbouring times equal
        return bool((steps >= 0).all() and (steps > 0).sum() >= min(len(steps), _RISING_ROWS))
    return bool(first and steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.01))


def _without_margins(table: Samples, names: list[str]) -> tuple[Samples, list[str]]:
    """Drop the numbering and the times that pandas and spreadsheets put around the data."""
    if len(table) > 1 and table.shape[1] > 2 and _is_index(table[0, 1:], True):
        table = table[1:]
    kept = [
        k
        for k, name in enumerate(names)
        if not (
            _is_index(table[:, k], k == 0)
            or (_MARGIN_NAME.fullmatch(name) and not table[:, k].imag.any())
        )
    ]
    return (table[:, kept], [names[k] for k in kept]) if kept else (table, names)
