"""Measuring what a receiver did to complex samples, so that a `Reducer` can undo it."""

import math
from dataclasses import replace
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from sigdoa.frontend.excerpts import EXCERPTS
from sigdoa.frontend.faults.channels import noise_redundancy
from sigdoa.frontend.faults.imbalance import correction, imbalance
from sigdoa.frontend.faults.offsets import offset_to_remove
from sigdoa.frontend.faults.waves import Waves
from sigdoa.frontend.moments import Moments, as_complex, as_parts
from sigdoa.frontend.reducer import Reducer, Sums
from sigdoa.io.recording import Recording, Span
from sigdoa.support.batches import Batch
from sigdoa.support.linalg import squared

_LOCAL_SAMPLES = 64
_STEADY = 0.1  # relative change within which a redundancy is kept, so that windows share a batch


class Repair(NamedTuple):
    reducer: Reducer
    sums: Sums  # of the samples that it was measured on
    faults: dict[str, str]


def repair_of(
    reducer: Reducer,
    recording: Recording,
    spans: list[Span],
    pieces: list[Batch],
    waves: Waves,
    keep_dc: bool,
) -> Repair:
    """Offsets and imbalance are measured on all the samples, or for a band on the `pieces`."""
    blanker = replace(reducer.blanker, waves=waves)
    cleaned = [blanker(piece)[:2] for piece in pieces]
    moments = reduce(add, (Moments.of(*piece) for piece in cleaned))
    redundancy = noise_redundancy(as_complex(max((parts for parts, _ in cleaned), key=np.size)))
    if redundancy > 1 and math.isclose(redundancy, reducer.redundancy, rel_tol=_STEADY):
        redundancy = reducer.redundancy
    blanker = replace(blanker, beam=_common_mode_beam(moments.covariance))
    reducer = replace(reducer, blanker=blanker, redundancy=redundancy)
    sums, snapshots = None, moments.count / redundancy
    if reducer.baseband is None:
        sums = reducer.sums(recording, spans)
        moments, snapshots = sums.moments, sums.snapshots
    faults = {}
    if not keep_dc:
        offset, is_fault = offset_to_remove(
            moments, snapshots, lambda: _local_means(cleaned), waves
        )
        reducer = replace(reducer, offset=offset)
        if is_fault:
            share = squared(offset).sum() / moments.covariance.trace().real
            faults["offsets"] = (
                f"removed DC offsets that held {share:.2%} of the power; "
                "if a source at broadside stands still or is at 0 Hz, give --keep-dc"
            )
    if (beta := imbalance(moments, snapshots)) is not None:
        reducer = replace(reducer, balance=correction(beta))
        level = 20 * np.log10(abs(beta).max())
        faults["imbalance"] = f"corrected an IQ imbalance with images up to {level:.0f} dB"
        if reducer.baseband and (rest := _imbalance_in_band(reducer, cleaned)) is not None:
            reducer = replace(reducer, balance=correction(beta + rest))
    return Repair(reducer, sums or reducer.sums(recording, spans), faults)


def _common_mode_beam(covariance: Batch) -> Batch:
    """Capon's weights toward a vector of ones, as a matrix on the real parts."""
    loading = (1e-9 * covariance.trace().real or 1) * np.eye(len(covariance))
    beam = np.linalg.solve(covariance + loading, 1.0 * (covariance.diagonal() != 0))
    beam /= beam.sum().real or 1
    return np.array([[beam.real, beam.imag], [-beam.imag, beam.real]]).reshape(2, -1)


def _local_means(pieces: list[tuple[Batch, float]]) -> Batch:
    sample = np.concatenate([parts for parts, _ in pieces], axis=1)
    starts = np.linspace(0, max(sample.shape[1] - _LOCAL_SAMPLES, 0), 2 * EXCERPTS).astype(int)
    return as_complex(np.column_stack([sample[:, s : s + _LOCAL_SAMPLES].mean(-1) for s in starts]))


def _imbalance_in_band(reducer: Reducer, pieces: list[tuple[Batch, float]]) -> Batch | None:
    """What is left. A faint image hides under its source, but not in a band without that."""
    assert reducer.baseband is not None
    bands = []
    for samples in (reducer.mended(parts) for parts, _ in pieces):
        band, redundancy = reducer.baseband.snapshots(samples)
        bands.append(np.r_[band, reducer.baseband.snapshots(samples.conj())[0].conj()])
    both = as_parts(np.concatenate(bands, axis=1))
    return imbalance(Moments.of(both, both.shape[1]), both.shape[1] / redundancy, bands=2)
