import contextlib
from collections import Counter

import h5py
import numpy as np
import pytest
import torch
from ruamel.yaml import YAML

import sigdoa
from sigdoa.learning.dataset import Dataset
from sigdoa.learning.designs import Design, OffGrid
from sigdoa.learning.labels import Sigmoid
from sigdoa.learning.networks.trained import NETWORKS, Architecture, TrainedModel
from sigdoa.learning.pretraining import Pretrain, pretrain
from sigdoa.learning.training import feeds, loop, variants
from sigdoa.learning.training.encodings import KeptEncodings
from sigdoa.learning.training.muon import Muon, orthogonalised
from sigdoa.learning.training.optimisers import Updater
from sigdoa.learning.training.recipes import RECIPES
from sigdoa.learning.training.variants import train_variant
from sigdoa.support.settings import Array
from tests import signals

ARRAY = Array(sensors=4, spacing=0.5, fov=(-30, 30), snapshots=20)
DESIGN = Design(grid_step=20, snr_db=[0, 10], draws=400, validation_share=0.15, seed=0)
LABEL = Sigmoid(kind="sigmoid", grid_step=2, w=1)
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "dataset.h5"
    DESIGN.write(path, ARRAY)
    return Dataset(path)


@pytest.fixture(scope="module")
def defaults(request):
    return YAML(typ="safe").load(request.config.rootpath / "params.yaml")


def test_default_design_has_the_papers_size(defaults):
    sizes = Design(**defaults["generate"]).sizes(Array(**defaults["array"]))
    assert sizes == {"training": 308_550, "validation": 54_450}


def test_dataset_holds_every_pair_and_snr_equally_and_describes_itself(dataset):
    with h5py.File(dataset.path) as file:
        rows = np.concatenate([np.c_[part["angles"], part["snr_db"]] for part in file.values()])
        assert Design.model_validate_json(file.attrs["design"]) == DESIGN
    assert list(Counter(map(tuple, rows)).values()) == [400] * 12
    assert dataset.array == ARRAY


def test_dataset_is_byte_identical_when_rerun(dataset, tmp_path):
    DESIGN.write(tmp_path / "again.h5", ARRAY)
    assert (tmp_path / "again.h5").read_bytes() == dataset.path.read_bytes()


def test_dataset_statistics_match_simulated_snapshots(dataset, rng):
    samples = dataset.read("training", 0, 10**6)
    levels = samples.snr_db[:, None, None]
    formed = sigdoa.covariance(signals.snapshots(rng, samples.angles, levels, 4, 20))
    exact = signals.exact(samples.angles, levels, 4)
    upper, power = np.triu_indices(4, 1), exact[:, :1, 0].real
    stored, simulated = (
        (values - exact[:, *upper]) / power for values in (samples.upper, formed[:, *upper])
    )
    assert np.abs(stored.mean(0)).max() < 0.012
    np.testing.assert_allclose(stored.var(0), simulated.var(0), rtol=0.12)


@pytest.mark.parametrize("window_bytes", [2**29, 50_000])
def test_an_epoch_shows_each_sample_once(dataset, monkeypatch, window_bytes):
    monkeypatch.setattr(feeds, "WINDOW_BYTES", window_bytes)
    feed = feeds.Feed(dataset, 100, 0, CPU, None)
    first, second = (
        torch.cat([feed.batch(epoch * 41 + step).data[:, 0, 0].real for step in range(41)])
        for epoch in (0, 1)
    )
    stored = torch.from_numpy(dataset.read("training", 0, 10**6).diagonal[:, 0])
    assert torch.equal(first.sort().values, stored.sort().values)
    assert not torch.equal(first, second)


def test_paper_recipe_is_the_papers():
    paper = RECIPES["paper"]
    assert (paper.optimiser, paper.learning_rate, paper.batch_size) == ("adam", 1e-4, 64)
    assert (paper.epochs, paper.precision) == (500, "float32")
    assert not (paper.forgetting or paper.emphasis or paper.heads or paper.start_at_mean)


