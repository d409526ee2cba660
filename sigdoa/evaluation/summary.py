"""The sentences that open the report. One whose figures a run did not measure is left out."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import pandas as pd

from sigdoa.evaluation.claims import ABOUT_0_2, CERTAIN, FAILS, HOLDS, IN_PART, MUCH, lead
from sigdoa.evaluation.results import PAPER_LABELS, PAPER_SNRS, Results, beats, limit_of, listed
from sigdoa.evaluation.scenes import Scene

_LABELS = {
    "sigmoid": "the sigmoid",
    "gaussian": "the Gaussian",
    "hard": "the hard label",
    "bce": "BCE",
}


def _headline(results: Results) -> str:
    rmse, resolved = results.paper("sigmoid", 2)["rmse"], results.paper("sigmoid", 1)["resolved"]
    verdict = ["does not hold", "holds in part", "holds"][
        sum(map(int, [rmse <= ABOUT_0_2, resolved >= CERTAIN]))
    ]
    return (
        f"The paper's main result {verdict} in this run. At its angle and 5 dB, the sigmoid label "
        f"places two sources 2° apart with an RMSE of {rmse:.2f}° (the paper has about 0.2°), and "
        f"resolves 1° in {100 * resolved:.0f} % of trials."
    )


def _standing(results: Results) -> str:
    leads = {snr: lead(results, "sigmoid", 2, snr) for snr in PAPER_SNRS}
    wins, losses = sum(x > 1 for x in leads.values()), sum(x < 1 for x in leads.values())
    widest = max(leads, key=leads.__getitem__)
    return (
        f"Against the best of the paper's other methods at 2°, the sigmoid wins at "
        f"{wins} of {len(leads)} SNRs, ties at {len(leads) - wins - losses} and loses at {losses}"
        + f"; its widest lead is a factor of {leads[widest]:.1f}, at {widest} dB" * bool(wins)
        + "."
    )


def _after_perfect_training(results: Results) -> str:
    def beaten_at(label: str) -> int:
        pairs = (
            [results.paper(limit_of(name), 2, snr) for name in ("sigmoid", label)]
            for snr in PAPER_SNRS
        )
        return sum(beats(*pair) for pair in pairs)

    counts = [f"{_LABELS[label]} at {beaten_at(label) or 'none'}" for label in PAPER_LABELS[1:]]
    return f"If all were trained perfectly, it would beat {listed(counts)} of the SNRs."


def _learning(curves: pd.DataFrame) -> str:
    last = curves.groupby("method")["distance"].last()
    left = [f"{100 * last[label]:.2g} % for {name}" for label, name in _LABELS.items()]
    nearest = last[list(_LABELS)].sort_values()
    clear = nearest.iloc[1] >= MUCH * nearest.iloc[0]
    opening = (
        f"{_LABELS[nearest.index[0]]} learns its target soonest" if clear else "no label leads"
    )
    return (
        f"With equal training, {opening}: the distance left to perfect training is {listed(left)}."
    )


def _at_random(results: Results) -> str:
    rmse = results.at(Scene(separation=2, snr_db=5))["rmse"]
    sentence = (
        "The paper tests 0.1° from angles that it trains on. With the pair placed at random, the "
        f"sigmoid's RMSE at 2° is {rmse['sigmoid']:.2f}°"
    )
    if limit_of("sigmoid") in rmse:
        sentence += f", and {rmse[limit_of('sigmoid')]:.2f}° after perfect training"
    if others := [label for label in PAPER_LABELS[1:] if label in rmse]:
        best = rmse[others].idxmin()
        sentence += f". The best other label in this run, {_LABELS[best]}, has {rmse[best]:.2f}°"
    return sentence + "."


def _tally(claims: pd.DataFrame) -> str:
    def counted(column: str) -> tuple[int, str]:
        whole, part, none = (
            (claims[column] == verdict).sum() for verdict in (HOLDS, IN_PART, FAILS)
        )
        return int(whole + part + none), f"{whole} hold, {part} hold in part and {none} do not"

    (measured, own), (computed, perfect) = counted("verdict"), counted("limit_verdict")
    if not measured:
        return "This run measures none of the paper's claims."
    scope = f"the paper's {len(claims)} claims"
    if measured < len(claims):
        scope = f"the {measured} claims that this run measures"
    return f"Of {scope}, {own}." + f" After perfect training, {perfect}." * (computed >= measured)


def summary(results: Results, claims: pd.DataFrame, curves: pd.DataFrame) -> list[str]:
    """`claims` is from `judge_claims`, and `curves` holds each label's distances from its limit."""
    writers: list[Callable[[], str]] = [
        *(partial(writer, results) for writer in (_headline, _standing, _after_perfect_training)),
        partial(_learning, curves),
        partial(_at_random, results),
        partial(_tally, claims),
    ]
    sentences = []
    for writer in writers:
        with suppress(KeyError):
            sentences.append(writer())
    return sentences
