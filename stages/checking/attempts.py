"""Trying each method on a few trials, to refuse a bad one early and to learn what it reads."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import ValidationError
from torch.nn.modules.module import register_module_parameter_registration_hook

from sigdoa.evaluation.trials import Trials
from sigdoa.learning.designs import Design
from sigdoa.learning.heads import Gridless
from sigdoa.learning.labels import Label
from sigdoa.learning.networks.hmc_vit import SECTORS
from sigdoa.learning.networks.trained import TrainedModel
from sigdoa.learning.prediction import predicted_labels
from sigdoa.learning.readouts import built_in_readouts, reader
from sigdoa.learning.training.loop import in_precision
from sigdoa.learning.training.recipes import CURVE_SAMPLES, Recipe
from sigdoa.learning.training.variants import untrained
from sigdoa.model.conditions import array_manifold
from sigdoa.model.covariance import sample_covariance
from sigdoa.model.placing import placed_by
from sigdoa.model.simulation import complex_normal, snapshots_with
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError
from sigdoa.support.grid import count_steps
from sigdoa.support.settings import Array
from sigdoa.support.user_code import function_name, function_named
from stages.baselines import Saved, read_baseline
from stages.checking.code import training_code_hash
from stages.checking.inputs import Inputs, digest
from stages.checking.room import BYTES_PER_ENTRY, require_memory
from stages.custom import read_custom
from stages.shared import params
from stages.shared.scoring import COUNT, SIDE_LOBES, Method, Scored, Scoring
from stages.shared.studies import LIMIT_STUDIES, Evaluate
from stages.shared.variants import Variant, read_variant
from stages.train import read_train

_BYTES_PER_WEIGHT = 32  # with its gradient, two moments, the best copy and a checkpoint
_MOST_HASHED = 2**22  # entries of one observation
_PIPELINE_OUTPUTS = Path("data/models")


def sample_draws(design: Design, array: Array) -> tuple[Batch, str]:
    """Two training samples' angles, and a hash of some snapshots from each training scene."""
    rng, sources, hashed = np.random.default_rng(0), design.counts[-1], hashlib.sha256()
    angles = np.tile(np.linspace(*array.fov, sources), (2, 1))
    if design.placement:
        angles = placed_by(function_named(design.placement), 2, sources, array.fov, rng)
    hashed.update(snapshots_with(np.eye(2), 3, rng).tobytes())
    for scene in design.scenes():
        length = scene.snapshots or array.snapshots
        if scene.function or length * array.size < _MOST_HASHED:
            levels = scene.levels(np.zeros(2), sources, rng)
            x = scene.samples(array_manifold(array), angles, levels, length, rng)
            hashed.update(x.tobytes())
    return angles, hashed.hexdigest()


