"""The claims of the paper's sections 5.2 to 5.4, as tests on the measurements.

Each threshold reads a phrase of the paper as a number, and holds for any run.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sigdoa.evaluation.results import PAPER_ANGLE, PAPER_METHODS, Results
from sigdoa.evaluation.scenes import Scene

EXACTLY = 0.25  # degrees: one step of the output grid
ADEQUATE = 1.0  # degrees: the paper's "quantization floor"
ABOUT_0_2 = 0.3  # degrees
TENS_OF_DEGREES = 10.0
MUCH = 2.0  # a factor; "close" is within it
CERTAIN = 0.99  # "probability 1"
BEGINS = 0.1  # a method "begins to resolve" from this probability, and "fails" below it
SIDE_LOBE = 0.1  # of the highest peak: a spectrum with none higher is "side-lobe-free"
MOST = 0.5  # of the trials; the paper shows one spectrum as typical

_COMPARISONS = {"≤": operator.le, "<": operator.lt, "≥": operator.ge, ">": operator.gt}


@dataclass(frozen=True)
class Claim:
    section: str
    words: str
    quantity: str
    measure: Callable[[str], float]
    methods: tuple[str, ...]
    comparison: str
    threshold: float
    learned: bool = True  # whether a trained model enters it

    def judge(self) -> dict[str, str]:
        """Reproduced only if the test holds for every method that the claim names."""
        test = f"{self.quantity} {self.comparison} {self.threshold:g}"
        row = {"section": self.section, "claim": self.words, "test": test}
        try:
            values = {method: self.measure(method) for method in self.methods}
        except KeyError:  # params.yaml no longer has that method or scene
            return {**row, "measured": "", "verdict": "not measured"}
        holds = all(_COMPARISONS[self.comparison](v, self.threshold) for v in values.values())
        measured = ", ".join(f"{method} {value:.3g}" for method, value in values.items())
        return {**row, "measured": measured, "verdict": "reproduced" if holds else "not reproduced"}


@dataclass(frozen=True)
class _Measures:
    results: Results

    def score(self, method: str, column: str, separation: float, snr_db: float = 5) -> float:
        scene = Scene(first_angle=PAPER_ANGLE, separation=separation, snr_db=snr_db)
        return float(self.results.at(scene).loc[method, column])

    def of(self, column: str, separation: float, snr_db: float = 5) -> Callable[[str], float]:
        return lambda method: self.score(method, column, separation, snr_db)

    def share(self, test: Callable[[Any, Any], Any]) -> Callable[[str], float]:
        """Of the trials in which `test` holds of a method's spectrum and the sigmoid's."""

        def measure(method: str) -> float:
            if self.results.spectrum_scene.sources != 2:
                raise KeyError(method)
            shapes = self.results.shapes
            return float(test(shapes[method], shapes["sigmoid"]).mean())

        return measure


def _over_sigmoid(measure: Callable[[str], float]) -> Callable[[str], float]:
    return lambda method: measure(method) / max(measure("sigmoid"), 1e-12)


def _claims(results: Results) -> list[Claim]:
    m = _Measures(results)
    sigmoid, gaussian, music, rivals = ("sigmoid",), ("gaussian",), ("music",), PAPER_METHODS[1:]
    peaked = ("hard", "bce", "music")
    close, wide = m.of("rmse", 2), m.of("rmse", 20)

    broader = f"P(half-height width {MUCH:g} times the sigmoid's)"

    def much_broader(own: pd.DataFrame, other: pd.DataFrame) -> pd.Series:
        return own.width >= MUCH * other.width

    def wide_factor(method: str) -> float:
        ratio = _over_sigmoid(wide)(method)
        return max(ratio, 1 / ratio)

    def best_at_any_snr(method: str) -> float:
        return min(m.score(method, "rmse", 2, snr_db) for snr_db in range(-20, 6, 5))

    def lead(method: str) -> float:
        return float(
            np.round(m.score(method, "rmse_low", 2) - m.score("sigmoid", "rmse_high", 2), 4)
        )

    # fmt: off
    return [
        Claim("5.2", "The sigmoid's two peaks lie exactly at the sources",
              f"P(both within {EXACTLY:g}°)", m.share(lambda own, _: own.error <= EXACTLY),
              sigmoid, ">", MOST),
        Claim("5.2", "The sigmoid's derivative is free of side lobes",
              f"P(third peak below {SIDE_LOBE:g})",
              m.share(lambda own, _: own.side_lobe < SIDE_LOBE), sigmoid, ">", MOST),
        Claim("5.2", "The Gaussian's spectrum is a broad bump",
              broader, m.share(much_broader), gaussian, ">", MOST),
        Claim("5.2", "The Gaussian's bump has two sub-peaks, biased away from the sources",
              f"P(two peaks, not both within {EXACTLY:g}°)",
              m.share(lambda own, _: (own.peaks == 2) & (own.error > EXACTLY)),
              gaussian, ">", MOST),
        Claim("5.2", "The hard, BCE and MUSIC spectra also contain two peaks",
              "P(at least two peaks)", m.share(lambda own, _: own.peaks >= 2), peaked, ">", MOST),
        Claim("5.2", "The hard, BCE and MUSIC spectra are much broader than the sigmoid's",
              broader, m.share(much_broader), peaked, ">", MOST),
        Claim("5.2", "The hard, BCE and MUSIC spectra have higher side lobes than the sigmoid's",
              "P(third peak above the sigmoid's)",
              m.share(lambda own, other: own.side_lobe > other.side_lobe), peaked, ">", MOST),
        Claim("5.3", "At 20° and high SNR every method is adequate",
              "RMSE", wide, PAPER_METHODS, "≤", ADEQUATE),
        Claim("5.3", "At 20° MUSIC is close to the sigmoid",
              "factor between RMSEs", wide_factor, music, "≤", MUCH),
        Claim("5.3", "At 2° MUSIC fails by tens of degrees",
              "least RMSE, -20 to 5 dB", best_at_any_snr, music, "≥", TENS_OF_DEGREES, False),
        Claim("5.3", "At 2° and high SNR the sigmoid's RMSE is about 0.2°",
              "RMSE", close, sigmoid, "≤", ABOUT_0_2),
        Claim("5.3", "At 2° the sigmoid has the lowest RMSE",
              "gap between 95 % intervals", lead, rivals, ">", 0),
        Claim("5.3", "At 2° the other labels stay at a much higher RMSE",
              "RMSE / sigmoid's", _over_sigmoid(close), rivals[:3], "≥", MUCH),
        Claim("5.3", "The Gaussian's bias grows as the separation shrinks",
              "RMSE at 2° / at 20°", lambda method: close(method) / wide(method), gaussian, ">", 1),
        Claim("5.4", "At 5 dB the sigmoid resolves 1° with probability 1",
              "P(resolved)", m.of("resolved", 1), sigmoid, "≥", CERTAIN),
        Claim("5.4", "At 5 dB every other method fails to resolve 1°",
              "P(resolved)", m.of("resolved", 1), rivals, "<", BEGINS),
        Claim("5.4", "At 5 dB MUSIC needs at least 2° to 3°",
              "P(resolved) at 1°", m.of("resolved", 1), music, "<", BEGINS, False),
        Claim("5.4", "At 0 dB no method resolves 1°",
              "P(resolved)", m.of("resolved", 1, 0), PAPER_METHODS, "<", BEGINS),
        Claim("5.4", "At 0 dB the sigmoid, Gaussian and hard labels begin to resolve at 2°",
              "P(resolved)", m.of("resolved", 2, 0), PAPER_METHODS[:3], "≥", BEGINS),
        Claim("5.4", "At 0 dB BCE and MUSIC need more than 2°",
              "P(resolved)", m.of("resolved", 2, 0), PAPER_METHODS[3:], "<", BEGINS),
    ]
    # fmt: on


def judge_claims(results: Results, repeats: pd.DataFrame | None = None) -> pd.DataFrame:
    """`repeats` holds each `claim`'s `verdict` after other trainings, which `run` names."""

    def dependence(claim: Claim, verdict: str) -> str:
        if not claim.learned:
            return "no"
        if repeats is None or (others := repeats[repeats["claim"] == claim.words]).empty:
            return "perhaps"
        differing = others.loc[others["verdict"] != verdict, "run"]
        if verdict == "not measured" or differing.empty:
            return "yes" if others["verdict"].nunique() > 1 else f"not in {len(others)} repeats"
        return f"yes: {', '.join(differing)}"

    rows = [(claim, claim.judge()) for claim in _claims(results)]
    return pd.DataFrame(
        [{**row, "depends_on_run": dependence(claim, row["verdict"])} for claim, row in rows]
    )
