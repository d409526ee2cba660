"""What docs/extending.md offers, through real DVC."""

import json
import re

import h5py
import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

import sigdoa
from tests import manual as pages
from tests import signals


@pytest.fixture
def manual(request):
    return (request.config.rootpath / "docs/extending.md").read_text("utf-8")


def snippet(manual, word):
    """The manual's YAML block that holds this word, as dotted keys."""
    [block] = [text for text in re.findall(r"```yaml\n(.*?)```", manual, re.S) if word in text]
    sections = YAML(typ="safe").load(block).items()
    return {f"{name}.{key}": value for name, keys in sections for key, value in keys.items()}


def test_the_manual_shows_the_examples_as_they_are(manual, request):
    for path in (request.config.rootpath / "examples").glob("*.py"):
        assert path.read_text("utf-8") in manual


def test_own_method_network_and_label(clone, manual, monkeypatch):
    clone.configure({"custom": {}, **snippet(manual, "min_norm"), **snippet(manual, "Triangle")})
    own = {f"{stage}@mine" for stage in ("off_grid", "train", "evaluate")}
    assert clone.repro() == {"check", "custom@min_norm", "limit", "report", *own}
    for name in ("README.md", "readouts.csv", "metrics.json", "studies/paper_accuracy.csv"):
        text = (clone.path / "reports" / name).read_text("utf-8")
        assert "min_norm" in text and "mine_limit" in text
    assert "figure3.png" in clone.run("git status --short")

    monkeypatch.chdir(clone.path)
    x = signals.snapshots(np.random.default_rng(0), [-20, 20], 10, 4)
    np.save("x.npy", x)
    options = {"spacing": 0.5, "method": "data/models/mine.safetensors"}
    with pytest.raises(sigdoa.InputError, match=r"needs the label 'Triangle'.*--code"):
        sigdoa.locate(x, **options)
    found = sigdoa.locate(x, **options, code=["examples/lag_net.py", "examples/triangle.py"])
    [command] = re.findall(r"sigdoa estimate .*?triangle\.py", manual, re.S)
    assert f"{found.sources[0].angle_deg:.1f}"[:-2] in clone.run(command)

    with (clone.path / "examples/lag_net.py").open("a") as file:
        file.write("LagNet.learning_rate = 0.01\n")
    assert clone.repro("train@mine train@sigmoid") == {"check", "train@mine"}


def test_files_that_methods_read_are_dependencies(clone, tmp_path):
    (clone.path / "guess.py").write_text(
        "import numpy as np\n\n"
        "def guess(x, snapshots, spacing, fov):\n"
        "    assert x.shape[1:] == (4, snapshots)\n"
        "    return np.tile(np.memmap('angles.bin', float), (len(x), 1))\n"
    )
    np.array([-48.1, -46.1]).tofile(clone.path / "angles.bin")
    clone.run("cp data/models/sigmoid.safetensors kept.safetensors")
    guess = {"file": "guess.py", "function": "guess", "input": "snapshots"}
    clone.configure({"custom": {"guess": guess}, "baselines.kept": {"method": "kept.safetensors"}})
    clone.run("dvc repro && git add -A && git commit -qm own")
    before = clone.metrics()
    assert before["guess"]["rmse_2deg_5db"] == 0
    clone.run(f"git clone -q . {tmp_path}/fresh")
    assert "Running" not in clone.run(f"cd {tmp_path}/fresh && dvc repro --dry --allow-missing")

    np.array([-47.1, -45.1]).tofile(clone.path / "angles.bin")
    clone.run("dvc status --quiet", status=1)
    clone.run("cp data/models/gaussian.safetensors kept.safetensors")
    assert clone.repro() == {"check", "custom@guess", "baselines@kept", "report"}
    assert clone.metrics()["guess"]["rmse_2deg_5db"] == 1
    assert clone.metrics()["kept"] != before["kept"]
    with (clone.path / "sigdoa/learning/readouts.py").open("a") as file:
        file.write("# edited\n")
    assert clone.repro("baselines") == {"check", "baselines@kept"}


@pytest.mark.parametrize("array", ["nested", "ring"])
def test_other_arrays_counts_and_scenes(clone, manual, array):
    changes = {
        "labels": {"sigmoid": {"kind": "sigmoid", "w": 1, "grid_step": 1, "network": "mlp"}},
        "baselines.esprit": {"method": "esprit"},
        "baselines.split_beam": {"method": "split_beam"},
        "evaluate.headlines": {
            "wide": {"metric": "rmse", "scene": {"separation": 25, "snr_db": 30}}
        },
    }
    other = snippet(manual, "[1, 2, 3, 4]") if array == "nested" else {"generate.sources": 3}
    changes["array.snapshots"] = 4 if array == "ring" else 50  # fewer than the ring's sensors
    clone.configure(changes | snippet(manual, f"# a {array}") | other)
    clone.repro()
    metrics = clone.metrics()
    assert (
        metrics["music"]["wide"] < metrics["split_beam"]["wide"] / 2
        and metrics["split_beam"]["wide"] > 10
    )
    assert ("esprit" in metrics) == ("counted_4_sources" in metrics["sigmoid"]) == (array != "ring")
    page = (clone.path / "reports/README.md").read_text("utf-8")
    assert ("sigmoid_limit" in metrics) == ("No limit is computed" not in page) == (array == "ring")
    assert "array or dataset is not the paper's" in page and "main result" not in page
    assert set(pd.read_csv(clone.path / "reports/claims.csv")["verdict"]) == {"not measured"}
    scored = pd.read_csv(clone.path / "reports/methods/sigmoid/scores.csv")
    assert set(scored["sources"]) == ({3} if array == "ring" else {1, 2, 3, 4})