class Attempts:
    """Each notes in `inputs` what that method's stages depend on, beside params.yaml."""

    def __init__(self, design: Design, evaluate: Evaluate, whole: Scoring, inputs: Inputs) -> None:
        self.design, self.evaluate, self.whole, self.inputs = design, evaluate, whole, inputs
        self.training_code = training_code_hash(Path(__file__).parents[2])
        by_count = {scene.sources: scene for scene in whole.scenes[::-1]}
        self.small = whole.model_copy(update={"trial_count": 2, "scenes": list(by_count.values())})
        with inputs.noting("_generate", [design.file] if design.file else [], "generate") as entry:
            entry["shared"] = bool(whole.shared)
            self.angles, self.draws = sample_draws(design, whole.array)

    def scenes_of(self, studies: list[str], key: str) -> list[int]:
        # A default study may have been removed without a thought for the lists that name it.
        for study in set(studies) - self.evaluate.studies.keys() - set(LIMIT_STUDIES):
            raise InputError(f"{key}: there is no study {study!r}")
        scenes = self.evaluate.scenes(self.whole.array, studies)
        return [self.whole.scenes.index(scene) for scene in scenes]

    def label(self, name: str, given: dict[str, Any]) -> None:
        key, start = f"labels.{name}", read_train(name).start_from
        if start and Path(start).resolve().is_relative_to(_PIPELINE_OUTPUTS.resolve()):
            raise InputError(f"{key}.train.start_from: DVC rewrites that folder; use a copy")
        reads = params.parse(list[str], given.get("reads", []), f"{key}.reads")
        with self.inputs.noting(name, [*reads, start] if start else reads, key) as entry:
            variant = read_variant(name)
            model = self._model(name, variant)
            values, entry["code"] = self._outputs(name, model), self.training_code
            if model.network.input == "snapshots":
                entry["draws"] = self.draws
        with self.inputs.noting(f"{name}.scoring", [], "evaluate.readouts") as entry:
            entry["readouts"] = self._readouts(name, model, values)
        self.inputs.entries[f"{name}.off_grid"] = {"files": [], "off_grid": given.get("off_grid")}

    def _model(self, name: str, variant: Variant) -> TrainedModel:
        key, head, array = f"labels.{name}", variant.head, self.whole.array
        settings, network = read_train(name), variant.architecture.network
        if isinstance(head, Label):
            with params.blaming(f"{key}.grid_step"):
                if not SECTORS <= count_steps(array.fov, head.grid_step) <= 100_000:
                    raise InputError(f"must give {SECTORS} to 100,000 grid points")
        if network.gives_angles and not isinstance(head, Gridless):
            raise InputError(f"{key}.kind: must be gridless, since its network gives angles")
        if network.input not in ("covariances", "snapshots"):
            raise InputError(f"{key}.network: its input must be covariances or snapshots")
        recipe = settings.resolved()
        if network.input == "snapshots":
            length = max(scene.snapshots or array.snapshots for scene in self.design.scenes())
            entries = max(recipe.batch_size, CURVE_SAMPLES) * array.size * length
        else:
            entries = recipe.batch_size * array.size**2
        require_memory(f"{key}, train.batch_size, array", entries * BYTES_PER_ENTRY)
        with params.blaming(f"{key}.train.start_from"):
            start = settings.starting_model(variant)
        model = self._built(f"{key}.network", variant, recipe, start)
        needed = recipe.batch_size * model.network.activation_bytes()
        require_memory("array.sensors, train.batch_size", needed)
        return model

    def _outputs(self, name: str, model: TrainedModel) -> Batch:
        """Take a loss from the model, and return some of its outputs."""
        key, head, array = f"labels.{name}", model.head, model.array
        takes_snapshots, rng = model.network.input == "snapshots", np.random.default_rng(0)
        length = self.design.scenes()[0].snapshots or array.snapshots
        x = complex_normal((2, array.size, length if takes_snapshots else 2 * array.size), rng)
        data = (x if takes_snapshots else sample_covariance(x)).astype(np.complex64)
        batch, angles = torch.from_numpy(data), torch.from_numpy(self.angles).float()
        shapes = {".network": model.network(model.network.features(batch)).shape}
        if isinstance(head, Label):
            shapes[""] = head.mixed_target(angles, model.task).shape
        for part, shape in shapes.items():
            if shape != (2, outputs := len(model.offset)):
                raise InputError(f"{key}{part}: must give [batch, {outputs}], not {list(shape)}")
        model.loss(batch, angles)
        if read_train(name).precision == "bfloat16":
            try:
                with in_precision("bfloat16", batch.device):
                    model.loss(batch, angles)
            except RuntimeError as error:
                raise InputError(f"{key}.train.precision: its network needs float32") from error
        return predicted_labels(model.eval(), data)

    def _built(
        self, key: str, variant: Variant, recipe: Recipe, start: TrainedModel | None
    ) -> TrainedModel:
        sizes: list[int] = []

        def weigh(module: object, name: str, weights: torch.Tensor) -> None:
            """Weights are registered before they are filled, and so before they take memory."""
            sizes.append(weights.numel())
            require_memory("its training", sum(sizes) * _BYTES_PER_WEIGHT)

        array, counts = self.whole.array, self.design.counts
        try:
            with register_module_parameter_registration_hook(weigh), params.blaming(key):
                return untrained(variant.architecture, array, variant.head, counts, recipe, start)
        except ValidationError as error:
            raise params.complaint(error, key) from error
        except (TypeError, RuntimeError) as error:
            reason = str(error).partition("\n")[0].rpartition("Allocator: ")[2]
            raise InputError(f"{key}: {reason}") from error

    def _readouts(self, name: str, model: TrainedModel, values: Batch) -> list[str]:
        """The label's chosen one, and then those that studies ask for."""
        readouts, head = self.evaluate.readouts, model.head
        chooser = name if name in readouts else "default"
        usual = readouts.get(chooser, "") if isinstance(head, Label) else readouts.get(name, "own")
        choices = {f"readouts.{chooser}": usual}
        for title, study in self.evaluate.studies.items():
            if name in study.readouts:
                choices[f"studies.{title}.readouts.{name}"] = study.readouts[name]
        taken = dict.fromkeys([COUNT, SIDE_LOBES, "truth", "own"], "")
        taken |= {way: way for way in built_in_readouts(head)}
        for place, choice in choices.items():
            with params.blaming(f"evaluate.{place}"):
                reader(choice, head, model.task)(values, model.task.counts[0])
                if taken.setdefault(function_name(choice), choice) != choice:
                    raise InputError(f"the name {function_name(choice)} is taken; rename it")
        return list(dict.fromkeys(choices.values()))

    def limits(self, labels: list[str]) -> None:
        entries = self.inputs.entries
        own = [entries[name + part]["files"] for name in labels for part in ("", ".scoring")]
        entries["_limits"] = {
            "files": set().union(*own),
            "scenes": self.scenes_of(self.evaluate.limit_studies, "evaluate.limit_studies"),
            "readouts": {name: entries[f"{name}.scoring"]["readouts"] for name in labels},
        }

    def baseline(self, name: str) -> None:
        baseline, key = read_baseline(name), f"baselines.{name}"
        with self.inputs.noting(name, baseline.reads + baseline.files(), key) as entry:
            with params.blaming(key):
                self._score(name, baseline, baseline, baseline.input, baseline.suited(self.small))
            if isinstance(baseline, Saved):
                entry["code"] = [digest(p) for p in sorted(Path("sigdoa/learning").rglob("*.py"))]

    def custom(self, name: str) -> None:
        custom, key = read_custom(name), f"custom.{name}"
        with self.inputs.noting(name, custom.reads, key):
            self._score(name, custom, custom.method(key), custom.input, self.small)

    def _score(self, name: str, entry: Scored, method: Method, kind: str, on: Scoring) -> None:
        for trials in on.all_trials():
            method(_first_two(trials, kind), trials)
        if entry.studies is not None:
            self.inputs.entries[name]["scenes"] = self.scenes_of(entry.studies, f"{name}.studies")


def _first_two(trials: Trials, kind: str) -> Batch:
    if kind == "snapshots":
        require_memory("snapshots", trials.array.size * trials.snapshots * BYTES_PER_ENTRY)
    return next(trials.data(kind))[:2]
