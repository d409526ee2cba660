"""Sweeps on Dask, through real DVC."""

import argparse
import json
import re
import subprocess
import types
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager

import pandas as pd
import psutil
import pytest

from sigdoa import InputError
from stages.cluster import clusters, dispatch, worker
from stages.cluster.__main__ import swept
from stages.cluster.home import Job
from stages.cluster.remote import _copy
from tests import manual


@contextmanager
def started(clone, line, folder, log):
    folder.mkdir(exist_ok=True)
    with (folder / log).open("w") as output:
        process = subprocess.Popen(
            line.split(), cwd=folder, env=clone.environment, stdout=output, stderr=output
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def shown(clone):
    clone.run("dvc exp show --csv > ../shown.csv")
    return pd.read_csv(clone.path.parent / "shown.csv").dropna(subset="Experiment")


def test_a_local_sweep_shows_its_failure_and_then_does_only_what_is_missing(clone):
    clone.configure({"labels.sigmoid.network": "mlp"})  # not committed
    before = clone.run("git status --short")
    command = "python -m stages.cluster train@sigmoid -S generate.draws=3 -S labels.sigmoid.w="
    output = clone.run(command + "-1,0.5,1.0", status=1)
    assert "labels.sigmoid.w: Input should be greater than 0" in output
    assert "error: 1 of 3 jobs failed" in output and "Traceback" not in output
    assert output.count(": generate\n") == 1 and output.count(": train@sigmoid\n") == 2
    assert clone.run("git status --short") == before
    assert "0 of 2 jobs to run" in clone.run(command + "0.5,1.0")

    experiments = shown(clone).set_index("labels.sigmoid.w")
    assert experiments["labels.sigmoid.network"].to_dict() == {0.5: "mlp", 1: "mlp"}
    clone.run(f"dvc exp apply {experiments['Experiment'][0.5]}")
    assert not clone.repro("train@sigmoid")


def test_a_sweep_outlives_a_worker_that_is_killed_in_training(clone, tmp_path):
    sigmoid = {
        "kind": "sigmoid",
        "w": 0.2,
        "grid_step": 1,
        "network": {"kind": "mlp", "width": 256},
    }
    clone.configure({"labels": {"sigmoid": sigmoid}, "train.epochs": 3, "generate.draws": 3})
    clone.run("git rm -qr reports/limits/gaussian_limit && git commit -qam longer")
    file, homes = tmp_path / "scheduler.json", [tmp_path / "first", tmp_path / "second"]
    with ExitStack() as stack:
        local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
        local += f" --scheduler-file {file}"
        stack.enter_context(started(clone, f"dask scheduler --port 0 {local}", tmp_path, "log"))
        manual.wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        line = f"dask worker --no-nanny --nthreads 1 {local} --local-directory"
        first, _ = (stack.enter_context(started(clone, f"{line} {h}", h, "log")) for h in homes)
        address = json.loads(file.read_text())["address"]
        line = f"python -m stages.cluster --scheduler {address} -S train.seed=1,2"
        sweep = stack.enter_context(started(clone, line, clone.path, "../sweep.log"))
        manual.wait_until(
            lambda: sweep.poll() is not None or list(homes[0].glob("*/checkpoints/*.pt"))
        )
        children = psutil.Process(first.pid).children(recursive=True)
        first.kill()
        assert sweep.wait(600) == 0, (tmp_path / "sweep.log").read_text()
    assert children and not any(c.is_running() and c.status() != "zombie" for c in children)
    output = (tmp_path / "sweep.log").read_text()
    assert output.count(": generate\n") == 1 and "baselines" not in output
    [disturbed] = re.findall(r"\] (\S+): lost the worker", output)
    seed = int(shown(clone).set_index("Experiment")["train.seed"][disturbed])
    clone.run("python -m stages.sweep sigmoid.validation_loss train.seed")
    table = pd.read_csv(clone.path / "dvc_plots/sweep.csv").set_index("train.seed")
    assert table["mean"][1] != table["mean"][2]
    clone.run(f"dvc exp apply {disturbed}")
    metrics = clone.metrics()
    assert table["mean"][seed] == metrics["sigmoid"]["validation_loss"]
    assert "Running" in clone.run("dvc repro --force --single-item train@sigmoid")
    assert not clone.repro() and clone.metrics() == metrics  # since the weights are the same


def test_experiments_are_gathered_and_not_run_twice(clone):
    (clone.path / "experiments.yaml").write_text(
        "runs:\n  angles:\n    stages: [evaluate@angles]\n"
        "    set: {labels.angles: {kind: gridless, network: mlp}}\n"
    )
    assert ": train@angles" in clone.run("python -m stages.experiments --jobs 1")
    table = pd.read_csv(clone.path / "reports/experiments/metrics.csv").set_index("run")
    assert table["method"]["angles"] == "angles" and table["rmse_2deg_5db"]["angles"] > 0
    clone.run("git add -A && git commit -qm gathered")
    assert "0 of 1 jobs" in clone.run("python -m stages.experiments")
    assert not clone.run("git status --short")


def test_no_two_jobs_share_a_gpu():
    client = types.SimpleNamespace(subscribe_topic=lambda *_: None)
    jobs = [Job(name, "", b"", [], name) for name in "abcd"]
    dispatcher = dispatch._Dispatcher(client, types.SimpleNamespace(lock=lambda _: b""), jobs, None)
    given = []
    for address, gpus in enumerate([["x", "y"]] * 3 + [[]]):
        dispatcher.gpus[address] = Future()
        dispatcher.gpus[address].set_result(gpus)
        if assignment := dispatcher._assign(address):
            dispatcher.running[Future()] = assignment
        given.append(assignment.gpu if assignment else "waits")
    assert given == ["x", "y", "waits", None]


@pytest.mark.parametrize("size", [0, 3, 4, 9])
def test_a_file_of_any_size_travels_whole(tmp_path, monkeypatch, size):
    monkeypatch.setattr(worker, "CHUNK", 4)
    data = bytes(range(size))
    _copy("abcd", lambda _, at: data[at : at + 4], lambda *part: worker.write(*part, tmp_path))
    assert [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()] == [data]


@pytest.mark.parametrize("setting", ["train.sede=1,2", "train.seed", "a=[", "other.yaml:a=1"])
def test_a_bad_list_is_named_in_one_line(configured, setting):
    configured.configure()
    with pytest.raises(InputError, match=r"^-S[^\n]*$"):
        swept([setting])


def test_slurm_needs_its_cores_and_memory(tmp_path):
    options = argparse.Namespace(jobs=None, scheduler=None, slurm=[])
    with (
        pytest.raises(InputError, match=r"--slurm: .*cores"),
        clusters.connected(options, tmp_path),
    ):
        pass
