"""Writing a CSV table a few rows at a time, so that a run which is stopped keeps them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from csv import DictWriter
from pathlib import Path
from typing import Any, TextIO

from sigdoa.io.layout import Warn
from sigdoa.support.files import replacing

STOPS = (KeyboardInterrupt, SystemExit)  # Ctrl-C, and what the command makes of other signals


class Table:
    """Its file is opened for the first row, so a run that fails at once replaces nothing."""

    def __init__(self, opened: Callable[[], TextIO]) -> None:
        self._opened = opened
        self._output: tuple[TextIO, DictWriter[str]] | None = None

    def write(self, columns: Sequence[str], rows: list[dict[str, Any]]) -> None:
        if self._output is None:
            stream = self._opened()
            self._output = stream, DictWriter(stream, columns, lineterminator="\n")
            self._output[1].writeheader()
        stream, writer = self._output
        writer.writerows(rows)
        stream.flush()


@contextmanager
def table_in_place(path: Path) -> Iterator[Table]:
    """For a stream, which cannot be read again: whatever happens later, a row is in the file."""
    with ExitStack() as stack:

        def opened() -> TextIO:
            path.parent.mkdir(parents=True, exist_ok=True)
            return stack.enter_context(path.open("w", newline=""))

        yield Table(opened)


@contextmanager
def table_when_whole(path: Path, warn: Warn) -> Iterator[Table]:
    """If the run is stopped, its rows are kept, but they replace no earlier table."""
    with replacing(path) as scratch:
        try:
            with table_in_place(scratch) as table:
                yield table
        except STOPS:
            if scratch.exists():
                kept = path.with_suffix(".partial.csv") if path.exists() else path
                scratch.replace(kept)
                warn(f"stopped early; the rows so far are in {kept}")
            raise
