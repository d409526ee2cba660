import sys
import types
from pathlib import Path

import psutil
import pytest

from sigdoa import InputError
from stages import check
from stages.baselines import read_baseline
from stages.shared.checkpoints import checkpoint_path
from stages.shared.scoring import Scoring
from stages.train import read_train

OUTPUTS = ["data/checked", "data/scenes.json", "data/inputs", "data/links"]


@pytest.mark.parametrize(
    ("key", "value", "named"),
    [
        ("trian", {}, "trian: unknown key"),
        ("train.sede", 1, "train.sede: unknown key"),
        ("train.seed", "one", "train.seed"),
        ("train.recipe", "slow", "train.recipe"),
        ("labels.sigmoid.w", 0, "labels.sigmoid.w"),
        ("labels.sigmoid.w", float("nan"), "labels.sigmoid.w"),
        ("labels.sigmoid.w", True, "labels.sigmoid.w"),
        ("labels.sigmoid.sigma", 1, "labels.sigmoid.sigma: unknown key"),
        ("labels.sigmoid.kind", "step", "labels.sigmoid.kind"),
        ("labels.sigmoid.grid_step", 0.7, "labels.sigmoid.grid_step: 0.7 does not divide"),
        ("generate.grid_step", 7, "generate.grid_step: 7 does not divide"),
        ("generate.grid_step", 0.0001, "generate.grid_step.*disk"),
        ("generate.grid_step", 1e-300, "generate.grid_step: .* grid points"),
        ("array.spacing", 1e-300, "array.spacing"),
        ("generate.validation_share", 1e-6, "generate.validation_share"),
        ("array.sensors", 256, "array.sensors.*memory"),
        ("array.fov", [60, -60], "array.fov"),
        ("array.spacing", 1.0, "array.fov.*ambiguous"),
        ("evaluate.trials", 2.5, "evaluate.trials"),
        ("evaluate.readouts.gaussian", "crossings", "evaluate.readouts.gaussian"),
        ("evaluate.readouts.gausian", "peaks", "evaluate.readouts.gausian"),
        ("evaluate.studies.paper_accuracy.vary", {"snr": [0]}, "paper_accuracy.snr: unknown"),
        ("evaluate.studies.paper_accuracy.fixed.separation", 130, "paper_accuracy: a separation"),
        ("evaluate.studies.paper_accuracy.methods", ["musik"], "methods: there is no method"),
        (
            "evaluate.studies.paper_accuracy.readouts",
            {"gaussian": "crossings"},
            "readouts.gaussian",
        ),
        ("evaluate.studies.paper_accuracy.fixed.from_whole_degree", 0.1, "not both"),
        ("evaluate.studies.paper_accuracy.readouts", {"music": "peaks"}, "music: no such label"),
        ("evaluate.limit_studies", ["papr"], "evaluate.limit_studies: there is no study"),
        ("baselines.sigmoid_limit", {"method": "ml"}, "baselines.sigmoid_limit: another method"),
        ("generate.sources", 4, "generate.sources: .* at most 3"),
        ("generate.sources", 5, "generate.sources"),
        ("generate.scene", {"coupling": [0, 2]}, "generate.scene.coupling"),
        ("array.positions", [0, 1, 3], "array"),
        ("labels.sigmoid.network", "resnet", "labels.sigmoid.network.kind"),
        ("labels.sigmoid.network", {"kind": "mlp", "wide": 3}, "labels.sigmoid.network.wide"),
        ("labels.sigmoid.file", "none.py", "labels.sigmoid.file"),
        ("baselines.music.reads", ["none.npy"], "baselines.music: none.npy"),
        ("baselines.music.method", "musik", "baselines.music"),
        ("baselines.sigmoid", {"method": "ml"}, "baselines.sigmoid: another method"),
        ("baselines", {"a;b": {"method": "ml"}}, "baselines.a;b"),
        ("labels.sigmoid", None, "labels.sigmoid: .*dictionary"),
        ("labels.sigmoid.network", {"kind": "mlp", "width": 10**6}, "network: .* memory"),
        ("labels.sigmoid.network", {"kind": "mlp", "width": 30_000}, "network: .* GB of memory"),
        ("labels.sigmoid.network", {"kind": "mlp", "width": 2**70}, "labels.sigmoid.network"),
        ("labels.sigmoid.network", {"kind": "mlp", "depth": 10**9}, "network.depth"),
        ("labels.sigmoid.network", "subspace_net", "labels.sigmoid.kind: must be gridless"),
        ("train.seed", 2**70, "train.seed"),
        ("labels.sigmoid.train", {"seed": 2**70}, "labels.sigmoid.train.seed"),
        ("labels.sigmoid.train", {"epoch": 1}, "labels.sigmoid.train.epoch: unknown key"),
        ("labels.sigmoid.train", {"start_from": "none.safetensors"}, "none.safetensors does not"),
        ("labels.sigmoid.train", {"start_from": "data/models/a.safetensors"}, "use a copy"),
        ("generate.min_separation", 120, "generate.min_separation: does not fit"),
        ("generate.file", "none.h5", "generate.file: none.h5 does not exist"),
        ("generate.scene", {"function": "echoes"}, "function: must be FILE.py:FUNCTION"),
        ("generate.placement", "examples/echoes.py:none", "defines no function none"),
        ("evaluate.test_sets", {"mine": "params.yaml"}, "test_sets.mine: .* HDF5"),
        ("evaluate.spectrum.min_separation", 3, "give one of"),
        ("evaluate.readouts.gaussian", "none.py:f", "readouts.gaussian: none.py"),
        ("baselines.music.readout", "peaks", "baselines.music.readout: unknown key"),
        ("custom", {"mine": {"file": "none.py", "function": "f"}}, "custom.mine.file"),
    ],
)
def test_a_bad_value_is_named_in_one_line(configured, monkeypatch, key, value, named):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: types.SimpleNamespace(total=16e9))
    configured.configure({key: value})
    with pytest.raises(InputError, match=named) as caught:
        check.main(*OUTPUTS)
    assert "\n" not in str(caught.value)


