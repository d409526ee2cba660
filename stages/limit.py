"""Score what each label's network would output after perfect training."""

import json
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch

from sigdoa.evaluation.results import limit_of
from sigdoa.learning.dataset import Dataset
from sigdoa.learning.designs import Design
from sigdoa.learning.heads import Task
from sigdoa.learning.labels import Label
from sigdoa.learning.limits import Posterior, design_obstacle, label_obstacle
from sigdoa.learning.losses import Losses
from sigdoa.learning.readouts import spectra_of
from sigdoa.learning.training.feeds import validation_batches
from sigdoa.learning.training.recipes import CURVE_SAMPLES
from sigdoa.support.batches import Batch
from stages.shared import params
from stages.shared.reading import Reading
from stages.shared.scoring import Scoring, describe
from stages.shared.spectra import write_spectra
from stages.shared.variants import read_variant


class Limits:
    """Those of several labels, which share the work of the posterior."""

    def __init__(self, labels: dict[str, Label], design: Design, scoring: Scoring) -> None:
        self.labels, self.scoring = labels, scoring
        self.task = Task(scoring.array.fov, design.counts)
        self.posterior = Posterior(design, scoring.array)
        self.targets = {name: self.posterior.targets(label) for name, label in labels.items()}

    def score(
        self, folders: dict[str, Path], estimates: Path, readouts: dict[str, list[str]]
    ) -> None:
        readings = {
            name: Reading(own, self.task, readouts[name]) for name, own in self.labels.items()
        }
        with ExitStack() as stack:
            recorders = {
                name: stack.enter_context(
                    self.scoring.recording(
                        readings[name].chosen, folders[name], estimates / f"{limit_of(name)}.h5"
                    )
                )
                for name in self.labels
            }
            for trials in self.scoring.tracked_trials("limit"):
                found: dict[str, list[dict[str, Batch]]] = {name: [] for name in self.labels}
                for covariance in trials.covariances():
                    for name, curves in self.posterior.means(covariance, self.targets).items():
                        found[name] += [readings[name](curves, trials.scene.sources)]
                for name, record in recorders.items():
                    record(trials, found[name])

    def draw(self, name: str, folder: Path) -> None:
        label, target = self.labels[name], {name: self.targets[name]}

        def spectra(covariance: Batch) -> Batch:
            return spectra_of(self.posterior.means(covariance, target)[name], label)

        grid = label.grid(self.scoring.array.fov).numpy()
        write_spectra(folder, self.scoring.all_trials()[0], grid, spectra)

    def losses(self, dataset: Dataset) -> dict[str, dict[str, float]]:
        """The least that a network can have, and that of one which ignores its input."""
        least = {name: Losses(label, self.task) for name, label in self.labels.items()}
        blind = {name: Losses(label, self.task) for name, label in self.labels.items()}
        guesses = {name: self.posterior.prior @ target for name, target in self.targets.items()}
        for samples in validation_batches(dataset, None, CURVE_SAMPLES, torch.device("cpu")):
            covariance = samples.data.numpy().astype(np.complex128)
            for name, curves in self.posterior.means(covariance, self.targets).items():
                output = self.labels[name].inverse_activation
                least[name].add(output(torch.from_numpy(curves)), samples)
                guess = output(torch.from_numpy(guesses[name]))
                blind[name].add(guess.expand(len(curves), -1), samples)
        return {
            name: least[name].means() | {"blind_loss": blind[name].means()["validation_loss"]}
            for name in self.labels
        }


def main(scenes: str, inputs: str, dataset: str, reports: str, estimates: str) -> None:
    scoring, design = Scoring.load(scenes, inputs), params.section(Design, "generate")
    folders = {name: Path(reports, limit_of(name)) for name in params.load()["labels"]}
    Path(estimates).mkdir(parents=True, exist_ok=True)
    labels: dict[str, Label] = {}
    for name, folder in folders.items():
        variant = read_variant(name)
        if not isinstance(head := variant.head, Label):
            obstacle: str | None = "its head is no label"
        elif variant.off_grid:
            obstacle = "it trains on continuous angles"
        else:
            array = scoring.array
            obstacle = design_obstacle(design, array) or label_obstacle(head, design, array)
            labels |= {} if obstacle else {name: head}
        if obstacle:
            describe(folder, family="limit", scenes=0, obstacle=obstacle)
    if labels:
        limits = Limits(labels, design, scoring)
        limits.score(folders, Path(estimates), json.loads(Path(inputs).read_bytes())["readouts"])
        for name, losses in limits.losses(Dataset(Path(dataset))).items():
            limits.draw(name, folders[name])
            describe(folders[name], family="limit", **losses)


if __name__ == "__main__":
    params.run(main)
