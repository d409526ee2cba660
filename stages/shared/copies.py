"""Copies of the pipeline with other settings, which leave this one's results alone."""

import copy
import io
import shutil
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

_PROJECT = (
    "sigdoa",
    "stages",
    "examples",
    "dvc.yaml",
    ".dvcignore",
    "reports/pretrain_loss.csv",
    "reports/experiments",
)


def copy_project(source: Path, folder: Path, overrides: dict[str, Any]) -> None:
    """`overrides` maps dotted keys of params.yaml to their new values."""
    (folder / "reports").mkdir(parents=True, exist_ok=True)
    for name in _PROJECT:
        if (source / name).is_dir():
            shutil.copytree(source / name, folder / name, dirs_exist_ok=True)
        else:
            shutil.copy(source / name, folder / name)
    (folder / "params.yaml").write_bytes(overridden(source / "params.yaml", overrides))


def overridden(path: Path, overrides: dict[str, Any]) -> bytes:
    settings, text = YAML().load(path), io.BytesIO()
    for dotted, value in overrides.items():
        *parents, key = dotted.split(".")
        section = settings
        for parent in parents:
            section = section[parent]
        section[key] = copy.deepcopy(value)
    YAML().dump(settings, text)
    return text.getvalue()
