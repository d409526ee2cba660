"""The documented workflows, through real DVC."""

import json
import re
import subprocess
import time

import h5py
import numpy as np
import pandas as pd
import pytest

from sigdoa.evaluation.scores import completed, rmse
from tests import manual
from tests.manual import wait_until


def ran(output):
    return set(re.findall(r"Running stage '(.+)':", output))


def test_second_run_does_nothing_and_a_fresh_clone_is_current(clone, tmp_path):
    assert not clone.repro()
    clone.run(f"git clone -q . {tmp_path}/fresh")
    assert not ran(clone.run(f"cd {tmp_path}/fresh && dvc repro --dry --allow-missing"))


def test_scores_come_from_the_kept_estimates_on_shared_trials(reproduced):
    metrics = reproduced.metrics()
    assert list(metrics) == ["sigmoid", "gaussian", "sigmoid_limit", "gaussian_limit", "music"]
    for name, readout in [("sigmoid", "peaks"), ("sigmoid_limit", "peaks"), ("music", "own")]:
        [path] = reproduced.path.glob(f"data/[el]*/{name}.h5")
        with h5py.File(path) as file:
            first = file["scene_000"]
            error = rmse(completed(first[readout][:], first["truth"][:], 0), first["truth"][:])
        assert metrics[name]["rmse_2deg_5db"] == pytest.approx(error, rel=1e-3)
    for loss in ("validation_loss", "high_snr_loss"):
        assert metrics["sigmoid_limit"][loss] < metrics["sigmoid"][loss]


def test_changing_w_retrains_one_model_and_shows_in_diffs(clone):
    clone.configure({"labels.sigmoid.w": 5.0})
    assert clone.repro() == {
        "check",
        "train@sigmoid",
        "evaluate@sigmoid",
        "limit",
        "report",
    }
    clone.run("git commit -qam wider")
    changed = json.loads(clone.run("dvc metrics diff HEAD~1 HEAD --json"))["reports/metrics.json"]
    assert {key.split(".")[0] for key in changed} == {"sigmoid", "sigmoid_limit"}
    plots = clone.run("dvc plots diff HEAD~1 HEAD --json 2>/dev/null")
    for name in ("loss/sigmoid.csv", "studies/paper_accuracy.csv"):
        [plot] = [v for k, v in json.loads(plots)["data"].items() if k.endswith(name)]
        assert {row["rev"] for row in plot[0]["content"]["data"]["values"]} == {"HEAD~1", "HEAD"}


def test_changing_how_or_what_a_study_plots_reruns_only_the_report(clone):
    clone.configure({"evaluate.studies.paper_accuracy.plot": ["resolved", "bias"]})
    style = clone.path / "sigdoa/plots/style.py"
    style.write_text(style.read_text().replace("dpi=150", "dpi=40"))
    assert clone.repro() == {"check", "report"}
    changed = clone.run("git status --short")
    assert "figure1.png" in changed and "paper_accuracy.pdf" in changed


def test_only_a_change_to_training_retrains(clone):
    def edit(name, old, new, targets):
        text = (clone.path / name).read_text("utf-8")
        assert old in text
        (clone.path / name).write_text(text.replace(old, new, 1), "utf-8")
        return clone.repro(targets)

    estimator = edit("sigdoa/estimators/spectral.py", "\n", "\n# edited\n", "evaluate baselines")
    assert estimator == {"check", "baselines@music"}
    reader = edit("sigdoa/io/formats/tables.py", "= 20\n", "= 21\n", "evaluate baselines")
    assert reader == {"check"}
    assert edit("sigdoa/learning/training/variants.py", "saved model", "model", "train") == {
        "check"
    }
    for name, old in [("support/errors.py", "does not exist"), ("model/layout.py", "sigdoa takes")]:
        stages = edit(f"sigdoa/{name}", old, "reworded", "train")
        assert "generate" in stages and not any(stage.startswith("train") for stage in stages)
    recipe = edit("sigdoa/learning/training/recipes.py", "kept=0.7", "kept=0.6", "train@sigmoid")
    assert recipe == {"check", "train@sigmoid"}


def test_push_and_pull(clone, tmp_path):
    clone.run(f"dvc remote add -d store {tmp_path}/store && git commit -qam remote && dvc push")
    clone.run(f"git clone -q . {tmp_path}/fresh && cd {tmp_path}/fresh && dvc pull")
    for name in ("data/dataset.h5", "data/models/sigmoid.safetensors"):
        assert (tmp_path / "fresh" / name).read_bytes() == (clone.path / name).read_bytes()