def test_params_saved_on_windows_are_read(configured):
    configured.configure()
    text = Path("params.yaml").read_text().replace("learning_rate:", "learning_rate: 1e-4", 1)
    Path("params.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    check.main(*OUTPUTS)
    assert check.params.section(check.Train, "train").resolved().learning_rate == 1e-4


def test_a_title_line_is_named(configured):
    configured.configure()
    Path("params.yaml").write_text("My settings\n" + Path("params.yaml").read_text())
    with pytest.raises(InputError, match=r"params\.yaml.*line"):
        check.main(*OUTPUTS)


def test_checkpoints_of_other_settings_data_or_code_have_other_names(tmp_path, monkeypatch):
    data, code = tmp_path / "data", tmp_path / "code.py"
    monkeypatch.setitem(sys.modules, "sigdoa.extra", types.SimpleNamespace(__file__=code))
    monkeypatch.delitem(sys.modules, "__main__")  # the test runner's
    names = []
    for settings, contents, source in ["aaa", "aaa", "baa", "aba", "aab"]:
        data.write_text(contents)
        code.write_text(source)
        names.append(checkpoint_path("model", settings, data))
    assert names[0] == names[1] and len(set(names)) == 4


def test_a_network_that_cannot_take_bfloat16_is_named(configured):
    Path("own.py").write_text(
        "import torch\nfrom sigdoa.learning.networks.mlp import Mlp\n\n"
        "class Own(Mlp):\n"
        "    def forward(self, x):\n"
        "        return torch.complex(y := super().forward(x), y).abs()\n"
    )
    changes = {"labels.sigmoid.network": {"kind": "Own", "file": "own.py"}}
    configured.configure(changes | {"train.precision": "bfloat16"})
    with pytest.raises(InputError, match=r"labels\.sigmoid\.train\.precision: .* float32"):
        check.main(*OUTPUTS)
    own = {"train.precision": "bfloat16", "labels.sigmoid.train": {"precision": "float32"}}
    configured.configure(changes | own)
    check.main(*OUTPUTS)
    assert [read_train(name).precision for name in ("sigmoid", "gaussian")] == [
        "float32",
        "bfloat16",
    ]


@pytest.mark.parametrize(
    ("positions", "most"), [([0, 0.5, 1, 1.5, 2, 2.5], 5), ([0, 0.5, 2, 3], 6)]
)
def test_a_scene_has_as_many_sources_as_the_array_holds(configured, positions, most):
    array = {"positions": positions, "fov": [-60, 60], "snapshots": 50}
    methods = {name: {"method": name} for name in ("ml", "esprit", "auto", "music")}
    changes = {"array": array, "generate.min_separation": 5, "baselines": methods}
    configured.configure(changes | {"generate.sources": most})
    check.main(*OUTPUTS)
    whole = Scoring.load("data/scenes.json")
    assert [bool(read_baseline(name).suited(whole).scenes) for name in ("ml", "auto")] == [
        most < len(positions),
        True,
    ]
    configured.configure(changes | {"generate.sources": most + 1})
    with pytest.raises(InputError, match=f"at most {most}"):
        check.main(*OUTPUTS)
