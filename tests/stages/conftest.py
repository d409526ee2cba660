import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from stages.shared.copies import copy_project

ROOT = Path(__file__).parents[2]
TINY = {
    "array.sensors": 4,
    "array.snapshots": 50,
    "generate.grid_step": 20,
    "generate.draws": 2,
    "labels": {
        "sigmoid": {"kind": "sigmoid", "w": 0.2, "grid_step": 1},
        "gaussian": {"kind": "gaussian", "sigma": 2, "grid_step": 1},
    },
    "train.epochs": 0.25,
    "train.batch_size": 16,
    "train.precision": "float32",
    "evaluate.trials": 8,
    "evaluate.readouts": {"default": "peaks"},
    "evaluate.studies": {
        "paper_accuracy": {
            "vary": {"snr_db": [0, 5]},
            "fixed": {"separation": 2, "first_angle": -48.1},
        }
    },
    "baselines": {"music": {"method": "music", "grid_step": 0.25}},
}


class Clone:
    """A git repository with the project's code and a tiny params.yaml."""

    environment = {  # noqa: RUF012
        **{
            key: value
            for key, value in os.environ.items()
            if not key.startswith(("GIT_", "PYTHONPATH"))
        },
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "DVC_NO_ANALYTICS": "1",
        "OMP_NUM_THREADS": "1",
    }

    def __init__(self, path):
        self.path = path

    def run(self, line, status=0):
        done = subprocess.run(
            line, shell=True, cwd=self.path, env=self.environment, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=600,
        )  # fmt: skip
        assert (done.returncode != 0) == (status != 0), done.stdout
        return done.stdout

    def configure(self, changes=()):
        copy_project(ROOT, self.path, {**TINY, **dict(changes)})

    def repro(self, targets=""):
        """The stages that ran."""
        return set(re.findall(r"Running stage '(.+)':", self.run(f"dvc repro {targets}")))

    def metrics(self):
        return json.loads((self.path / "reports/metrics.json").read_text())

    def copy(self, path):
        shutil.copytree(self.path, path, symlinks=True)
        return Clone(path)


@pytest.fixture(scope="session")
def reproduced(tmp_path_factory):
    clone = Clone(tmp_path_factory.mktemp("reproduced"))
    clone.configure()
    for name in (".gitignore", ".gitattributes"):
        shutil.copy(ROOT / name, clone.path)
    clone.run("git init -q && git config user.name test && git config user.email test@example.org")
    clone.run("dvc init -q && dvc config core.check_update false")
    clone.run("dvc repro && git add -A && git commit -qm baseline")
    return clone


@pytest.fixture
def clone(reproduced, tmp_path):
    return reproduced.copy(tmp_path / "clone")


@pytest.fixture
def configured(tmp_path, monkeypatch):
    """The working directory is a tiny project that has never run."""
    monkeypatch.chdir(tmp_path)
    return Clone(tmp_path)
