"""Running a method over a batch of any size, in bounded memory."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sigdoa.estimators.assessment import assess
from sigdoa.estimators.inputs import BadCovarianceError, normalised
from sigdoa.estimators.problem import Problem, Sources
from sigdoa.estimators.result import Details, Estimate
from sigdoa.model.manifold import Manifold
from sigdoa.support.batches import Batch, chunks, in_threads, merged, pick

Finder = Callable[[Problem], Batch | Sources]

_CHUNK_ENTRIES = 2**16
_FEWEST_ROWS, _CHUNK_ROWS = 96, 512  # a thread with fewer mostly waits for the interpreter
_SNR_LIMIT = 1e12


def run(
    finder: Finder, manifold: Manifold, snapshots: int, covariance: Batch, threads: bool = True
) -> Estimate:
    batch, flat = covariance.shape[:-2], covariance.reshape(-1, *covariance.shape[-2:])

    def shaped(columns: list[Batch]) -> list[Any]:
        return [column.reshape(batch + column.shape[1:]) for column in columns]

    try:
        columns = _in_chunks(partial(_find, finder, manifold, snapshots), threads, flat)
    except BadCovarianceError as error:
        index = tuple(map(int, np.unravel_index(error.index[0], batch)))
        raise BadCovarianceError(error.fault, index) from None
    directions, *details = shaped(columns)
    if details:
        return Estimate(manifold, directions, Details(*details))
    kept = flat.copy()  # the caller may change its own before the details are read

    def judge(matrices: Batch, found: Batch) -> list[Batch]:
        return _find(partial(assess, directions=found), manifold, snapshots, matrices)

    def deferred() -> Details:
        return Details(*shaped(_in_chunks(judge, True, kept, columns[0])[1:]))

    return Estimate(manifold, directions, deferred)


def _in_chunks(
    work: Callable[..., list[Batch]], threads: bool, covariance: Batch, *others: Batch
) -> list[Batch]:
    def chunk(rows: slice) -> list[Batch]:
        try:
            return work(covariance[rows], *(values[rows] for values in others))
        except BadCovarianceError as error:
            raise BadCovarianceError(error.fault, (rows.start + error.index[0],)) from None

    batch, sensors, _ = covariance.shape
    size = min(_CHUNK_ENTRIES // sensors**2, _CHUNK_ROWS, max(_FEWEST_ROWS, (batch + 1) // 2))
    if batch <= size:
        return work(covariance, *others)
    parts = chunks(batch, 1, size)
    found = in_threads(chunk, parts) if threads else map(chunk, parts)
    return merged(len(covariance), zip(parts, found, strict=True))


@np.errstate(all="ignore")  # a failed row is NaN, and loses to any other
def _find(finder: Finder, manifold: Manifold, snapshots: int, covariance: Batch) -> list[Batch]:
    """Directions in view and in order, then their `Details` if the method gives those."""
    problem, loading = normalised(manifold, snapshots, covariance)
    found = finder(problem)
    directions = manifold.space.confined(found.directions if isinstance(found, Sources) else found)
    order = manifold.space.bearings(directions).argsort(-1, kind="stable")  # NaN goes last
    if not isinstance(found, Sources):
        return [pick(directions, order)]
    snr = found.power / np.maximum(found.noise[:, np.newaxis] - loading, 1e-300)
    snr_db = 10 * np.log10(snr.clip(1 / _SNR_LIMIT, _SNR_LIMIT))
    columns = [pick(each, order) for each in (directions, found.covariance, snr_db)]
    return [*columns, found.fits, found.levelled, pick(found.inverse_range, order)]
