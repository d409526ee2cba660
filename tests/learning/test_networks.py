import json
import math

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import sigdoa
from sigdoa.estimators.auto import network
from sigdoa.estimators.auto.network import WEIGHTS
from sigdoa.learning.labels import Sigmoid
from sigdoa.learning.networks.hmc_vit import Block, HmcVit, TokenLinear, class_tokens
from sigdoa.learning.networks.trained import NETWORKS, Architecture, TrainedModel
from sigdoa.learning.prediction import predicted_labels
from sigdoa.learning.pretraining import SectorNet, label_increments
from sigdoa.learning.training.recipes import RECIPES
from sigdoa.support.settings import Array
from tests import signals


@pytest.mark.parametrize(("outputs", "size"), [(121, 2_410_976), (480, 2_503_239)])
def test_backbone_has_the_published_size(outputs, size):
    assert sum(p.numel() for p in HmcVit(16, outputs).parameters()) == size


@pytest.mark.parametrize("outputs", [121, 480, 15])
def test_each_output_depends_on_its_own_heads_token_alone(outputs):
    network, tokens = HmcVit(4, outputs), torch.randn(1, 8, 128)
    for head in range(8):
        moved = tokens + torch.eye(8)[head, :, None]
        changed = (network.decode(moved) != network.decode(tokens))[0]
        assert torch.equal(changed, network.head_of_outputs() == head)


def test_block_is_standard_attention_and_the_last_skips_only_patches():
    torch.manual_seed(0)
    block, tokens = Block(0, original=False), torch.randn(2, 28, 128)
    standard = torch.nn.MultiheadAttention(128, 8, batch_first=True)
    standard.in_proj_weight.data = torch.cat([block.query.weight, block.key_value.weight])
    standard.in_proj_bias.data = torch.cat([block.query.bias, block.key_value.bias])
    standard.out_proj.load_state_dict(block.merge.state_dict())
    torch.testing.assert_close(block.attend(tokens, tokens), standard(tokens, tokens, tokens)[0])
    torch.testing.assert_close(block(tokens, last=True), class_tokens(block(tokens, last=False)))


def test_the_original_scales_attention_after_its_softmax():
    torch.manual_seed(0)
    block, tokens = Block(0, original=True), torch.randn(2, 28, 128)
    parts = [block.query(tokens), *block.key_value(tokens).chunk(2, -1)]
    query, key, value = (part.view(2, 28, 8, 16).transpose(1, 2) for part in parts)
    heads = (query @ key.mT).softmax(-1) / math.sqrt(128) @ value
    expected = block.merge(heads.transpose(1, 2).flatten(2))
    torch.testing.assert_close(block.attend(tokens, tokens), expected)


def test_the_paper_recipe_drops_out_and_starts_where_the_original_does():
    torch.manual_seed(0)
    network, dropped = HmcVit(16, 121, **RECIPES["paper"].network_options["hmc_vit"]), []
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout):
            module.register_forward_hook(lambda own, _, x: dropped.append((own.p, *x.shape)))
    network(torch.randn(2, 3, 120))
    assert dropped == [(0.25, 2, 28, 128), (0.25, 8, 2, 512), (0.25, 8, 2, 256)]
    assert [block.drop_path for block in network.encoder] == [0.2] * 4
    for tokens in (network.classes, network.positions):
        assert tokens.std().item() == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("batch", [1, 20])
def test_token_linear_is_a_linear_layer(batch):
    torch.manual_seed(0)
    layer, tokens = TokenLinear(6, 10), torch.randn(batch, 7, 6)
    torch.testing.assert_close(layer(tokens), tokens @ layer.weight.T + layer.bias)


def test_sector_net_turns_with_the_sources(rng):
    r = sigdoa.covariance(signals.snapshots(rng, [[3, 9]], 0, 11))
    ramp = np.exp(-1j * np.arange(11) * 3 * math.pi / 11)  # three sectors
    plain, turned = (
        network.logits(network.shipped_weights(), network.features(*np.linalg.eigh(m), 1000, 2))
        for m in (r, r * np.outer(ramp, ramp.conj()))
    )
    np.testing.assert_allclose(turned, np.roll(plain, 3 * network.BINS, 1), atol=0.01)


def test_sector_net_is_the_same_function_in_training_and_in_use(rng):
    trained, views = SectorNet(), rng.normal(size=(2, 12, 29)).astype(np.float32)
    weights = {name: tensor.numpy() for name, tensor in trained.state_dict().items()}
    expected = trained(torch.from_numpy(views)).detach()
    np.testing.assert_allclose(network.logits(weights, views), expected, atol=1e-5)


