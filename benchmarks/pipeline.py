"""`dvc repro`, and its stages at ten times their usual size."""

import re
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.tables import Row, show, verdict
from benchmarks.timing import launch, peak_megabytes, process
from sigdoa.evaluation.results import PAPER_METHODS
from stages.shared.copies import copy_project


def reruns(folder: Path) -> Iterator[Row]:
    """In a copy of this checkout, which must have been reproduced."""
    shutil.copytree(Path(), folder, ignore=shutil.ignore_patterns(".venv", "quick", ".experiments"))
    process("dvc", "repro", cwd=folder)  # DVC hashes the copied files once
    took, memory = process("dvc", "repro", cwd=folder)
    yield ["nothing to do", took, memory, "5 s", verdict(took < 5)]
    with (folder / "sigdoa/plots/style.py").open("a") as file:
        file.write("# changed\n")
    took, memory = process("dvc", "repro", cwd=folder)
    yield ["after a plot change", took, memory, "30 s", verdict(took < 30)]


def growth(folder: Path) -> Iterator[Row]:
    stages = {
        "check": ["checked", "scenes.json", "inputs", "links"],
        "generate": ["data.h5"],
        "train": ["sigmoid", "inputs/sigmoid.json", "data.h5", "unused", "model", "loss.csv"],
        "baselines": ["esprit", "scenes.json", "inputs/esprit.json", "scores", "estimates.h5"],
    }
    measured: dict[str, list[object]] = {name: [] for name in stages}
    for factor in (1, 10):
        sizes = {"generate.draws": 10 * factor, "evaluate.trials": 1000 * factor}
        copy_project(Path(), folder, {**sizes, "train.epochs": 0.03})
        for name, arguments in stages.items():
            measured[name] += process(
                sys.executable, "-m", f"stages.{name}", *arguments, cwd=folder
            )
    names = ["`check`", "`generate`", "`train`, 0.03 epochs", "`baselines@esprit`"]
    yield from ([name, *cells] for name, cells in zip(names, measured.values(), strict=True))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        if Path("data/dataset.h5").exists():
            show(
                "Reruns", ["`dvc repro`", "Seconds", "MB", "Target", ""], reruns(Path(folder, "a"))
            )
        else:
            print("\nTiming reruns needs `make reproduce` first.")
        columns = ["Stage", "Seconds", "MB", "Seconds at 10 x", "MB at 10 x"]
        show("Ten times the dataset and trials", columns, growth(Path(folder, "b")))


def reproduce() -> None:
    """Rerun every stage of this checkout, which rewrites dvc.lock and reports/."""
    child = launch("env", "PYTHONUNBUFFERED=1", "dvc", "repro", "--force")
    assert child.stderr is not None
    stages: Counter[str] = Counter()
    stage, since = "check", time.perf_counter()
    for line in child.stderr:
        print(line, end="", file=sys.stderr)
        stages[stage] += round(1000 * (time.perf_counter() - since))
        since = time.perf_counter()
        if started := re.match(r"Running stage '(.+)':", line):
            stage = started[1]
    memory = peak_megabytes(child)
    paper = sum(ms for name, ms in stages.items() if name.partition("@")[2] in ("", *PAPER_METHODS))
    rows: list[Row] = [[f"`{name}`", round(ms / 1000)] for name, ms in stages.items()]
    rows += [["the paper's stages", round(paper / 1000)], ["all", round(stages.total() / 1000)]]
    show(f"A full run, which peaked at {memory} MB", ["Stage", "Seconds"], rows)
