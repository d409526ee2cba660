"""Bearings over time."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from sigdoa.errors import InputError
from sigdoa.model.covariance import diagonal
from sigdoa.recordings.finder import Finder, Finding
from sigdoa.recordings.recording import warn

_BATCH_ENTRIES = 2**16


@dataclass(frozen=True)
class Window:
    start: int  # sample
    finding: Finding
    covariance: Tensor | None  # None if the window holds no usable signal


def count_windows(finder: Finder, size: int) -> int:
    recording = finder.observation.recording
    if recording is None:
        raise InputError("--window needs snapshots, but the file holds a covariance")
    if size > recording.length:
        raise InputError(f"--window {size} is longer than the {recording.length} samples")
    return recording.length // size


def track(finder: Finder, size: int) -> Iterator[Window]:
    """Each whole window in turn. They are estimated in batches, which is many times faster."""
    windows = enumerate(finder.observation.windows(size))
    batch_size = max(1, _BATCH_ENTRIES // finder.observation.covariance.numel())
    while batch := list(itertools.islice(windows, batch_size)):
        live = [(number, *rest) for number, rest in batch if diagonal(rest[0]).min() > 0]
        found: dict[int, Finding] = {}
        for snapshots in {snapshots for *_, snapshots in live}:
            alike = {number: matrix for number, matrix, count in live if count == snapshots}
            findings = finder.find(torch.stack(list(alike.values())), snapshots)
            found.update(zip(alike, findings, strict=True))
        for number, (covariance, _) in batch:
            finding = found.get(number, Finding([], fits=False))
            if not finding.fits:
                warn("the model does not fit some windows, or they are silent; see `fits`")
            yield Window(number * size, finding, covariance if number in found else None)
