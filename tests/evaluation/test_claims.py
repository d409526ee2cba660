import pandas as pd
import pytest

from sigdoa.evaluation.claims import judge_claims, repeat_verdicts
from sigdoa.evaluation.results import PAPER_LABELS, PAPER_SNRS, Results
from sigdoa.evaluation.scenes import Scene, Study
from sigdoa.evaluation.standings import better_readouts
from sigdoa.evaluation.summary import summary
from sigdoa.support.settings import Array

ARRAY = Array(sensors=16, spacing=0.5, fov=(-60, 60), snapshots=1000)
NO_REPEATS = pd.DataFrame(columns=["run", "claim", "verdict"])
NO_CURVES = pd.DataFrame(columns=["method", "samples", "distance"])
LOWEST = "At 2° the sigmoid has the lowest RMSE"
CERTAIN = "At 5 dB the sigmoid resolves 1° with probability 1"
FLOOR = [9, 1, 0.1, 0.1, 0.1, 0.1]


def rows(method, separation, column, values, readout="peaks"):
    """At the highest of the paper's SNRs."""
    for snr_db, value in zip(PAPER_SNRS[-len(values) :], values, strict=True):
        scene = Scene(first_angle=-48.1, separation=separation, snr_db=snr_db).on(ARRAY)
        scores = dict.fromkeys([column, f"{column}_low", f"{column}_high"], value)
        own = {"method": method, "readout": readout, "chosen": readout == "peaks"}
        yield scene.model_dump() | own | scores


def results(rmse=(), resolved=(), side_lobes=(), more=()):
    """From each method's RMSEs at 2°, probabilities at 1°, and side lobe."""
    table = [row for name, curve in dict(rmse).items() for row in rows(name, 2, "rmse", curve)]
    table += [row for name, p in dict(resolved).items() for row in rows(name, 1, "resolved", [p])]
    scores = pd.DataFrame([*table, *more])
    shapes = {name: pd.DataFrame({"side_lobe": [x]}) for name, x in dict(side_lobes).items()}
    shapes = {name: part.assign(error=0, peaks=2, width=1) for name, part in shapes.items()}
    families = {
        name: "label" if name in PAPER_LABELS else "classical" if name == "music" else "limit"
        for name in [*scores["method"], *shapes]
    }
    bounds = scores.assign(bound=1.0)
    return Results(ARRAY, families, scores, bounds, Scene(separation=2, snr_db=5), {}, shapes)


def judged(of, repeats=NO_REPEATS):
    return judge_claims(of, repeats).set_index("claim")


@pytest.mark.parametrize(
    ("music", "verdict"),
    [([40] * 6, "reproduced"), ([40] * 5 + [6], "in part"), ([6] * 6, "not reproduced")],
)
def test_a_claim_is_judged_along_its_curve(music, verdict):
    row = judged(results({"music": music})).loc["At 2° MUSIC fails by tens of degrees"]
    assert (row["verdict"], row["limit_verdict"], row["depends_on_run"]) == (verdict, verdict, "no")
    assert row["measured"].startswith("5 of 6") == (verdict == "in part")


@pytest.mark.parametrize(("floor", "verdict"), [(0.1005, "reproduced"), (0.12, "in part")])
def test_a_hair_behind_is_no_loss(floor, verdict):
    rivals = dict.fromkeys(["gaussian", "hard", "bce", "music"], FLOOR)
    own = results(rivals | {"sigmoid": [9, 0.2, 0.1, 0.1, 0.1, floor]})
    assert judged(own).loc[LOWEST, "verdict"] == verdict
    [standing, _] = summary(own, judged(own), NO_CURVES)
    assert "wins at 1 of 6" in standing and "factor of 5.0, at -15 dB" in standing


@pytest.mark.parametrize(("lobe", "verdict"), [(0.001, "not reproduced"), (0.2, "reproduced")])
def test_a_ripple_is_no_side_lobe(lobe, verdict):
    lobes = {"sigmoid": 0, "hard": lobe, "bce": lobe, "music": lobe}
    claim = "The hard, BCE and MUSIC spectra have higher side lobes than the sigmoid's"
    assert judged(results({"music": [1]}, side_lobes=lobes)).loc[claim, "verdict"] == verdict


def test_perfect_training_is_judged_by_the_limits_alone():
    both = judged(results(resolved={"sigmoid": 0.9, "sigmoid_limit": 1})).loc[CERTAIN]
    assert (both["verdict"], both["limit_verdict"]) == ("not reproduced", "reproduced")
    assert judged(results(resolved={"sigmoid": 1})).loc[CERTAIN, "limit_verdict"] == "not measured"


def test_a_repeat_counts_only_for_the_models_that_it_retrained():
    rivals = {"gaussian": 0, "hard": 0, "bce": 0, "music": 0}
    repeats = pd.concat(
        repeat_verdicts(results(resolved={"sigmoid": p, "music": 0})).assign(run=run)
        for run, p in [("a", 1), ("b", 0.5)]
    )
    assert set(repeats["claim"]) == {CERTAIN}
    depends = judged(results(resolved={"sigmoid": 1, **rivals}), repeats)["depends_on_run"]
    assert depends[CERTAIN] == "yes: b"
    assert depends["At 5 dB every other method fails to resolve 1°"] == "not repeated"


@pytest.mark.parametrize(
    ("resolved", "opening"), [(1, "result holds in this run"), (0.5, "holds in part in this run")]
)
def test_the_summary_follows_the_results_and_counts_only_what_was_measured(resolved, opening):
    own = results({"sigmoid": [0.1, 0.1]}, {"sigmoid": resolved})
    first, last = summary(own, judged(own), NO_CURVES)
    assert opening in first
    assert last.startswith(f"Of the 2 claims that this run measures, {1 + (resolved == 1)} hold")


def test_a_crippling_readout_is_found_and_a_study_can_replace_it():
    others = [*rows("bce", 2, "rmse", [0.5], "highest_bins"), *rows("hard", 2, "rmse", [0.01], "x")]
    own = results({"bce": [20], "hard": [0.1]}, more=others)
    fields = {"vary": {"snr_db": [5]}, "fixed": {"separation": 2, "first_angle": -48.1}}
    assert better_readouts(own, own.study(Study(**fields))) == {"bce": "highest_bins"}
    mended = own.study(Study(**fields, readouts={"bce": "highest_bins"}))
    assert sorted(mended["rmse"]) == [0.1, 0.5] and not better_readouts(own, mended)