def test_the_guide_runs_and_its_sweep_is_shared(clone, tmp_path, request):
    root = request.config.rootpath
    clone.run(f"git clone -q --bare . {tmp_path}/origin && git remote add origin {tmp_path}/origin")
    clone.run(f"dvc remote add -d store {tmp_path}/store && git commit -qam remote")
    try:
        for _, text, _ in manual.blocks(root / "docs/guide-paper.md"):
            text = text.replace("make ", f"env -u OMP_NUM_THREADS make -f {root}/Makefile ENV= ")
            manual.run("sh", text, clone.path, clone.environment)
    finally:
        clone.run("dvc queue stop --kill")
    assert "min_norm" in clone.metrics()
    clone.run("git push -q origin HEAD && dvc exp push origin")
    clone.run(f"git clone -q {tmp_path}/origin {tmp_path}/colleague")
    clone.run(
        f"cd {tmp_path}/colleague && dvc exp pull origin && dvc exp show --csv > ../shown.csv"
    )
    shown = pd.read_csv(tmp_path / "shown.csv").dropna(subset="Experiment")
    shown = shown.set_index("labels.sigmoid.w").sort_index()
    # So little training can leave every width with the same peaks, but not with the same loss.
    clone.run("python -m stages.sweep sigmoid.validation_loss labels.sigmoid.w -o dvc_plots/loss")
    for stem, metric in [("sweep", "off_grid_rmse_2deg_5db"), ("loss", "validation_loss")]:
        table, expected = (
            pd.read_csv(clone.path / f"dvc_plots/{stem}.csv"),
            shown[f"sigmoid.{metric}"],
        )
        assert table["labels.sigmoid.w"].tolist() == shown.index.tolist() == [0.1, 0.2, 0.5, 1.0]
        assert table["mean"].tolist() == pytest.approx(expected.tolist(), rel=1e-4)
    assert expected.nunique() == 4 and (clone.path / "dvc_plots/sweep.pdf").exists()


def test_a_mistake_stops_dvc_before_any_other_stage(clone):
    clone.configure({"generate.draws": 3, "labels.gaussian.sigma": -1})
    output = clone.run("dvc repro", status=1)
    assert ran(output) == {"check"} and "error: labels.gaussian.sigma" in output


def test_killed_training_resumes_to_the_same_weights(clone):
    clone.configure({"train.epochs": 4})
    model = clone.path / "data/models/sigmoid.safetensors"
    arguments = "stages.train sigmoid data/inputs/sigmoid.json data/dataset.h5 - whole whole.csv"
    stage = subprocess.Popen(
        ["python", "-m", *arguments.split()], cwd=clone.path, env=clone.environment
    )
    while not list(clone.path.glob(".checkpoints/sigmoid-*.pt")):
        assert stage.poll() is None
        time.sleep(0.01)
    stage.kill()
    stage.wait()
    assert "resuming" in clone.run("dvc repro --single-item train@sigmoid")
    assert "resuming" not in clone.run(f"python -m {arguments}")
    assert model.read_bytes() == (clone.path / "whole").read_bytes()


def test_a_killed_queued_experiment_resumes(clone):
    clone.run("dvc exp run --queue -S +labels.sigmoid.train.epochs=12 train@sigmoid")
    try:
        clone.run("dvc queue start > queue.log 2>&1 < /dev/null")
        wait_until(lambda: list(clone.path.glob(".checkpoints/sigmoid-*.pt")))
    finally:
        clone.run("dvc queue stop --kill")
    again = clone.run("dvc exp run --temp -S +labels.sigmoid.train.epochs=12 train@sigmoid")
    assert "sigmoid: resuming" in again and not list(clone.path.glob(".checkpoints/*"))


def test_an_untracked_file_is_named_in_an_experiments_copy(clone):
    (clone.path / "guess.py").write_text(
        "import numpy as np\n\n"
        "def guess(r, *_):\n"
        "    return np.tile(np.load('angles.npy'), (len(r), 1))\n"
    )
    np.save(clone.path / "angles.npy", [0, 1])
    clone.configure({"custom": {"guess": {"file": "guess.py", "function": "guess"}}})
    clone.run("dvc repro check && git add -A && git rm -q --cached angles.npy && git commit -qm a")
    assert "angles.npy" in clone.run("dvc exp run --temp custom", status=1)
    output = clone.run("dvc exp run --temp -S train.seed=1 custom", status=1)
    assert re.search(r"error: custom.guess: .*angles.npy.*`git add` it", output), output
    assert "Traceback" not in output
    clone.run("dvc add angles.npy && git add -A")
    # Of named stages, DVC checks out only the dependencies that dvc.yaml lists.
    for targets in ("angles.npy.dvc custom", ""):
        assert "custom@guess" in clone.run(f"dvc exp run --temp {targets}")