def test_a_small_file_trains_for_as_many_samples_as_the_papers_dataset():
    fast, small = RECIPES["fast"], RECIPES["fast"].for_rows(1000)
    assert 1000 * small.epochs == pytest.approx(308_550 * fast.epochs)
    assert 1000 * small.heads.after_epochs == pytest.approx(308_550 * fast.heads.after_epochs)
    assert fast.for_rows(10**6) == fast and RECIPES["paper"].for_rows(1000) == RECIPES["paper"]


def test_batches_do_not_depend_on_the_device(dataset, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (10**5, 10**5))
    devices, emphasis = (CPU, torch.device("cuda")), RECIPES["fast"].emphasis
    cpu, gpu = (feeds.Feed(dataset, 100, 0, device, emphasis) for device in devices)
    gpu.device = CPU
    for step in (0, 20, 45):
        assert torch.equal(cpu.batch(step).data, gpu.batch(step).data)


def test_emphasis_favours_close_pairs_and_high_snrs_and_keeps_each_counts_share():
    angles = np.array([[0, 1], [0, 4], [0, np.nan], [9, np.nan]] * 2)
    weights = feeds.Emphasis(close_share=0.5, snr_ratio=3).weights(angles, np.repeat([-15, 5], 4))
    np.testing.assert_allclose(weights, np.outer([1, 3], [1.3, 0.7, 1, 1]).ravel())


def test_resampling_draws_each_as_often_as_its_weight_says(rng):
    weights = rng.exponential(size=500)
    drawn = np.bincount(feeds.resampled(weights, rng), minlength=500)
    assert drawn.sum() == 500 and np.abs(drawn - weights / weights.mean()).max() < 1


def short(name, **changes):
    return RECIPES[name].overridden(
        **{"validation_samples": 16, "batch_size": 16, "epochs": 0.08, **changes}
    )


@pytest.mark.parametrize(
    ("name", "phase", "last", "resumed_at"),
    [
        ("paper", "test", 14, "test: resuming at step 10"),
        ("fast", "test", 14, "test: resuming at step 10"),
        ("fast", "test's heads", 3, "test: resuming at step 21 of 21"),
        ("fast", "test's heads", 14, "test's heads: resuming at step 10"),
    ],
)
def test_interrupted_training_ends_with_the_same_weights(
    dataset, tmp_path, monkeypatch, capsys, name, phase, last, resumed_at
):
    def train():
        return train_variant(
            "test", LABEL, Architecture(), dataset, short(name), 0, tmp_path / "run.pt"
        )

    whole, curve = train()
    assert curve[-1]["validation"] < curve[0]["validation"]
    assert "will take about" in capsys.readouterr().err
    take_step = loop._take_step

    def dying(job, step, device):
        if (job.name, step) == (phase, last):
            raise KeyboardInterrupt
        return take_step(job, step, device)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "_take_step", dying)
        train()
    resumed, resumed_curve = train()
    assert resumed_at in capsys.readouterr().err
    assert resumed_curve == curve
    torch.testing.assert_close(
        resumed.network.state_dict(), whole.network.state_dict(), rtol=0, atol=0
    )


@pytest.mark.parametrize("name", ["paper", "fast"])
def test_a_step_reads_nothing_back_from_the_device(dataset, tmp_path, monkeypatch, name):
    """The `meta` device holds no values, so whatever would make a GPU wait fails on it."""
    meta, changed = torch.device("meta"), []

    def two_steps(network, phases, checkpoint):
        for job in (phase() for phase in phases):
            # PyTorch's fused Adam has no `meta` kernel.
            for optimiser in job.updater.optimisers:
                if not isinstance(optimiser, Muon):
                    monkeypatch.setattr(optimiser, "step", lambda: changed.append(True))
            for step in range(2):
                job.training_loss(step).backward()
                job.updater.update(step)
        return [{"samples": 0}]

    # The kept samples' angles are read once, before the head phase's first step.
    monkeypatch.setattr(torch.Tensor, "cpu", lambda x: torch.rand(x.shape).cumsum(-1))
    monkeypatch.setattr(variants, "in_precision", lambda *_: contextlib.nullcontext())
    monkeypatch.setattr(variants, "best_device", lambda: meta)
    monkeypatch.setattr(variants, "train", two_steps)
    model, _ = train_variant(
        "test", LABEL, Architecture(), dataset, short(name), 0, tmp_path / "run.pt"
    )
    assert len(changed) == {"paper": 2, "fast": 4}[name] and model.network.bias.is_meta


