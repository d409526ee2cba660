"""The claims of the paper's sections 5.2 to 5.4, as tests on the measurements.

Each threshold reads a phrase of the paper as a number, and holds for any run.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass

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
SIDE_LOBE_DISTANCE = 3.0  # degrees from the nearer source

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
    spectrum_scene: Scene

    def score(self, method: str, column: str, separation: float, snr_db: float = 5) -> float:
        scene = Scene(first_angle=PAPER_ANGLE, separation=separation, snr_db=snr_db)
        return float(self.results.at(scene).loc[method, column])

    def of(self, column: str, separation: float, snr_db: float = 5) -> Callable[[str], float]:
        return lambda method: self.score(method, column, separation, snr_db)

    def width(self, method: str) -> float:
        """Degrees of the spectrum above half its highest point."""
        angle, height = self._spectrum(method)
        return float((height >= 0.5).sum() * (angle.iloc[1] - angle.iloc[0]))

    def side_lobe(self, method: str) -> float:
        angle, height = self._spectrum(method)
        first = self.spectrum_scene.on(self.results.array).first_angle or 0.0
        last = first + self.spectrum_scene.separation
        near = angle.between(first - SIDE_LOBE_DISTANCE, last + SIDE_LOBE_DISTANCE)
        return float(height[~near].max())

    def _spectrum(self, method: str) -> tuple[pd.Series, pd.Series]:
        spectrum = self.results.spectra[method]
        return spectrum["angle"], spectrum["height"] / spectrum["height"].max()


def _over_sigmoid(measure: Callable[[str], float]) -> Callable[[str], float]:
    return lambda method: measure(method) / max(measure("sigmoid"), 1e-12)


def judge_claims(results: Results, spectrum_scene: Scene) -> pd.DataFrame:
    m = _Measures(results, spectrum_scene)
    sigmoid, gaussian, music, rivals = ("sigmoid",), ("gaussian",), ("music",), PAPER_METHODS[1:]
    peaked = ("hard", "bce", "music")
    close, wide = m.of("rmse", 2), m.of("rmse", 20)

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
    claims = [
        Claim("5.2", "The sigmoid's peaks lie exactly at sources 2° apart",
              "RMSE", close, sigmoid, "≤", EXACTLY),
        Claim("5.2", "The Gaussian's sub-peaks are biased away from the sources",
              "RMSE", close, gaussian, ">", EXACTLY),
        Claim("5.2", "The hard, BCE and MUSIC spectra also have two peaks",
              "P(resolved)", m.of("resolved", 2), peaked, "≥", BEGINS),
        Claim("5.2", "The other spectra are much broader than the sigmoid's",
              "half-height width / sigmoid's", _over_sigmoid(m.width), rivals, "≥", MUCH),
        Claim("5.2", "The hard, BCE and MUSIC spectra have higher side lobes",
              "side lobe / sigmoid's", _over_sigmoid(m.side_lobe), peaked, ">", 1),
        Claim("5.3", "At 20° and high SNR every method is adequate",
              "RMSE", wide, PAPER_METHODS, "≤", ADEQUATE),
        Claim("5.3", "At 20° MUSIC is close to the sigmoid",
              "factor between RMSEs", wide_factor, music, "≤", MUCH),
        Claim("5.3", "At 2° MUSIC fails by tens of degrees",
              "least RMSE, -20 to 5 dB", best_at_any_snr, music, "≥", TENS_OF_DEGREES),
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
              "P(resolved) at 1°", m.of("resolved", 1), music, "<", BEGINS),
        Claim("5.4", "At 0 dB no method resolves 1°",
              "P(resolved)", m.of("resolved", 1, 0), PAPER_METHODS, "<", BEGINS),
        Claim("5.4", "At 0 dB the sigmoid, Gaussian and hard labels begin to resolve at 2°",
              "P(resolved)", m.of("resolved", 2, 0), PAPER_METHODS[:3], "≥", BEGINS),
        Claim("5.4", "At 0 dB BCE and MUSIC need more than 2°",
              "P(resolved)", m.of("resolved", 2, 0), PAPER_METHODS[3:], "<", BEGINS),
    ]
    # fmt: on
    return pd.DataFrame([claim.judge() for claim in claims])
