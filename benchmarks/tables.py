"""Results as Markdown tables, printed row by row."""

from collections.abc import Iterable, Sequence

Row = Sequence[object]


def show(title: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
    print(f"\n### {title}\n")
    for row in (columns, ["---"] * len(columns)):
        print(f"| {' | '.join(row)} |")
    for cells in rows:
        words = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
        print(f"| {' | '.join(words)} |", flush=True)


def verdict(met: object) -> str:
    return "met" if met else "**missed**"
