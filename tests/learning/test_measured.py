"""A user's own file of observations."""

import h5py
import numpy as np
import pytest

import sigdoa
from sigdoa.evaluation.scenes import Scene
from sigdoa.evaluation.trials import measured_trials
from sigdoa.io.labelled import open_labelled
from sigdoa.learning.dataset import Dataset, unpack
from sigdoa.learning.designs import Design
from sigdoa.learning.measured import write_measured
from sigdoa.learning.snapshots import Snapshots
from sigdoa.support.settings import Array
from tests import signals

ARRAY = Array(sensors=4, spacing=0.5, fov=(-60, 60), snapshots=200)
ANGLES = np.c_[np.linspace(20, 50, 40), np.linspace(-50, -10, 40)]
X = signals.snapshots(np.random.default_rng(0), ANGLES, 20, 4, 200)
R = sigdoa.covariance(X)


def saved(path, **columns):
    with h5py.File(path, "w") as file:
        for name, values in columns.items():
            if values is not None:
                file[name] = values
    return path


def converted(path, **fields):
    unused = {"grid_step": 1, "snr_db": [0], "draws": 1, "seed": 0}
    design = Design(file=str(path), validation_share=0.25, **unused, **fields)
    write_measured(path.with_name("dataset.h5"), design, ARRAY, False)
    return Dataset(path.with_name("dataset.h5"))


def replaced(values, index, value):
    changed = values.copy()
    changed[index] = value
    return changed


@pytest.mark.parametrize(
    ("columns", "named"),
    [
        ({"angles": None}, "the column angles is missing"),
        ({"covariances": None}, "the column covariances is missing"),
        ({"angles": ANGLES.T}, r"angles must be \[40, sources\], not \[2, 40\]"),
        ({"angles": ANGLES.astype("S8")}, "angles must hold real numbers"),
        ({"angles": 3.0}, "angles must be"),
        ({"angles": replaced(ANGLES, 7, np.nan)}, r"angles\[7\] has no source"),
        ({"angles": replaced(ANGLES, (8, 0), np.inf)}, r"angles\[8\] is outside array.fov"),
        ({"angles": ANGLES[:, 0]}, r"angles have \[1\] sources; set generate.sources"),
        ({"covariances": R.real}, "covariances must hold complex numbers"),
        ({"covariances": X}, r"covariances must be \[rows, 4, 4\]"),
        ({"covariances": R[:0]}, "covariances must be"),
        ({"covariances": replaced(R, (9, 0, 0), np.nan)}, r"covariances\[9\] holds NaN"),
        ({"covariances": replaced(R, 3, 0)}, r"covariances\[3\] is all zeros"),
        ({"covariances": replaced(R, (5, 0, 1), 0)}, r"covariances\[5\] is not Hermitian"),
        ({"covariances": replaced(R, 6, -R[6])}, r"covariances\[6\] has a negative eigenvalue"),
        ({"snapshots": X.mT}, r"snapshots must be \[rows, 4, snapshots\]"),
        ({"snapshots": X[..., :9]}, "snapshots are 9 long; set array.snapshots"),
        ({"snr_db": np.zeros(3)}, r"snr_db must be \[40\]"),
        ({"test/angles": ANGLES}, "no group training"),
    ],
)
def test_a_malformed_file_gets_one_line_that_names_the_column(tmp_path, columns, named):
    path = saved(tmp_path / "own.h5", **{"covariances": R, "angles": ANGLES, **columns})
    with pytest.raises(sigdoa.InputError, match=named) as caught:
        converted(path)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("form", ["covariances", "snapshots", "matlab"])
def test_rows_keep_their_angles_at_any_scale_and_in_any_form(tmp_path, rng, form):
    scale = rng.lognormal(-9, 3, (40, 1, 1))
    columns = {
        "covariances": {"covariances": R * scale},
        "snapshots": {"snapshots": (X * scale).astype(np.complex64)},
        "matlab": {"snapshots": (X * scale).view([("real", float), ("imag", float)])},
    }[form]
    dataset = converted(saved(tmp_path / "own.h5", angles=ANGLES, note="text", **columns))
    assert dataset.sizes == {"training": 30, "validation": 10}
    stored, rows = dataset.read("training", 0, 30), np.array([9, 2, 9, 29])
    assert (np.diff(stored.angles[:, 0]) < 0).any()
    r = unpack(stored)
    np.testing.assert_allclose(np.linalg.eigvalsh(r)[:, :2].mean(-1), 1, rtol=1e-3)
    np.testing.assert_allclose(
        sigdoa.estimate(r, 200, 0.5, 2, "ml").angles, stored.angles, atol=0.4
    )
    x = Snapshots(dataset)("training", rows, type(stored)(*(c[rows] for c in stored)), rng)
    np.testing.assert_allclose(sigdoa.covariance(x), r[rows], atol=0.01)


def test_groups_decide_the_split_and_a_scene_picks_its_rows(tmp_path):
    parts = {"training": slice(25), "validation": slice(25, 30), "test": slice(30, 40)}
    whole = {
        "covariances": R,
        "angles": replaced(ANGLES, (30, 0), np.nan),
        "snr_db": np.arange(40) % 2,
    }
    columns = {f"{g}/{name}": own[rows] for g, rows in parts.items() for name, own in whole.items()}
    path = saved(tmp_path / "own.h5", **columns)
    assert converted(path).sizes == {"training": 25, "validation": 5}
    rows = open_labelled(path, ARRAY, "test", shared=True)
    trials = measured_trials(ARRAY, Scene(file="own.h5", snr_db=0), rows, 0)
    np.testing.assert_array_equal(trials.angles, ANGLES[32::2, ::-1])
    np.testing.assert_allclose(
        sigdoa.covariance(next(trials.samples())), next(trials.covariances())
    )
    with pytest.raises(sigdoa.InputError, match="no row to score on has 3 angles"):
        measured_trials(ARRAY, Scene(file="own.h5", sources=3), rows, 0)
