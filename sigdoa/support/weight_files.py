"""Weight files: safetensors, with a description of the model as JSON in the metadata."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from sigdoa.support.errors import InputError
from sigdoa.support.files import replacing

FORMAT_VERSION = 2


def save_weights(
    path: Path, weights: Mapping[str, ArrayLike], architecture: str, **description: Any
) -> None:
    header = {"format_version": FORMAT_VERSION, "architecture": architecture, **description}
    arrays = {name: np.asarray(values, order="C") for name, values in weights.items()}
    with replacing(path) as scratch:
        # One key, because safetensors writes several in an order that changes from run to run.
        scratch.write_bytes(save(arrays, metadata={"sigdoa": json.dumps(header)}))


def load_weights(path: Path) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """The arrays, and the description that was saved with them."""
    try:
        with safe_open(path, "np") as file:
            header = json.loads(file.metadata()["sigdoa"])
        version = header["format_version"]
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a model written by sigdoa") from error
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{path} has model format {version}, which needs a newer sigdoa")
    return load_file(path), header
