"""The `evaluate` section: which scenes are scored, and how they are grouped."""

import filecmp
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from sigdoa.evaluation.scenes import MARGIN, Metric, Scene, Study
from sigdoa.io.labelled import open_labelled
from sigdoa.learning.designs import Design
from sigdoa.support.settings import Array, FileName, Settings
from stages.shared import params

LIMIT_STUDIES = ("paper_accuracy", "paper_resolution", "random_accuracy", "random_resolution")
_COUNTING_SEPARATION, _COUNTING_SNR = 10, 5  # degrees, if so many fit in the view, and dB


class Headline(Settings):
    metric: Metric
    scene: Scene


class Evaluate(Settings):
    trials: PositiveInt
    seed: NonNegativeInt
    miss_deg: PositiveFloat
    readouts: dict[params.Name, str]
    spectrum: Scene
    headlines: dict[params.Name, Headline]
    studies: dict[params.Name, Study]
    limit_studies: list[str] = Field(default=list(LIMIT_STUDIES))  # that score perfect training
    test_sets: dict[params.Name, FileName] = Field(default={})  # a user's own data

    def completed(self, array: Array, design: Design) -> "Evaluate":
        """With the numbers of sources, studies and headlines that the other settings imply."""
        own = self.model_dump(exclude_unset=True)
        _fill_in_sources(own, design.counts)
        if len(design.counts) > 1:
            _add_counting(own, design.counts, array)
        for name, file in self.test_sets.items():
            with params.blaming(f"evaluate.test_sets.{name}"):
                _add_test_set(own, name, file, array, is_trained_on(file, design))
        return Evaluate.model_validate(own)

    def scenes(self, array: Array, studies: list[str] | None = None) -> list[Scene]:
        """The spectrum's, the headlines' and those of `studies` or else of all, each once."""
        named = [("spectrum", self.spectrum)]
        named += [(f"headlines.{name}", item.scene) for name, item in self.headlines.items()]
        for name, study in self.studies.items():
            if studies is None or name in studies:
                key = f"studies.{name}"
                named += [(key, params.parse(Scene, p, f"evaluate.{key}")) for p in study.points()]
        scenes = []
        for key, scene in named:
            with params.blaming(f"evaluate.{key}"):
                scenes.append(scene.on(array))
        return list(dict.fromkeys(scenes))


def read_evaluate(settings: dict[str, Any]) -> tuple[Array, Design, Evaluate]:
    array = params.parse(Array, settings["array"], "array")
    design = params.parse(Design, settings["generate"], "generate")
    evaluate = params.parse(Evaluate, settings["evaluate"], "evaluate")
    return array, design, evaluate.completed(array, design)


def is_trained_on(file: str, design: Design) -> bool:
    """A copy under another name counts too."""
    paths = [Path(name) for name in (file, design.file) if name and Path(name).is_file()]
    return len(paths) == 2 and filecmp.cmp(paths[0], paths[1], shallow=False)


def _fill_in_sources(own: dict[str, Any], counts: tuple[int, ...]) -> None:
    """Scenes that name no number of sources get the training's, or two if it mixes them."""
    usual = {"sources": min(counts, key=lambda count: abs(count - 2))}
    own["spectrum"] = usual | own["spectrum"]
    for headline in own["headlines"].values():
        headline["scene"] = usual | headline["scene"]
    for study in own["studies"].values():
        if usual["sources"] != 2 and "sources" not in study["vary"] | study.get("panels", {}):
            study["fixed"] = usual | study.get("fixed", {})


def _add_counting(own: dict[str, Any], counts: tuple[int, ...], array: Array) -> None:
    widest = (array.fov[1] - array.fov[0] - 2 * MARGIN) / counts[-1]
    fixed = {"separation": min(_COUNTING_SEPARATION, round(widest, 1)), "snr_db": _COUNTING_SNR}
    own["studies"].setdefault("source_count", {"vary": {"sources": list(counts)}, "fixed": fixed})
    for count in counts:
        headline = {"metric": "counted", "scene": {"sources": count, **fixed}}
        own["headlines"].setdefault(f"counted_{count}_sources", headline)


def _add_test_set(own: dict[str, Any], name: str, file: str, array: Array, shared: bool) -> None:
    rows = open_labelled(Path(file), array, "test", shared)
    fixed = {"file": file, **({"snapshots": rows.shape[1]} if rows.has_snapshots else {})}
    own["studies"].setdefault(name, {"vary": {"sources": list(rows.counts)}, "fixed": fixed})
    for count in rows.counts:
        key = f"{name}_rmse" + f"_{count}_sources" * (len(rows.counts) > 1)
        own["headlines"].setdefault(key, {"metric": "rmse", "scene": {"sources": count, **fixed}})