def test_the_head_phase_lowers_the_loss_and_changes_only_the_heads(dataset, tmp_path):
    (before, first), (after, second) = (
        train_variant("test", LABEL, Architecture(), dataset, recipe, 0, tmp_path / "run.pt")
        for recipe in (short("fast", heads=None), short("fast"))
    )
    old, new = before.state_dict(), after.state_dict()
    changed = {name.split(".")[1] for name in old if not torch.equal(old[name], new[name])}
    assert changed == {"heads", "outputs", "bias"}
    assert second[: len(first)] == first and second[-1]["validation"] < first[-1]["validation"]
    assert second[-1]["samples"] == after.facts["samples"] + after.facts["head_samples"]


class Joint(Sigmoid):
    def loss(self, output, target):
        return (self.activation(output) - target).mean(-1).square().mean()


@pytest.mark.parametrize(
    "label", [LABEL, Joint(kind="Joint", grid_step=2, w=1)], ids=["mse", "own"]
)
def test_each_head_is_taught_its_own_samples_sector(dataset, label):
    """A pass over the kept encodings has the loss that the whole network has on the same draws."""
    model = TrainedModel(Architecture(), ARRAY, label).eval()
    samples = feeds.Feed(dataset, 200, 0, CPU, None).batch(0)
    kept = KeptEncodings(model, label, [samples], feeds.Emphasis(0, 1), 200, 0)
    loss, rows = kept.loss(0), kept._shuffled(0)
    output, target = model(samples.data), label.mixed_target(samples.angles, model.task)
    if label.pointwise:
        owners = model.network.head_of_outputs()
        output, target = (whole.gather(0, rows[:, owners]) for whole in (output, target))
        at_the_edge = samples.angles[:, 0] == -30  # in the first head's sector
        assert at_the_edge[rows[:, 0]].float().mean() > 0.8 > at_the_edge.float().mean()
    torch.testing.assert_close(loss, label.loss(output, target))
    assert label.pointwise == (label is LABEL)


def test_a_network_without_separate_heads_trains_whole(dataset, tmp_path):
    mlp = Architecture("mlp", NETWORKS["mlp"], {"width": 32})
    model, curve = train_variant("test", LABEL, mlp, dataset, short("fast"), 0, tmp_path / "run.pt")
    assert model.facts["head_samples"] == 0 and curve[-1]["validation"] < curve[0]["validation"]


def test_float32_training_rounds_nothing_to_a_shorter_type(dataset, tmp_path, monkeypatch):
    seen, take_step = set(), loop._take_step
    backends = (torch.backends.cudnn.conv, torch.backends.cuda.matmul)
    before = [backend.fp32_precision for backend in backends]

    def watching(job, step, device):
        seen.update(backend.fp32_precision for backend in backends)
        seen.update(own.dtype for own in job.updater.optimisers if isinstance(own, Muon))
        return take_step(job, step, device)

    monkeypatch.setattr(loop, "_take_step", watching)
    recipe = short("fast", precision="float32", epochs=0.01)
    train_variant("test", LABEL, Architecture(), dataset, recipe, 0, tmp_path / "run.pt")
    assert seen == {"ieee", torch.float32}
    assert [backend.fp32_precision for backend in backends] == before


