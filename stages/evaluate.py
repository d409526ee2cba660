"""Score one trained model under every readout that suits its head."""

import json
from pathlib import Path

import torch

from sigdoa.evaluation.trials import Trials
from sigdoa.learning.dataset import Dataset
from sigdoa.learning.hardware import prepare_for_long_run
from sigdoa.learning.labels import Label
from sigdoa.learning.losses import Losses
from sigdoa.learning.networks.trained import TrainedModel
from sigdoa.learning.prediction import outputs_of, predicted_labels
from sigdoa.learning.readouts import spectra_of
from sigdoa.learning.snapshots import snapshots_for
from sigdoa.learning.training.feeds import validation_batches
from sigdoa.learning.training.recipes import CURVE_SAMPLES
from sigdoa.support.batches import Batch
from stages.shared import params
from stages.shared.reading import Reading
from stages.shared.scoring import Scoring, describe
from stages.shared.spectra import write_spectra
from stages.shared.variants import read_variant


def validation_losses(model: TrainedModel, dataset: Dataset) -> dict[str, float]:
    losses, draw = Losses(model.head, model.task), snapshots_for(type(model.network), dataset)
    for examples in validation_batches(dataset, draw, CURVE_SAMPLES, torch.device("cpu")):
        losses.add(outputs_of(model, examples.data), examples)
    return losses.means()


def main(
    name: str,
    scenes: str,
    inputs: str,
    model_path: str,
    on_grid_path: str,
    off_grid_path: str,
    folder: str,
    estimates: str,
) -> None:
    scoring, variant = Scoring.load(scenes), read_variant(name)
    model = TrainedModel.load(Path(model_path), variant.code)
    head, task, kind = model.head, model.task, model.network.input
    reading = Reading(head, task, json.loads(Path(inputs).read_bytes())["readouts"])
    if not isinstance(head, Label):  # only a curve can be read for any number of sources
        scoring = scoring.only(lambda scene: scene.sources in task.counts)

    def method(data: Batch, trials: Trials) -> dict[str, Batch]:
        return reading(predicted_labels(model, data), trials.scene.sources)

    scoring.run(name, method, reading.chosen, Path(folder), Path(estimates), kind)
    dataset = Dataset(Path(off_grid_path if variant.off_grid else on_grid_path))
    facts = model.facts | validation_losses(model, dataset)
    facts |= {"sources": task.counts, "scenes": len(scoring.scenes)}
    describe(Path(folder), family="label", network=model.architecture.kind, **facts)
    if isinstance(head, Label):
        write_spectra(
            Path(folder),
            scoring.all_trials()[0],
            head.grid(task.fov).numpy(),
            lambda data: spectra_of(predicted_labels(model, data), head),
            kind,
        )


if __name__ == "__main__":
    prepare_for_long_run()
    params.run(main)
