"""A trained HMC-ViT together with the array and label that it was made for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from sigdoa.errors import InputError
from sigdoa.labels import LABELS, Label
from sigdoa.model.array import Array
from sigdoa.networks.hmc_vit import HmcVit, Scaling, features, pack
from sigdoa.networks.weights import load_weights, save_weights

_ARCHITECTURE = "hmc_vit"
_CHUNK_ENTRIES = 2**15  # covariance entries per forward pass, so that activations stay in cache


@dataclass(frozen=True)
class TrainedModel:
    network: HmcVit
    array: Array
    label: Label
    scaling: Scaling
    training: dict[str, Any]  # recipe, samples, precision and off_grid, for reports

    @property
    def grid(self) -> Tensor:
        return self.label.grid(self.array.fov)

    @torch.no_grad()
    def curves(self, covariance: Tensor) -> Tensor:
        """The predicted label: [B, M, M] -> [B, G]."""
        network = self.network.to(covariance.device, torch.float32)
        chunks = torch.split(covariance, max(1, _CHUNK_ENTRIES // self.array.sensors**2))
        outputs = [network(features(*pack(chunk), self.scaling)) for chunk in chunks]
        return self.label.activation(torch.cat(outputs).double())

    def save(self, path: Path) -> None:
        save_weights(
            path,
            self.network,
            _ARCHITECTURE,
            array=self.array.model_dump(),
            label=self.label.model_dump(),
            scaling=self.scaling,
            training=self.training,
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors, header = load_weights(path, _ARCHITECTURE)
        try:
            array = Array.model_validate(header["array"])
            label = LABELS[header["label"]["kind"]].model_validate(header["label"])
            network = HmcVit(array.sensors, len(label.grid(array.fov)))
            network.load_state_dict(tensors)
            return cls(network.eval(), array, label, header["scaling"], header["training"])
        except (KeyError, ValueError, RuntimeError) as error:
            raise InputError(f"{path} is damaged, or has a label that sigdoa lacks") from error
