"""A network together with the array, head and numbers of sources that it is trained for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from sigdoa.learning.heads import Head, Task
from sigdoa.learning.labels import HEADS
from sigdoa.learning.networks.da_music import DaMusic
from sigdoa.learning.networks.hmc_vit import HmcVit
from sigdoa.learning.networks.low_snr_cnn import LowSnrCnn
from sigdoa.learning.networks.mlp import Mlp
from sigdoa.learning.networks.network import Network, as_real
from sigdoa.learning.networks.subspace_net import SubspaceNet
from sigdoa.support.errors import InputError
from sigdoa.support.settings import Array
from sigdoa.support.user_code import asked_for, subclasses
from sigdoa.support.weight_files import load_weights, save_weights

NETWORKS: dict[str, type[Network]] = {
    "hmc_vit": HmcVit,
    "low_snr_cnn": LowSnrCnn,
    "mlp": Mlp,
    "subspace_net": SubspaceNet,
    "da_music": DaMusic,
}


@dataclass(frozen=True)
class Architecture:
    kind: str = "hmc_vit"  # a key of NETWORKS, or the name of a user's class
    network: type[Network] = HmcVit
    options: Mapping[str, Any] = field(default_factory=dict)


class TrainedModel(nn.Module):
    """The network's input at unit noise power -> [B, outputs], before the head's activation."""

    offset: Tensor  # [outputs]; zero, unless training was to start at the mean target

    def __init__(
        self, architecture: Architecture, array: Array, head: Head, counts: tuple[int, ...] = (2,)
    ) -> None:
        super().__init__()
        self.architecture, self.array, self.head = architecture, array, head
        self.task = Task(array.fov, counts)
        self.facts: dict[str, Any] = {}  # of its training, for reports
        self.register_buffer("offset", torch.zeros(head.outputs(self.task)))
        asked = asked_for(architecture.network, array=array, counts=counts)
        options = {**asked, **architecture.options}
        self.network = architecture.network(array.size, len(self.offset), **options)

    def forward(self, data: Tensor) -> Tensor:
        return self.network(self.network.features(data)) + self.offset

    def loss(self, data: Tensor, angles: Tensor) -> Tensor:
        """`angles` is [B, K] degrees, with NaN beyond each row's count."""
        return self.head.training_loss(self(data), angles, self.task)

    def _take_weights(self, arrays: Mapping[str, Any]) -> None:
        own, given = self.state_dict(), {k: torch.from_numpy(v) for k, v in arrays.items()}
        for name, tensor in given.items():
            if name in own and own[name].is_complex() and not tensor.is_complex():
                given[name] = torch.view_as_complex(tensor)
        self.load_state_dict(given)

    def save(self, path: Path) -> None:
        save_weights(
            path,
            {name: as_real(tensor.cpu()) for name, tensor in self.state_dict().items()},
            self.architecture.kind,
            options=dict(self.architecture.options),
            array=self.array.model_dump(exclude_none=True),
            label=self.head.model_dump(),
            sources=self.task.counts,
            training=self.facts,
        )

    @classmethod
    def load(cls, path: Path, code: dict[str, Any] | None = None) -> Self:
        """A file only names its classes. A user's own are looked for among `code`."""
        arrays, header = load_weights(path)

        def named(kind: str, built_in: Mapping[str, Any], base: type, what: str) -> Any:
            known = {**built_in, **subclasses(code or {}, base)}
            if kind not in known:
                raise InputError(
                    f"{path} needs the {what} {kind!r}; "
                    "name the Python file that defines it with --code"
                )
            return known[kind]

        try:
            head = named(header["label"]["kind"], HEADS, Head, "label")(**header["label"])
            if header["format_version"] == 1:
                arrays = {f"network.{name}": values for name, values in arrays.items()}
                arrays["offset"] = 0 * arrays["network.bias"]
                header |= {"options": {"scaling": header["scaling"]}, "sources": [2]}
            kind, array = header["architecture"], Array.model_validate(header["array"])
            network = named(kind, NETWORKS, Network, "network")
            architecture = Architecture(kind, network, header["options"])
            model = cls(architecture, array, head, tuple(header["sources"]))
            model._take_weights(arrays)
            model.facts = header["training"]
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"{path} is no model from `dvc repro`, is damaged, or does not match its code"
            ) from error
        return model.eval()
