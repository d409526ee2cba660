"""Where an unfinished training run is kept.

DVC deletes a stage's outputs before running it, so checkpoints live in an undeclared folder. It
also deletes a queued experiment's copy of the project, so that folder is in the original.
"""

import hashlib
import os
import sys
from pathlib import Path

import torch

from sigdoa.learning.hardware import best_device


def checkpoint_path(name: str, settings: object, *data: Path) -> Path:
    """A path that changes with the settings, the data and the project's imported code."""
    modules = [
        Path(module.__file__)
        for module_name, module in sorted(sys.modules.items())
        if module_name.split(".")[0] in ("sigdoa", "stages", "__main__") and module.__file__
    ]
    fingerprint = hashlib.sha256(repr((settings, torch.__version__, best_device())).encode())
    for path in (*data, *modules):
        with path.open("rb") as file:
            fingerprint.update(hashlib.file_digest(file, "sha256").digest())
    return (
        Path(os.environ.get("DVC_ROOT", ""), ".checkpoints")
        / f"{name}-{fingerprint.hexdigest()[:16]}.pt"
    )
