"""Running a trained model on covariances or snapshots."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from sigdoa.learning.hardware import best_device, true_float32
from sigdoa.learning.labels import Label
from sigdoa.learning.networks.trained import TrainedModel
from sigdoa.learning.readouts import Choice, count_sources, reader, usual_readout
from sigdoa.model.conditions import array_manifold
from sigdoa.model.covariance import noise_power, sample_covariance
from sigdoa.model.directions import Line
from sigdoa.model.manifold import Manifold
from sigdoa.model.simulation import snapshots_of
from sigdoa.support.batches import Batch, by_count, chunks, merged
from sigdoa.support.errors import InputError
from sigdoa.support.user_code import definitions

_CHUNK_ENTRIES = 2**15  # covariance entries per forward pass, so that activations stay in cache
_SNAPSHOT_ENTRIES = 2**20
_SAME_PLACE = 1e-3  # of the array's width


@torch.no_grad()
def outputs_of(model: TrainedModel, data: Tensor) -> Tensor:
    """The network's input at unit noise power -> [B, outputs] on the CPU, before the activation."""
    device = best_device()
    model.to(device)
    budget = _SNAPSHOT_ENTRIES if model.network.input == "snapshots" else _CHUNK_ENTRIES
    parts = chunks(len(data), data[0].numel(), budget)
    with true_float32():
        return torch.cat([model(data[rows].to(device)) for rows in parts]).cpu()


def predicted_labels(model: TrainedModel, data: Batch) -> Batch:
    """The same after the head's activation."""
    outputs = outputs_of(model, torch.from_numpy(data.astype(np.complex64)))
    return model.head.activation(outputs.double()).numpy()


def predict(
    model: TrainedModel, data: Batch, sources: int | None = None, readout: Choice | None = None
) -> Batch:
    """[B, K] degrees, from the network's own kind of input at any scale."""
    takes_snapshots = model.network.input == "snapshots"
    if data.ndim != 3 or set(data.shape[1 : 3 - takes_snapshots]) != {model.array.size}:
        raise InputError(
            f"the model takes a batch of {model.network.input} from {model.array.size} sensors, "
            f"not {list(data.shape)}"
        )
    eigenvalues = np.linalg.eigvalsh(sample_covariance(data) if takes_snapshots else data)
    noise = noise_power(eigenvalues, model.task.counts[-1])[:, np.newaxis, np.newaxis]
    return _angles(model, data / (np.sqrt(noise) if takes_snapshots else noise), sources, readout)


def model_angles(
    model: TrainedModel,
    covariance: Batch,
    eigenvalues: Batch,
    sources: int | None,
    readout: Choice | None,
) -> Batch:
    """`predict`, for a caller that has only covariances, and their ascending eigenvalues."""
    noise = noise_power(eigenvalues, model.task.counts[-1])
    covariance = covariance / noise[:, np.newaxis, np.newaxis]
    if model.network.input == "covariances":
        return _angles(model, covariance, sources, readout)
    if not model.facts.get("gaussian"):
        raise InputError(
            "the model learnt from more than its snapshots' covariance; "
            "give the snapshots to sigdoa.learning.prediction.predict"
        )
    # Every row mixes the same white snapshots, so that its answer does not depend on its batch.
    length = max(model.array.snapshots, model.array.size)
    white = snapshots_of(np.eye(model.array.size), length, np.random.default_rng(0))
    values, vectors = np.linalg.eigh(covariance)
    root = vectors * np.sqrt(length * values)[:, np.newaxis] @ vectors.conj().mT
    parts = chunks(len(root), white.size, _SNAPSHOT_ENTRIES)
    found = [(rows, [_angles(model, root[rows] @ white, sources, readout)]) for rows in parts]
    return merged(len(root), found)[0]


def _angles(model: TrainedModel, data: Batch, sources: int | None, readout: Choice | None) -> Batch:
    head, counts = model.head, model.task.counts
    named = " or ".join(map(str, counts))
    if sources not in (None, *counts):
        raise InputError(f"the model finds exactly {named} sources, not {sources}")
    read = reader(readout or usual_readout(head), head, model.task)
    values = predicted_labels(model, data)
    if sources or len(counts) == 1:
        return read(values, sources or counts[0])
    if not isinstance(head, Label):
        raise InputError(f"a {head.kind} head does not count; give sources, {named}")
    found = count_sources(values, head, counts)
    return by_count(found, lambda rows, count: [read(values[rows], count)])[0]


def require_array(model: TrainedModel, manifold: Manifold) -> None:
    own = array_manifold(model.array)
    if not isinstance(own.space, Line) and getattr(manifold.space, "elevation", None) != 0:
        raise InputError("the model was made for sources in the array's plane; give elevation 0")
    given, known = manifold.baselines, own.baselines
    if (
        given is None
        or given.shape != known.shape
        or np.abs(given - known).max() > _SAME_PLACE * known.max()
    ):
        raise InputError(f"the model was made for another array: {model.array.describe()}")


def model_in(path: Path, code: list[Path]) -> TrainedModel:
    stats = [file.stat() for file in (path, *code) if file.exists()]
    revision = tuple((s.st_dev, s.st_ino, s.st_size, s.st_ctime_ns, s.st_mtime_ns) for s in stats)
    return _kept_model(path, tuple(code), revision)


@lru_cache(maxsize=2)
def _kept_model(path: Path, code: tuple[Path, ...], revision: object) -> TrainedModel:
    """Loading takes several times as long as estimating from one covariance."""
    return TrainedModel.load(path, definitions(code))