def run_python(clone, manual, word):
    [block] = [text for text in re.findall(r"```python\n(.*?)```", manual, re.S) if word in text]
    return pages.run("python", block, clone.path, clone.environment)


def scores(clone, method):
    return pd.read_csv(clone.path / f"reports/methods/{method}/scores.csv")


def test_snapshots_gridless_heads_and_scenes(clone, manual):
    rivals = {key.partition(".")[2]: entry for key, entry in snippet(manual, "BeamNet").items()}
    studies = snippet(manual, "misplaced")["evaluate.studies"] | {
        "counts": {"vary": {"sources": [1, 2, 3]}, "fixed": {"separation": 30, "snr_db": 5}}
    }
    changes = {
        **snippet(manual, "misplaced"),
        "labels": rivals | {"plain": {"kind": "hard", "grid_step": 1, "network": "mlp"}},
        "evaluate.studies": studies,
        "generate.sources": [1, 2],
        "custom": {},
        **snippet(manual, "beam_peaks"),
    }
    clone.configure(changes)
    clone.repro()
    for name in rivals:
        assert 0 < clone.metrics()[name]["validation_loss"] < 1
        assert set(scores(clone, name)["sources"]) == {1, 2}
        assert set(scores(clone, name)["position_error"]) == {0, 0.02, 0.05}
    assert clone.metrics()["beam_peaks"]["counted_1_sources"] == 1
    assert clone.metrics()["beam_peaks"]["counted_2_sources"] == 0  # they share one beam
    page = (clone.path / "reports/README.md").read_text("utf-8")
    assert "`plain` is scored on 3 sources, but was trained only on 1 and 2" in page
    assert "`da_music` is not scored on 3 sources" in page

    np.save(clone.path / "x.npy", signals.snapshots(np.random.default_rng(0), [-20, 20], 10, 4))
    assert len(re.findall(r"\d\.\d", run_python(clone, manual, "predict("))) == 2
    command = "sigdoa estimate x.npy --spacing 0.5 --method data/models/da_music.safetensors"
    assert "does not count; give sources" in clone.run(command, status=1)
    assert "source 2" in clone.run(f"{command} --sources 2")

    simulation = clone.path / "sigdoa/model/simulation.py"
    simulation.write_text(
        simulation.read_text().replace("cholesky(exact) @ c", "cholesky(exact) @ -c")
    )
    trained = {stage for stage in clone.repro("train@beams train@plain") if "train" in stage}
    assert trained == {"train@beams"}


def test_own_readout_own_training_and_a_saved_model(clone, manual):
    clone.run("cp data/models/sigmoid.safetensors pretrained.safetensors")
    saved = {"method": "pretrained.safetensors"}
    changes = {
        **snippet(manual, "start_from"),
        **snippet(manual, "quantiles"),
        "labels.tuned.grid_step": 1,
        "baselines.saved": saved,
        "baselines.saved_peaks": saved | {"readout": "peaks"},
    }
    clone.configure(changes)
    assert {stage for stage in clone.repro() if "train" in stage} == {"train@tuned"}
    assert set(scores(clone, "gaussian").query("chosen")["readout"]) == {"quantiles"}
    first, tuned = (
        pd.read_csv(clone.path / f"reports/loss/{name}.csv") for name in ("sigmoid", "tuned")
    )
    assert tuned["samples"].iloc[0] < first["samples"].iloc[0]
    assert not scores(clone, "saved").equals(scores(clone, "saved_peaks"))
    facts = json.loads((clone.path / "reports/methods/saved/method.json").read_text())
    assert facts["family"] == "saved"

    with (clone.path / "examples/quantiles.py").open("a") as file:
        file.write("# edited\n")
    assert clone.repro("evaluate") == {"check", "evaluate@gaussian"}


def test_own_scene_and_own_data(clone, manual, rng):
    labels = {
        "sigmoid": {"kind": "sigmoid", "w": 1, "grid_step": 1, "network": "mlp"},
        "beams": snippet(manual, "BeamNet")["labels.beams"],
    }
    clone.configure({"labels": labels, **snippet(manual, "either_side")})
    clone.repro()
    coherent, _, delayed = scores(clone, "music").dropna(subset="function")["rmse"]
    assert delayed < coherent
    assert "more than its snapshots' covariance" in clone.run(
        "sigdoa simulate x.npy --angle 3 --sensors 4 && sigdoa estimate x.npy --spacing 0.5 "
        "--method data/models/beams.safetensors --code examples/beam_net.py",
        status=1,
    )

    def measure(scale):
        angles = rng.uniform([-50, 10], [-10, 50], (100, 2))
        np.save(clone.path / "angles.npy", angles)
        np.save(clone.path / "snapshots.npy", scale * signals.snapshots(rng, angles, 20, 4, 50))
        run_python(clone, manual, "h5py.File")

    measure(1e-6)
    clone.configure({"labels": labels, **snippet(manual, "outdoors")})
    clone.repro()
    metrics = clone.metrics()
    assert metrics["music"]["outdoors_rmse"] < 0.5 < metrics["beams"]["outdoors_rmse"]
    assert "outdoors_rmse" in metrics["sigmoid"]
    with (
        h5py.File(clone.path / "data/dataset.h5") as dataset,
        h5py.File(clone.path / "data/estimates/music.h5") as estimates,
    ):
        [scored] = [s["truth"][:, 0] for s in estimates.values() if "measured" in s.attrs["scene"]]
        seen = np.concatenate([split["angles"][:, 0] for split in dataset.values()])
    assert len(scored) == 20 and len({*seen, *scored.astype(np.float32)}) == 100 == len(seen) + 20
    measure(1)
    clone.run("dvc status --quiet", status=1)
    assert clone.repro("generate baselines") == {"check", "generate", "baselines@music"}
