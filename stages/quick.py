"""Copy the pipeline into a folder with reduced settings, for `make quick`. Not a DVC stage."""

import copy
import shutil
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from stages import params

_PROJECT = ("sigdoa", "stages", "examples", "dvc.yaml", ".dvcignore", "reports/pretrain_loss.csv")
_REDUCED = {
    "generate.draws": 1,
    "train.epochs": 0.4,
    "train.batch_size": 64,
    "evaluate.trials": 20,
    "report.note": "REDUCED RUN, with little training and few trials: not the project's results",
}


def copy_project(source: Path, folder: Path, overrides: dict[str, Any]) -> None:
    """`overrides` maps dotted keys of params.yaml to their new values."""
    (folder / "reports").mkdir(parents=True, exist_ok=True)
    for name in _PROJECT:
        if (source / name).is_dir():
            shutil.copytree(source / name, folder / name, dirs_exist_ok=True)
        else:
            shutil.copy(source / name, folder / name)
    settings = YAML().load(source / "params.yaml")
    for dotted, value in overrides.items():
        *parents, key = dotted.split(".")
        section = settings
        for parent in parents:
            section = section[parent]
        section[key] = copy.deepcopy(value)
    YAML().dump(settings, folder / "params.yaml")


def main(folder: str) -> None:
    copy_project(Path(), Path(folder), _REDUCED)


if __name__ == "__main__":
    params.run(main)