@pytest.mark.parametrize("steps", [100, 400])
def test_weight_decay_shrinks_matrices_alike_in_a_run_of_any_length(steps):
    matrix, vector = weights = [torch.ones(2, 2), torch.ones(2)]
    updater = Updater(weights, [], "muon", 0.1, steps, "float32", forgetting=1)
    for step in range(steps):
        matrix.grad, vector.grad = map(torch.zeros_like, weights)
        updater.update(step)
    assert matrix.mean().item() == pytest.approx(np.exp(-1), rel=0.03) and vector.mean() == 1


def test_nan_loss_stops_training(dataset, tmp_path):
    recipe = short("paper", learning_rate=1e30)
    with pytest.raises(sigdoa.InputError, match="NaN"):
        train_variant("test", LABEL, Architecture(), dataset, recipe, 0, tmp_path / "run.pt")


def test_off_grid_draws_are_continuous_and_in_view(tmp_path):
    off_grid = OffGrid(min_separation=0.25, snr_db=(0, 5), budget=0.5)
    DESIGN.write_off_grid(tmp_path / "x.h5", ARRAY, off_grid)
    angles = Dataset(tmp_path / "x.h5").read("training", 0, 10**6).angles
    assert len(angles) == 2040 and np.abs(angles).max() <= 30 and np.diff(angles).min() >= 0.2499
    assert (angles % 1).std() == pytest.approx(12**-0.5, abs=0.02)


def test_training_draws_its_counts_and_its_scene_from_the_design(tmp_path):
    changes = {"sources": [1, 3], "snr_db": [10], "scene": {"power_difference_db": [0, 10]}}
    DESIGN.model_copy(update=changes).write(tmp_path / "x.h5", ARRAY)
    samples = Dataset(tmp_path / "x.h5").read("training", 0, 10**6)
    counts = np.isfinite(samples.angles).sum(-1)
    for count, power in [(1, 1 + 55), (3, 1 + 55 + 20)]:
        assert (counts == count).mean() == pytest.approx(0.5, abs=0.04)
        assert samples.diagonal[counts == count].mean() == pytest.approx(power, rel=0.08)


def test_pretraining_learns(defaults, tmp_path):
    population = {**defaults["pretrain"]["population"], "sensors": [4]}
    changes = {"steps": 20, "groups": 1, "group_size": 8, "population": population}
    _, curve = pretrain(Pretrain(**{**defaults["pretrain"], **changes}), tmp_path / "run.pt")
    assert curve[-1]["validation"] < curve[0]["validation"]


@pytest.mark.parametrize("shape", [(128, 128), (128, 512)])
@pytest.mark.parametrize("rank", [1, 40, 128])
def test_orthogonalising_applies_the_quintic_to_each_singular_value(shape, rank):
    torch.manual_seed(0)
    left = torch.randn(shape[0], rank) * torch.logspace(0, -3, rank)
    matrix = left @ torch.randn(rank, shape[1])
    u, values, vh = torch.linalg.svd(matrix.double() / matrix.norm(), full_matrices=False)
    for _ in range(5):
        values = 3.4445 * values - 4.7750 * values**3 + 2.0315 * values**5
    expected = (u * values) @ vh
    assert torch.dist(orthogonalised(matrix[None])[0], expected) < 0.02 * expected.norm()


def test_muon_matches_pytorchs():
    torch.manual_seed(0)
    mine, theirs = ([torch.zeros(shape) for shape in [(8, 24), (24, 8), (8, 24)]] for _ in "ab")
    reference = torch.optim.Muon(theirs, 0.1, weight_decay=0, adjust_lr_fn="match_rms_adamw")
    optimiser = Muon(mine, 0.1, torch.float32)
    for _ in range(3):
        for first, second in zip(mine, theirs, strict=True):
            first.grad = torch.randn_like(first)
            second.grad = first.grad.clone()
        optimiser.step()
        reference.step()
    torch.testing.assert_close(mine, theirs, atol=0.006, rtol=0)
    assert mine[0].std() > 0.03
