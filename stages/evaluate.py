"""Score one trained model under every readout that suits its label."""

from pathlib import Path

from sigdoa.batches import Batch
from sigdoa.learning.hardware import prepare_for_long_run
from sigdoa.learning.networks.trained import TrainedModel
from sigdoa.learning.prediction import predicted_labels
from sigdoa.learning.readouts import READOUTS, spectra_of
from stages import params
from stages.experiment import Experiment, describe, write_spectrum


def main(name: str, scenes: str, model_path: str, folder: str, estimates: str) -> None:
    experiment, model = Experiment.load(scenes), TrainedModel.load(Path(model_path))
    label = model.label
    suitable = {key: readout for key, readout in READOUTS.items() if readout.suits(label)}

    def method(covariance: Batch, snapshots: int) -> dict[str, Batch]:
        curves = predicted_labels(model, covariance)
        return {
            key: readout.angles(curves, label, model.array.fov) for key, readout in suitable.items()
        }

    readouts = params.load()["evaluate"]["readouts"]
    chosen = readouts.get(name) or readouts["default"]
    experiment.run(name, method, chosen, Path(folder), Path(estimates))
    describe(Path(folder), family="label", **model.training)
    curve = predicted_labels(model, experiment.spectrum_covariance())
    write_spectrum(Path(folder), label.grid(model.array.fov).numpy(), spectra_of(curve, label)[0])


if __name__ == "__main__":
    prepare_for_long_run()
    params.run(main)
