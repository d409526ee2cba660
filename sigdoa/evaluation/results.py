"""All methods' scores together, looked up by scene."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from sigdoa.evaluation.scenes import Scene, Study
from sigdoa.settings import Array

# A counting method was not told the number of sources; a custom one is the user's own. A control
# resolves nothing, and shows what a score gives away.
Family = Literal["label", "classical", "auto", "counting", "custom", "control"]

PAPER_LABELS = ("sigmoid", "gaussian", "hard", "bce")
PAPER_METHODS = (*PAPER_LABELS, "music")
PAPER_ANGLE = -48.1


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


@dataclass(frozen=True)
class Results:
    array: Array
    families: dict[str, Family]
    scores: pd.DataFrame  # a row per method, readout and scene
    bounds: pd.DataFrame  # a row per scene
    spectrum_scene: Scene
    spectra: dict[str, pd.DataFrame]  # angle and height, in that scene's first trial
    shapes: dict[str, pd.DataFrame]  # a row for each of its trials

    def named(self, *families: Family) -> list[str]:
        return [name for name, family in self.families.items() if family in families]

    def at(self, scene: Scene) -> pd.DataFrame:
        """Each method under its chosen readout, indexed by name."""
        rows = at_scene(self.scores, scene.on(self.array))
        return rows[rows["chosen"]].drop(columns="chosen").set_index("method")

    def study(self, study: Study) -> pd.DataFrame:
        """A row per method and point, with the bounds beside it."""
        parts = []
        for point in study.points():
            scene = Scene.model_validate(point)
            bounds = at_scene(self.bounds, scene.on(self.array)).filter(like="bound").iloc[0]
            panel = ", ".join(f"{key} = {shown(point[key])}" for key in study.panels)
            parts.append(self.at(scene).reset_index().assign(panel=panel or "all", **bounds))
        return pd.concat(parts, ignore_index=True)
