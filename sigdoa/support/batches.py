"""Batches of trials: working in bounded memory, and joining answers of different widths."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Batch = NDArray[Any]
Rows = NDArray[np.intp] | slice
T = TypeVar("T")

_CORES = threading.Lock()  # held by whoever has them all


def chunks(rows: int, entries_per_row: int, budget: int) -> list[slice]:
    """Runs of rows that hold at most `budget` entries each, or else one row."""
    size = max(1, budget // max(1, entries_per_row))
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def in_threads(work: Callable[[slice], T], parts: Sequence[slice]) -> list[T]:
    """NumPy factors a batch of matrices on one core, but lets other threads run meanwhile."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    workers = min(len(parts), int(asked) if asked.isdigit() else os.cpu_count() or 1, 8)
    if workers < 2 or not _CORES.acquire(blocking=False):
        return [work(part) for part in parts]
    from concurrent.futures import ThreadPoolExecutor

    try:
        with _blas().limit(limits=1), ThreadPoolExecutor(workers) as pool:
            return list(pool.map(work, parts))
    finally:
        _CORES.release()


@cache
def _blas() -> Any:
    """Its own threads would compete with ours."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def merged(total: int, parts: Iterable[tuple[Rows, Sequence[Batch]]]) -> list[Batch]:
    """Columns of `total` rows from (rows, columns) parts, of which later ones replace earlier.

    Where a part has fewer sources than the widest, NaN (or False) fills the second axis.
    """
    rows, columns = zip(*parts, strict=True)
    result = []
    for pieces in zip(*columns, strict=True):
        widest = max(pieces, key=lambda piece: piece.shape[1:])
        blank = np.nan if widest.dtype.kind in "fc" else 0
        whole = np.full((total, *widest.shape[1:]), blank, widest.dtype)
        for where, piece in zip(rows, pieces, strict=True):
            whole[where] = blank
            whole[(where, *map(slice, piece.shape[1:]))] = piece
        result.append(whole)
    return result


def by_count(counts: Batch, work: Callable[[Rows, int], Sequence[Batch]]) -> list[Batch]:
    """Call `work(rows, count)` for each distinct count, and merge the columns that it returns."""
    groups = [(np.flatnonzero(counts == count), count) for count in sorted(set(counts.tolist()))]
    if len(groups) == 1:
        return list(work(slice(None), groups[0][1]))
    return merged(len(counts), [(rows, work(rows, count)) for rows, count in groups])


def pick(values: Batch, sources: Batch) -> Batch:
    """Each row's chosen sources: [B, K, ...], [B, K'] -> [B, K', ...]."""
    return values[np.arange(len(values))[:, np.newaxis], sources]
