"""All methods' scores together, looked up by scene."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import pandas as pd

from sigdoa.evaluation.scenes import Scene, Study
from sigdoa.support.settings import Array
from sigdoa.support.user_code import function_name

# A counting method was not told the number of sources; a custom one is the user's own. A control
# resolves nothing, and shows what a score gives away. A limit is a label after perfect training.
# A saved method is a model that was trained before this run.
Family = Literal["label", "limit", "saved", "classical", "auto", "counting", "custom", "control"]

PAPER_LABELS = ("sigmoid", "gaussian", "hard", "bce")
PAPER_METHODS = (*PAPER_LABELS, "music")
PAPER_ANGLE = -48.1
PAPER_SNRS = (-20, -15, -10, -5, 0, 5)

TIE = 1.05  # errors within this factor of each other are alike


def limit_of(label: str) -> str:
    """The name under which a label's perfect training is scored."""
    return f"{label}_limit"


def beats(first: pd.Series, second: pd.Series) -> bool:
    """Whether one row's RMSE is lower than another's, by more than chance and more than a tie."""
    apart = first["rmse_high"] < second["rmse_low"] - 1e-4
    return bool(apart and TIE * first["rmse"] < second["rmse"])


def at_scene(table: pd.DataFrame, scene: Scene) -> pd.DataFrame:
    matches = pd.Series(True, table.index)
    for key, value in scene.model_dump().items():
        if isinstance(value, float):
            matches &= (table[key] - value).abs() < 1e-9
        else:
            matches &= table[key].isna() if value is None else table[key] == value
    return table[matches]


def shown(value: object) -> str:
    return value if isinstance(value, str) else f"{value:g}"


def listed(items: Iterable[object]) -> str:
    *most, last = map(str, items)
    return " and ".join(filter(None, [", ".join(most), last]))


@dataclass(frozen=True)
class Results:
    array: Array
    families: dict[str, Family]
    scores: pd.DataFrame  # a row per method, readout and scene
    bounds: pd.DataFrame  # a row per scene
    spectrum_scene: Scene
    spectra: dict[str, pd.DataFrame]  # angle and height, in that scene's first trial
    shapes: dict[str, pd.DataFrame]  # a row for each of its trials
    trained_on: Mapping[str, list[int]] = field(default_factory=dict)  # each model's counts
    _looked_up: dict[Scene, pd.DataFrame] = field(default_factory=dict, init=False)

    def named(self, *families: Family) -> list[str]:
        return [name for name, family in self.families.items() if family in families]

    def untrained(self, table: pd.DataFrame) -> dict[str, list[int]]:
        """For each model, the numbers of sources in these scores that it was not trained on."""
        scored = {name: set(table["sources"][table["method"] == name]) for name in self.trained_on}
        others = {name: sorted(scored[name] - set(own)) for name, own in self.trained_on.items()}
        return {name: counts for name, counts in others.items() if counts}

    def at(self, scene: Scene, readouts: Mapping[str, str] | None = None) -> pd.DataFrame:
        """Each method under its chosen readout or that in `readouts`, indexed by name."""
        rows = at_scene(self.scores, scene.on(self.array))
        asked = {
            key: function_name(way)
            for name, way in (readouts or {}).items()
            for key in (name, limit_of(name))
        }
        wanted = rows["method"].map(asked)
        rows = rows[(rows["readout"] == wanted) | (rows["chosen"] & wanted.isna())]
        return rows.drop(columns="chosen").set_index("method")

    def paper(self, method: str, separation: float, snr_db: float = 5) -> pd.Series:
        """A method's scores at the paper's angle. Raises KeyError if it was not measured there."""
        scene = Scene(first_angle=PAPER_ANGLE, separation=separation, snr_db=snr_db)
        if scene not in self._looked_up:
            self._looked_up[scene] = self.at(scene)
        return self._looked_up[scene].loc[method]

    def emptied(self) -> "Results":
        return replace(self, scores=self.scores.iloc[:0], spectra={}, shapes={})

    def perfected(self) -> "Results":
        """With each label's limit in its place, and without the labels that have none."""
        names = {name: name for name in self.families if self.families[name] != "label"}
        names |= {limit_of(name): name for name in self.named("label")}
        scores = self.scores.assign(method=self.scores["method"].map(names))

        def renamed(items: Mapping[str, Any]) -> dict[str, Any]:
            return {names[name]: item for name, item in items.items() if name in names}

        return replace(
            self,
            families=renamed(self.families),
            scores=scores.dropna(subset="method"),
            spectra=renamed(self.spectra),
            shapes=renamed(self.shapes),
        )

    def study(self, study: Study) -> pd.DataFrame:
        """A row per method and point, with the bounds beside it."""
        parts = []
        for point in study.points():
            scene = Scene.model_validate(point)
            bounds = at_scene(self.bounds, scene.on(self.array)).filter(like="bound").iloc[0]
            panel = ", ".join(f"{key} = {shown(point[key])}" for key in study.panels)
            rows = self.at(scene, study.readouts).reset_index()
            parts.append(rows.assign(panel=panel or "all", **bounds))
        return pd.concat(parts, ignore_index=True)
