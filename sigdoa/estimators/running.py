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
_CHUNK_ROWS = 512
_THREADED_SENSORS = 48  # on larger matrices, BLAS starts threads of its own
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
        with np.errstate(all="ignore"):  # a failed row is NaN, and loses to any other
            return work(covariance[rows], *(values[rows] for values in others))

    sensors = covariance.shape[-1]
    parts = chunks(len(covariance), max(sensors**2, _CHUNK_ENTRIES // _CHUNK_ROWS), _CHUNK_ENTRIES)
    if len(parts) == 1:
        return chunk(parts[0])
    found = in_threads(chunk, parts) if sensors <= _THREADED_SENSORS else map(chunk, parts)
    return merged(len(covariance), zip(parts, found, strict=True))


def _find(
    estimator: Estimator, geometry: Geometry, snapshots: int, covariance: Batch
) -> list[Batch]:
    """Directions in view and in order, then their `Details` if the estimator gives those."""
    problem, loading = normalised(geometry, snapshots, covariance)
    found = estimator(problem)
    directions = geometry.confined(found.directions if isinstance(found, Sources) else found)
    order = geometry.degrees(directions)[..., 0].argsort(-1, kind="stable")  # NaN goes last
    if not isinstance(found, Sources):
        return [pick(directions, order)]
    snr = found.power / np.maximum(found.noise[:, np.newaxis] - loading, 1e-300)
    snr_db = 10 * np.log10(snr.clip(1 / _SNR_LIMIT, _SNR_LIMIT))
    return [*(pick(each, order) for each in (directions, found.covariance, snr_db)), found.fits]
