"""Releases, taken from git: 0.1.0 as the peer of the command, and 0.2.0 as that of training."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ruamel.yaml import YAML

from benchmarks.tables import Row, show, verdict
from benchmarks.timing import process
from sigdoa.learning.dataset import Dataset
from sigdoa.learning.networks.trained import TrainedModel
from stages.evaluate import validation_losses
from stages.shared.copies import copy_project
from stages.shared.results import LOSSES

_COMMITS = {"0.1.0": "676f1b0", "0.2.0": "f8deb0c"}


def unpack(folder: Path, version: str = "0.1.0") -> Path:
    folder.mkdir()
    commit = _COMMITS[version]
    archive = subprocess.run(["git", "archive", commit], check=True, capture_output=True).stdout
    subprocess.run(["tar", "-x"], input=archive, check=True, cwd=folder)
    return folder


def command(folder: Path) -> list[object]:
    """Its `sigdoa`."""
    start = "import sys; sys.path[0] = sys.argv.pop(1); from sigdoa.cli.app import main"
    return [sys.executable, "-c", f"{start}; sys.exit(main())", folder]


def training(folder: Path, precision: str) -> Iterator[Row]:
    """Of the sigmoid label. The others cost the same."""
    projects = {"0.2.0": unpack(folder / "release", "0.2.0"), "now": folder / "now"}
    copy_project(Path(), projects["now"], {})
    dvc, measured = ["env", "DVC_NO_ANALYTICS=1", "dvc"], []
    for name, project in projects.items():
        settings = YAML().load(project / "params.yaml")
        settings["train"]["precision"] = precision
        YAML().dump(settings, project / "params.yaml")
        process(*dvc, "init", "--no-scm", "--force", cwd=project)
        process(*dvc, "repro", "generate", "off_grid@sigmoid", cwd=project)
        took = process(*dvc, "repro", "train@sigmoid", cwd=project)[0]
        model = TrainedModel.load(project / "data/models/sigmoid.safetensors")
        losses = validation_losses(model, Dataset(project / "data/dataset.h5"))
        measured.append([took, *(losses[key] for key in LOSSES)])
        met = all(mine <= theirs for mine, theirs in zip(measured[-1], measured[0], strict=True))
        yield [name, *measured[-1], verdict(met) if name == "now" else ""]


def main(precision: str) -> None:
    columns = ["Version", "Seconds", "Validation loss", "From 0 dB up", ""]
    with tempfile.TemporaryDirectory() as folder:
        show(f"Training one label in {precision}", columns, training(Path(folder), precision))
