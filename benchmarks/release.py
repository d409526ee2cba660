"""Release 0.1.0, taken from git, as the peer of the command and of the paper's stages."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch
from ruamel.yaml import YAML

from benchmarks.tables import Row, show, verdict
from benchmarks.timing import process
from sigdoa.learning.dataset import Dataset
from sigdoa.learning.networks.trained import TrainedModel
from sigdoa.learning.training.feeds import Feed, covariances
from stages.copies import copy_project

_COMMIT = "676f1b0"
_STAGES = ("evaluate@sigmoid", "baselines@music")  # the other labels cost the same as this one
_VALIDATION_SAMPLES = 16_384


def unpack(folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.run(["git", "archive", _COMMIT], check=True, capture_output=True).stdout
    subprocess.run(["tar", "-x"], input=archive, check=True, cwd=folder)
    return folder


def command(folder: Path) -> list[object]:
    """Its `sigdoa`."""
    start = "import sys; sys.path[0] = sys.argv.pop(1); from sigdoa.cli.app import main"
    return [sys.executable, "-c", f"{start}; sys.exit(main())", folder]


@torch.no_grad()
def validation_loss(project: Path, data: Path) -> float:
    model = TrainedModel.load(project / "data/models/sigmoid.safetensors")
    batches = Feed(Dataset(data), 256, 0, torch.device("cpu")).validation(_VALIDATION_SAMPLES)
    losses = [model.label.loss(model(covariances(b)), model.target(b.angles)) for b in batches]
    return float(torch.stack(losses).mean())


def stages(folder: Path, precision: str) -> Iterator[Row]:
    mine, theirs = folder / "now", unpack(folder / "release")
    copy_project(Path(), mine, {"train.precision": precision})
    settings = YAML().load(theirs / "params.yaml")
    settings["train"]["precision"] = precision
    YAML().dump(settings, theirs / "params.yaml")
    took, dvc = [], ["env", "DVC_NO_ANALYTICS=1", "dvc"]
    for project in (mine, theirs):
        process(*dvc, "init", "--no-scm", "--force", cwd=project)
        took.append(process(*dvc, "repro", *_STAGES, cwd=project)[0])
    losses = [validation_loss(project, mine / "data/dataset.h5") for project in (mine, theirs)]
    met = took[1] >= 1.3 * took[0] and losses[0] <= losses[1]
    yield [precision, *took, took[1] / took[0], *losses, "1.3 x", verdict(met)]


def main(precision: str) -> None:
    columns = ["Precision", "Seconds", "0.1.0", "Ratio", "Validation loss", "0.1.0", "Target", ""]
    with tempfile.TemporaryDirectory() as folder:
        show("From the dataset to scores, for one label", columns, stages(Path(folder), precision))
