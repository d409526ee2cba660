"""A trained HMC-ViT together with the array and label that it was made for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch

from sigdoa.errors import InputError
from sigdoa.learning.labels import LABELS, Label
from sigdoa.learning.networks.hmc_vit import HmcVit, Scaling
from sigdoa.settings import Array
from sigdoa.weight_files import load_weights, save_weights

_ARCHITECTURE = "hmc_vit"


@dataclass(frozen=True)
class TrainedModel:
    network: HmcVit
    array: Array
    label: Label
    scaling: Scaling
    training: dict[str, Any]  # recipe, samples, precision and off_grid, for reports

    def save(self, path: Path) -> None:
        save_weights(
            path,
            {name: tensor.cpu() for name, tensor in self.network.state_dict().items()},
            _ARCHITECTURE,
            array=self.array.model_dump(),
            label=self.label.model_dump(),
            scaling=self.scaling,
            training=self.training,
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, header = load_weights(path, _ARCHITECTURE)
        try:
            array = Array.model_validate(header["array"])
            label = LABELS[header["label"]["kind"]].model_validate(header["label"])
            network = HmcVit(array.sensors, len(label.grid(array.fov)))
            network.load_state_dict({k: torch.from_numpy(v) for k, v in arrays.items()})
            return cls(network.eval(), array, label, header["scaling"], header["training"])
        except (KeyError, ValueError, RuntimeError) as error:
            raise InputError(f"{path} is damaged, or has a label that sigdoa lacks") from error
