"""Working through a batch in bounded memory."""


def spans(rows: int, entries_per_row: int, budget: int) -> list[slice]:
    """Runs of rows that hold at most `budget` entries each, or else one row."""
    size = max(1, budget // entries_per_row)
    return [slice(start, start + size) for start in range(0, rows, size)]
