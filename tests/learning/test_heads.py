"""The gridless head, the networks that take snapshots, and what a user's own network may be."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import sigdoa
from sigdoa.learning.dataset import Dataset
from sigdoa.learning.designs import Design
from sigdoa.learning.heads import Gridless, Task, periodic_rmse
from sigdoa.learning.labels import Sigmoid
from sigdoa.learning.networks.network import Network
from sigdoa.learning.networks.subspace_net import esprit
from sigdoa.learning.networks.trained import NETWORKS, Architecture, TrainedModel
from sigdoa.learning.prediction import predict
from sigdoa.learning.snapshots import Snapshots, snapshots_for
from sigdoa.learning.training import loop
from sigdoa.learning.training.feeds import Feed
from sigdoa.learning.training.recipes import RECIPES
from sigdoa.learning.training.variants import train_variant, untrained
from sigdoa.support.settings import Array
from tests import signals

ARRAY = Array(sensors=5, spacing=0.5, fov=(-60, 60), snapshots=20)
GRIDLESS, LABEL = Gridless(kind="gridless"), Sigmoid(kind="sigmoid", grid_step=2, w=1)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "dataset.h5"
    sizes = {"grid_step": 5, "draws": 10, "validation_share": 0.05, "seed": 0}
    Design(min_separation=20, scene={"correlation": 1}, snr_db=[10], **sizes).write(path, ARRAY)
    return Dataset(path)


def trained(dataset, folder, network, head, start=None, options=(), **changes):
    kind = network if isinstance(network, str) else network.__name__
    architecture = Architecture(kind, NETWORKS.get(kind, network), dict(options))
    recipe = RECIPES["fast"].overridden(**{"batch_size": 32, "epochs": 0.2, **changes})
    draw = snapshots_for(architecture.network, dataset)
    return train_variant("test", head, architecture, dataset, recipe, 0, folder / "x", draw, start)


@given(st.integers(1, 5), st.integers(0, 2**32 - 1))
def test_the_periodic_rmse_is_the_least_over_all_pairings(sources, seed):
    estimates, truth = torch.from_numpy(np.random.default_rng(seed).normal(0, 3, (2, 50, sources)))
    orders = map(list, itertools.permutations(range(sources)))
    errors = torch.stack([torch.exp(2j * (estimates[:, k] - truth)).angle() / 2 for k in orders])
    expected = errors.square().mean(-1).sqrt().amin(0)
    torch.testing.assert_close(periodic_rmse(estimates, truth, np.pi), expected)


@pytest.mark.parametrize(("fov", "period"), [((-60, 60), 180), ((-60, 170), 360)])
def test_each_count_has_its_own_outputs_and_they_wrap_around(fov, period):
    task, angles = Task(fov, (1, 2)), torch.tensor([[10, np.nan], [-50, 30]])
    output = torch.tensor([[10.0 - period, 77, 77], [77, 30 + period, -50]]).deg2rad()
    loss = GRIDLESS.training_loss(output.requires_grad_(), angles, task)
    assert loss.item() < 1e-6 and torch.autograd.grad(loss, output)[0].isfinite().all()
    values = output.detach().numpy()
    np.testing.assert_allclose(GRIDLESS.angles(values, 1, task)[0], [10], atol=1e-3)
    np.testing.assert_allclose(GRIDLESS.angles(values, 2, task)[1], [30, -50], atol=1e-3)


def test_the_differentiable_esprit_is_exact_and_has_the_right_gradient():
    def angles(r):
        return esprit(torch.linalg.eigh(r + r.mH).eigenvectors[..., -2:], 0.5).sort().values

    r = torch.from_numpy(signals.exact([[-31, 12]], 5, 3))
    np.testing.assert_allclose(angles(r).rad2deg(), [[-31, 12]], atol=1e-8)
    assert torch.autograd.gradcheck(angles, r.requires_grad_())


def test_subspace_net_has_its_published_size():
    model = TrainedModel(Architecture("", NETWORKS["subspace_net"]), ARRAY, GRIDLESS)
    assert sum(weight.numel() for weight in model.parameters()) == 41_761


@pytest.mark.parametrize(
    ("kind", "options"),
    [("subspace_net", {"lags": 1, "width": 4, "dropout": 0.0}), ("da_music", {"width": 32})],
)
def test_a_rival_learns_coherent_sources(dataset, tmp_path, rng, kind, options):
    model, _ = trained(
        dataset, tmp_path, kind, GRIDLESS, None, options, epochs=5, learning_rate=0.02
    )
    rows = dataset.read("validation", 0, 150)
    x = Snapshots(dataset)("validation", np.arange(150), rows, rng)
    plain = sigdoa.estimate(sigdoa.covariance(x), 20, 0.5, 2, "root_music").angles
    errors = [np.sort(found) - rows.angles for found in (predict(model, 1e-4 * x), plain)]
    assert np.std(errors[0]) < np.std(errors[1]) / 2

    model.facts["gaussian"] = True
    model.save(tmp_path / "model")
    found = sigdoa.estimate(sigdoa.covariance(x), 20, 0.5, method=tmp_path / "model").angles
    assert np.std(found - rows.angles) == pytest.approx(np.std(errors[0]), rel=0.5)
    alone = sigdoa.estimate(sigdoa.covariance(x[7]), 20, 0.5, method=tmp_path / "model").angles
    np.testing.assert_allclose(alone, found[7], atol=0.01)


def test_drawn_snapshots_belong_to_their_rows_and_depend_on_the_step_alone(dataset):
    feeds = [Feed(dataset, 200, 0, torch.device("cpu"), None, Snapshots(dataset)) for _ in "ab"]
    feeds[0].batch(0)
    first, again = (feed.batch(3) for feed in feeds)
    assert torch.equal(first.data, again.data)
    exact = signals.exact(first.angles.numpy(), 10, 5, correlation=1)
    whitened = np.linalg.solve(np.linalg.cholesky(exact), first.data.numpy())
    np.testing.assert_allclose(sigdoa.covariance(whitened).mean(0), np.eye(5), atol=0.06)


class Own(Network):
    """With complex weights, and a step that bfloat16 cannot take."""

    def __init__(self, sensors, outputs):
        super().__init__()
        self.beams = torch.nn.Parameter(torch.randn(8, sensors, dtype=torch.complex64))
        self.turn = torch.nn.Parameter(torch.randn(8, dtype=torch.complex64))
        self.register_buffer("double_one", torch.ones(1, dtype=torch.complex128))
        self.output = torch.nn.Linear(8, 2 * outputs)

    def features(self, r):
        return ((self.beams.conj() @ r * self.beams).sum(-1) * self.turn).real / 100

    def forward(self, features):
        return torch.complex(*self.output(features).chunk(2, -1)).real

    def hidden_weights(self):
        return [self.beams]


@pytest.mark.parametrize("optimiser", ["adam", "muon"])
def test_a_users_network_trains_as_it_is_written(dataset, tmp_path, monkeypatch, optimiser):
    monkeypatch.setattr(loop, "has_native_bfloat16", lambda _: True)
    model, _ = trained(dataset, tmp_path, Own, LABEL, optimiser=optimiser)
    torch.manual_seed(0)
    before = Own(5, 60)
    for name in ("beams", "turn"):
        change = model.network.get_parameter(name) - before.get_parameter(name)
        assert change.real.all() and change.imag.all()
    model.save(tmp_path / "model")
    r = torch.from_numpy(signals.exact([[0, 20]], 5, 5)).to(torch.complex64)
    loaded = TrainedModel.load(tmp_path / "model", {"Own": Own})
    assert torch.equal(loaded(r), model.network(model.network.features(r)))
    assert trained(dataset, tmp_path, Own, LABEL, start_at_mean=True)[0].offset.any()


def test_training_starts_from_saved_weights_and_their_options(dataset, tmp_path):
    first, _ = trained(dataset, tmp_path, "mlp", LABEL, options={"width": 16, "scaling": "raw"})
    second, _ = trained(dataset, tmp_path, "mlp", LABEL, first, learning_rate=1e-12, forgetting=0)
    torch.testing.assert_close(second.state_dict(), first.state_dict())
    assert second.network.scaling == "raw"
    with pytest.raises(sigdoa.InputError, match=r"network\.output\.bias has another size"):
        untrained(first.architecture, ARRAY, GRIDLESS, (2,), RECIPES["fast"], first)


def test_a_saved_model_takes_any_readout(tmp_path):
    model = TrainedModel(Architecture("mlp", NETWORKS["mlp"]), ARRAY, LABEL)
    grid = LABEL.grid(ARRAY.fov)
    model.network.output.weight.data.zero_()
    model.offset = torch.logit(LABEL.target(grid, torch.tensor([-20.6, 30.6])), 1e-6).float()
    model.save(tmp_path / "model")

    def angles(**options):
        r = signals.exact([0, 20], 5, 5)
        return sigdoa.estimate(r, 20, 0.5, method=tmp_path / "model", **options).angles

    np.testing.assert_allclose(angles(), [-20.6, 30.6], atol=0.2)
    np.testing.assert_allclose(angles(readout="peaks"), [-20, 30])
    np.testing.assert_allclose(angles(readout=lambda _, grid, k: grid[None, 1 : k + 1]), [-58, -56])
    with pytest.raises(sigdoa.InputError, match="must be peaks, interpolated"):
        angles(readout="peak")
    with pytest.raises(sigdoa.InputError, match="readout applies to a model"):
        sigdoa.estimate(np.eye(5), 20, 0.5, readout="peaks")
