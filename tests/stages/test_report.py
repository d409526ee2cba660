import re

import pandas as pd
import pytest

from sigdoa import InputError
from sigdoa.plots.sweeps import sweep_figure
from stages.reporting.figures import MOST_CURVES, rows_of, split
from stages.sweep import summarise


def test_every_figure_has_a_pdf_of_a_journals_width_with_truetype_fonts(request):
    reports = request.config.rootpath / "reports"
    pictures = list(reports.glob("figures/*.png"))
    assert len(pictures) > 4
    for picture in pictures:
        pdf = (reports / "print" / f"{picture.stem}.pdf").read_bytes()
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf
        assert round(float(re.search(rb"/MediaBox \[ 0 0 (\S+)", pdf)[1]) / 72, 2) in (3.5, 7.16)


@pytest.mark.parametrize("shared", [0, 1, 3, 9])
@pytest.mark.parametrize("methods", [1, 6, 7, 11, 30])
def test_no_panel_is_crowded_and_no_method_is_lost(methods, shared):
    own, common = [f"a{n}" for n in range(methods)], [f"b{n}" for n in range(shared)]
    panels = split(own, common)
    assert max(map(len, panels)) <= MOST_CURVES
    assert {name for panel in panels for name in panel} == {*own, *common}


def test_a_panel_leaves_out_a_method_that_the_study_did_not_score():
    table = pd.DataFrame({"method": [*"aaaa", *"bb", "c"], "rmse": 1.0})
    assert rows_of(table, ["rmse", "counted"], [["a", "c"], ["d"]], ["b"]) == [("rmse", ["a", "b"])]


def test_a_sweep_pools_seeds_and_nothing_else():
    settings = pd.DataFrame(
        {"train.seed": [0, 1, 0, 0], "labels.a.w": [1, 1, 2, 2], "train.epochs": [1, 1, 1, 4]}
    )
    metrics = pd.DataFrame({"a.rmse": [0.2, 0.4, 0.5, 0.1]})
    table = summarise(settings, metrics, "rmse", "labels.a.w")
    assert table["runs"].tolist() == [2, 1, 1] and table["series"].nunique() == 2
    assert table.loc[0, ["min", "mean", "max"]].tolist() == pytest.approx([0.2, 0.3, 0.4])
    with pytest.raises(InputError, match=r"try labels\.a\.w"):
        summarise(settings, metrics, "rmse", "labels.a.v")


def test_a_sweeps_figure_is_in_words_and_shows_a_name_with_an_underscore():
    settings = pd.DataFrame({"labels.a.w": [1, 2, 1, 2], "train.epochs": [1, 1, 4, 4]})
    table = summarise(settings, pd.DataFrame({"a.close": [4, 3, 2, 1]}), "close", "labels.a.w")
    headline = {"metric": "rmse", "scene": {"separation": 2, "snr_db": 5}}
    [axis] = sweep_figure(table, "labels.a.w", "close", headline, {"a": "_mine"}).axes
    assert axis.get_xlabel().endswith("_mine: step width w (°)") and axis.get_ylabel() == "RMSE (°)"
    assert axis.get_title() == "Separation 2°, SNR 5 dB, placed at random"
    legend = [text.get_text()[1:] for text in axis.get_legend().texts]
    assert legend == ["_mine; Training: epochs 1", "_mine; Training: epochs 4"]
