"""Score one trained model under every readout that suits its label."""

from pathlib import Path

from sigdoa.batches import Batch
from sigdoa.evaluation.trials import Trials
from sigdoa.learning.hardware import prepare_for_long_run
from sigdoa.learning.networks.trained import TrainedModel
from sigdoa.learning.prediction import predicted_labels
from sigdoa.learning.readouts import READOUTS, count_sources, spectra_of
from stages import params
from stages.experiment import COUNT, Experiment, describe
from stages.spectra import write_spectra
from stages.variants import read_variant


def main(name: str, scenes: str, model_path: str, folder: str, estimates: str) -> None:
    experiment = Experiment.load(scenes)
    model = TrainedModel.load(Path(model_path), read_variant(name).code)
    label, fov = model.label, model.array.fov
    suitable = {key: readout for key, readout in READOUTS.items() if readout.suits(label)}

    def method(covariance: Batch, trials: Trials) -> dict[str, Batch]:
        curves, sources = predicted_labels(model, covariance), trials.scene.sources
        found = {key: way.angles(curves, label, fov, sources) for key, way in suitable.items()}
        if len(model.counts) > 1:
            found[COUNT] = count_sources(curves, label, model.counts)
        return found

    def spectra(covariance: Batch) -> Batch:
        return spectra_of(predicted_labels(model, covariance), label)

    readouts = params.load()["evaluate"]["readouts"]
    chosen = readouts.get(name) or readouts["default"]
    experiment.run(name, method, chosen, Path(folder), Path(estimates))
    describe(Path(folder), family="label", network=model.architecture.kind, **model.facts)
    write_spectra(Path(folder), experiment.all_trials()[0], label.grid(fov).numpy(), spectra)


if __name__ == "__main__":
    prepare_for_long_run()
    params.run(main)
