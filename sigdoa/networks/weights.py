"""Weight files: safetensors, with a description of the model as JSON in the metadata."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from sigdoa.errors import InputError
from sigdoa.files import replacing

FORMAT_VERSION = 1


def save_weights(path: Path, network: nn.Module, architecture: str, **description: Any) -> None:
    header = {"format_version": FORMAT_VERSION, "architecture": architecture, **description}
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    with replacing(path) as scratch:
        # One key, because safetensors writes several in an order that changes from run to run.
        scratch.write_bytes(save(tensors, metadata={"sigdoa": json.dumps(header)}))


def load_weights(path: Path, architecture: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors, and the description that was saved with them."""
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["sigdoa"])
        version, found = header["format_version"], header["architecture"]
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a model written by sigdoa") from error
    if version != FORMAT_VERSION:
        raise InputError(f"{path} has model format {version}, which needs a newer sigdoa")
    if found != architecture:
        raise InputError(f"{path} holds a {found} network, not the {architecture} that is needed")
    return load_file(path), header
