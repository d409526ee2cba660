"""Running a trained HMC-ViT on covariances."""

import math
from functools import lru_cache
from pathlib import Path

import torch

from sigdoa.batches import Batch, chunks
from sigdoa.errors import InputError
from sigdoa.learning.dataset import pack
from sigdoa.learning.hardware import best_device
from sigdoa.learning.networks.hmc_vit import features
from sigdoa.learning.networks.trained import TrainedModel
from sigdoa.learning.readouts import READOUTS, SOURCES
from sigdoa.model.geometry import Geometry, Line

_CHUNK_ENTRIES = 2**15  # covariance entries per forward pass, so that activations stay in cache


@torch.no_grad()
def predicted_labels(model: TrainedModel, covariance: Batch) -> Batch:
    """[B, M, M] at unit noise power -> [B, G]."""
    device, outputs = best_device(), []
    network = model.network.to(device, torch.float32)
    for rows in chunks(len(covariance), model.array.sensors**2, _CHUNK_ENTRIES):
        upper, diagonal = (torch.from_numpy(part).to(device) for part in pack(covariance[rows]))
        outputs.append(network(features(upper, diagonal, model.scaling)))
    return model.label.activation(torch.cat(outputs).double()).cpu().numpy()


def model_angles(model: TrainedModel, covariance: Batch, eigenvalues: Batch) -> Batch:
    """[B, 2] degrees, from covariances at any scale and their ascending eigenvalues."""
    noise = eigenvalues[:, :-SOURCES].mean(-1)
    curves = predicted_labels(model, covariance / noise[:, None, None])
    readout = "crossings" if model.training["off_grid"] and model.label.cumulative else "peaks"
    return READOUTS[readout].angles(curves, model.label, model.array.fov)


def model_for(path: Path, geometry: Geometry, sources: int | None) -> TrainedModel:
    """The model in the file, if it was made for this array and count."""
    stat = path.stat()
    revision = (stat.st_dev, stat.st_ino, stat.st_size, stat.st_ctime_ns, stat.st_mtime_ns)
    model = _kept_model(path, revision)
    array, spacing = model.array, geometry.spacing if isinstance(geometry, Line) else None
    if geometry.sensors != array.sensors or not math.isclose(
        spacing or 0, array.spacing, rel_tol=1e-3
    ):
        given = f"{spacing:.4g} apart" if spacing else "that are no uniform line"
        raise InputError(
            f"the model was made for another array: {array.sensors} sensors {array.spacing:g} "
            f"wavelengths apart, not {geometry.sensors} sensors {given}"
        )
    if sources not in (None, SOURCES):
        raise InputError(f"the model finds exactly {SOURCES} sources, not {sources}")
    return model


@lru_cache(maxsize=2)
def _kept_model(path: Path, revision: tuple[int, ...]) -> TrainedModel:
    """Loading takes several times as long as estimating from one covariance."""
    return TrainedModel.load(path)
