"""Running an estimator over a batch of any size, in bounded memory."""

from collections.abc import Callable
from functools import partial

import numpy as np

from sigdoa.batches import Batch, chunks, in_threads, merged, pick
from sigdoa.estimators.assessment import assess
from sigdoa.estimators.inputs import normalised
from sigdoa.estimators.problem import Problem, Sources
from sigdoa.estimators.result import Details, Estimate
from sigdoa.model.geometry import Geometry

# Gives directions [B, K, C], or all that is known of them if it works that out itself.
Estimator = Callable[[Problem], Batch | Sources]

_CHUNK_ENTRIES = 2**16
_FEWEST_ROWS, _CHUNK_ROWS = 96, 512  # a thread with fewer mostly waits for the interpreter
_SNR_LIMIT = 1e12


def run(estimator: Estimator, geometry: Geometry, snapshots: int, covariance: Batch) -> Estimate:
    flat = covariance.reshape(-1, *covariance.shape[-2:])
    find = partial(_find, estimator, geometry, snapshots)
    directions, *details = _in_chunks(find, flat)
    if details:
        return Estimate(geometry, directions, covariance.shape[:-2], Details(*details))
    kept = flat.copy()  # the caller may change its own before the details are read

    def judge(matrices: Batch, found: Batch) -> list[Batch]:
        return _find(partial(assess, directions=found), geometry, snapshots, matrices)

    def deferred() -> Details:
        return Details(*_in_chunks(judge, kept, directions)[1:])

    return Estimate(geometry, directions, covariance.shape[:-2], deferred)


def _in_chunks(work: Callable[..., list[Batch]], covariance: Batch, *others: Batch) -> list[Batch]:
    def chunk(rows: slice) -> list[Batch]:
        return work(covariance[rows], *(values[rows] for values in others))

    batch, sensors, _ = covariance.shape
    size = min(_CHUNK_ENTRIES // sensors**2, _CHUNK_ROWS, max(_FEWEST_ROWS, (batch + 1) // 2))
    if batch <= size:
        return work(covariance, *others)
    parts = chunks(batch, 1, size)
    return merged(len(covariance), zip(parts, in_threads(chunk, parts), strict=True))


@np.errstate(all="ignore")  # a failed row is NaN, and loses to any other
def _find(
    estimator: Estimator, geometry: Geometry, snapshots: int, covariance: Batch
) -> list[Batch]:
    """Directions in view and in order, then their `Details` if the estimator gives those."""
    problem, loading = normalised(geometry, snapshots, covariance)
    found = estimator(problem)
    directions = geometry.confined(found.directions if isinstance(found, Sources) else found)
    order = geometry.bearings(directions).argsort(-1, kind="stable")  # NaN goes last
    if not isinstance(found, Sources):
        return [pick(directions, order)]
    snr = found.power / np.maximum(found.noise[:, np.newaxis] - loading, 1e-300)
    snr_db = 10 * np.log10(snr.clip(1 / _SNR_LIMIT, _SNR_LIMIT))
    return [*(pick(each, order) for each in (directions, found.covariance, snr_db)), found.fits]