def test_label_increments_sum_to_one_across_the_seam():
    increments = label_increments(torch.tensor([[0.0, 0.9995, 0.48]]), 8, 0.4)
    assert increments.sum().item() == pytest.approx(1, abs=1e-5)


def test_shipped_weights_are_small():
    assert WEIGHTS.stat().st_size < 2_000_000


@pytest.fixture
def model_file(tmp_path):
    array = Array(sensors=5, spacing=0.5, fov=(-60, 60), snapshots=100)
    label = Sigmoid(kind="sigmoid", grid_step=1, w=0.2)
    model = TrainedModel(Architecture(), array, label).eval()
    model.facts = {"off_grid": True}
    model.save(tmp_path / "model.safetensors")
    return model, tmp_path / "model.safetensors"


def test_saved_model_gives_the_same_curves(model_file):
    model, path = model_file
    r = signals.exact([[0, 20]], 5, 5)
    assert np.array_equal(predicted_labels(TrainedModel.load(path), r), predicted_labels(model, r))


def test_a_format_1_model_gives_the_same_curves(model_file):
    model, path = model_file
    header = {
        "format_version": 1,
        "architecture": "hmc_vit",
        "array": {"sensors": 5, "spacing": 0.5, "fov": [-60, 60], "snapshots": 100},
        "label": {"kind": "sigmoid", "grid_step": 1, "w": 0.2},
        "scaling": "raw",
        "training": {"off_grid": True},
    }
    save_file(model.network.state_dict(), path, {"sigdoa": json.dumps(header)})
    r = signals.exact([[0, 20]], 5, 5)
    assert np.array_equal(predicted_labels(TrainedModel.load(path), r), predicted_labels(model, r))


@pytest.mark.parametrize("sensors", [3, 9])
@pytest.mark.parametrize("kind", ["hmc_vit", "low_snr_cnn", "mlp"])
def test_a_covariance_network_fits_small_arrays_and_with_unit_scaling_ignores_the_snr(
    kind, sensors
):
    network = NETWORKS[kind](sensors, 24, scaling="unit").eval()
    r = torch.from_numpy(np.stack([signals.exact([3, 21], snr, sensors) for snr in (-10, 20)]))
    faint, strong = features = network.features(r.to(torch.complex64))
    torch.testing.assert_close(faint[:2], strong[:2], atol=1e-4, rtol=0)
    assert network(features).shape == (2, 24)


def test_the_low_snr_cnn_has_its_published_size():
    with torch.device("meta"):
        size = sum(p.numel() for p in NETWORKS["low_snr_cnn"](16, 121).parameters())
    assert size == pytest.approx(28.2e6, abs=0.05e6)


def test_model_ignores_the_input_scale(model_file):
    r = signals.exact([0, 20], 5, 5)
    found = [sigdoa.estimate(r * s, 100, 0.5, method=model_file[1]).angles for s in (1, 1e9)]
    np.testing.assert_allclose(*found, atol=1e-3)


def test_a_model_is_loaded_once_until_its_file_changes(model_file, monkeypatch):
    model, path = model_file
    r, load, loads = signals.exact([0, 20], 5, 5), TrainedModel.load, []
    monkeypatch.setattr(TrainedModel, "load", lambda path, code: loads.append(path) or load(path))
    first, again = (sigdoa.estimate(r, 100, 0.5, method=path).angles for _ in range(2))
    assert len(loads) == 1 and np.array_equal(first, again)
    model.network.bias.data = torch.linspace(-30, 30, 120)
    model.save(path)
    assert np.abs(sigdoa.estimate(r, 100, 0.5, method=path).angles).max() < 5 < np.abs(first).max()


@pytest.mark.parametrize(("sensors", "spacing"), [(6, 0.5), (5, 0.4)])
def test_model_for_another_array_is_refused(model_file, sensors, spacing):
    with pytest.raises(sigdoa.InputError, match="another array"):
        sigdoa.estimate(np.eye(sensors), 100, spacing, method=model_file[1])


def test_foreign_and_future_files_are_refused(tmp_path):
    (tmp_path / "junk").write_bytes(b"not a model")
    header = {"sigdoa": '{"format_version": 3, "architecture": "hmc_vit"}'}
    save_file({"w": torch.zeros(1)}, tmp_path / "future", header)
    for path, cause in [
        (tmp_path / "junk", "not a model"),
        (tmp_path / "future", "newer"),
        (WEIGHTS, "no model from `dvc repro`"),
    ]:
        with pytest.raises(sigdoa.InputError, match=cause):
            TrainedModel.load(path)
