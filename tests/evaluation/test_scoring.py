import numpy as np
import pandas as pd
import pytest

from sigdoa.evaluation.scenes import Scene, Study
from sigdoa.evaluation.scores import resolved, score, wilson
from sigdoa.evaluation.shapes import spectrum_shapes
from sigdoa.evaluation.standings import outcomes
from sigdoa.evaluation.trials import Trials
from sigdoa.support.settings import Array

ARRAY = Array(sensors=8, spacing=0.5, fov=(-60, 60), snapshots=100)


def test_resolution_rule():
    estimates = np.array([[0.2, 1.9], [0.2, 0.9], [-1.5, 2.6], [-1.0, 3.0]])
    assert resolved(estimates, np.tile([0.0, 2.0], (4, 1))).tolist() == [True, False, False, False]


def test_misses_stay_in_the_score():
    estimates = np.array([[12.0, 10.0], [np.nan, 10.0], [np.nan, np.nan]])
    result = score(estimates, np.tile([10.0, 12.0], (3, 1)), miss_deg=3, fallback=0)
    assert result["rmse"] == pytest.approx(((4 + 100 + 144) / 6) ** 0.5)
    assert (result["miss_rate"], result["resolved"]) == pytest.approx((2 / 3, 1 / 3))


def test_a_split_blob_resolves_but_fails_the_separation():
    truth = np.tile([0.0, 2.0], (5, 1))
    result = score(np.tile([0.75, 1.25], (5, 1)), truth, 3, 0)
    assert (result["resolved"], result["separation_rmse"]) == (1, 1.5)


def test_a_peak_between_the_sources_is_a_side_lobe_and_one_top_is_one_peak():
    grid = np.arange(-10, 10, 0.25)

    def bump(centre, width=0.2):
        return np.exp(-0.5 * ((grid - centre) / width) ** 2)

    spectra = np.stack([bump(-1) + bump(1), bump(-1) + bump(1) + 0.4 * bump(0), bump(0, 2)])
    shapes = spectrum_shapes(grid, spectra, np.tile([-1.0, 1.0], (3, 1)))
    assert shapes["peaks"].tolist() == [2, 3, 1] and not shapes["error"][:2].any()
    for key in ("side_lobe", "between"):
        assert shapes[key] == pytest.approx([0, 0.4, 0], abs=1e-4)
    assert shapes["width"][2] == pytest.approx(2.355 * 2, abs=0.25)


def test_intervals_cover_the_true_rmse(rng):
    truth = np.tile([0.0, 50.0], (300, 1))
    results = [score(truth + rng.normal(size=truth.shape), truth, 3, 0) for _ in range(200)]
    assert 0.9 <= np.mean([r["rmse_low"] < 1 < r["rmse_high"] for r in results]) <= 0.99


def test_wilson_interval():
    interval = wilson("p", np.arange(100) < 90)
    assert (interval["p_low"], interval["p_high"]) == pytest.approx((0.8256, 0.9448), abs=1e-4)


def test_trials_depend_on_the_scene_and_seed_alone():
    def first(scene, seed=0):
        return next(Trials(ARRAY, scene, 5, seed).covariances())

    assert np.array_equal(
        first(Scene(separation=2, snr_db=5)), first(Scene(separation=2.0, snr_db=5.0))
    )
    assert not np.array_equal(
        first(Scene(separation=2, snr_db=5)), first(Scene(separation=2, snr_db=5), 1)
    )


def test_a_new_field_at_its_default_redraws_no_trial():
    class Richer(Scene):
        drift: float = 0.0

    def drawn(scene):
        trials = Trials(ARRAY, scene, 5, 0)
        return np.concatenate([next(trials.covariances()).ravel(), trials.angles.ravel()])

    fields = {"separation": 2, "snr_db": 5, "snr_spread_db": 3, "phase_error_deg": 5}
    assert np.array_equal(drawn(Richer(**fields)), drawn(Scene(**fields)))
    assert not np.array_equal(drawn(Richer(**fields, drift=0.1)), drawn(Scene(**fields)))


def test_a_pair_can_be_placed_beside_any_whole_degree():
    angles = Trials(ARRAY, Scene(separation=2, snr_db=5, from_whole_degree=0.1), 2000, 0).angles
    excess = angles - angles.round()
    assert np.abs(excess) == pytest.approx(0.1) and abs(excess.mean()) < 0.01
    assert len(np.unique(angles.round())) == 119 and np.diff(angles) == pytest.approx(2)


def test_a_pair_out_of_view_moves_by_whole_degrees():
    narrow = ARRAY.model_copy(update={"fov": (-30, 30)})
    assert Scene(first_angle=-48.1, separation=2, snr_db=5).on(narrow).first_angle == -28.1


def test_study_lists_advance_together_in_each_panel():
    study = Study(vary={"a": [1, 2], "b": [3, 4]}, panels={"c": [5, 6]})
    assert [(p["a"], p["b"], p["c"]) for p in study.points()] == [
        (1, 3, 5),
        (2, 4, 5),
        (1, 3, 6),
        (2, 4, 6),
    ]


def table(scene, **columns):
    return pd.DataFrame({**scene.on(ARRAY).model_dump(), "chosen": True, **columns})


@pytest.mark.parametrize(
    ("mine", "spread", "outcome"),
    [(0.5, 0.1, "wins"), (1.15, 0.1, "ties"), (1.5, 0.1, "loses"), (1.005, 0, "ties")],
)
def test_standing_is_against_the_best_rival(mine, spread, outcome):
    rmse = np.array([mine, 1, 9])
    scene = Scene(separation=2, snr_db=5)
    scores = table(
        scene, method=list("abc"), rmse=rmse, rmse_low=rmse - spread, rmse_high=rmse + spread
    )
    assert outcomes(scores, "a", ["b", "c"])[outcome] == 1
