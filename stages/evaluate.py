"""Score one trained model under every readout that suits its label."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from torch import Tensor

from sigdoa.hardware import best_device
from sigdoa.networks.trained import TrainedModel
from sigdoa.readouts import READOUTS, spectra_of
from stages import params
from stages.experiment import Experiment, describe, write_spectrum


def main(name: str, model_path: str, folder: str, estimates: str) -> None:
    experiment, model = Experiment.read(), TrainedModel.load(Path(model_path))
    label = model.label
    suitable = {key: readout for key, readout in READOUTS.items() if readout.suits(label)}

    def method(covariance: Tensor, snapshots: int) -> dict[str, NDArray[Any]]:
        curves = model.curves(covariance.to(best_device()))
        return {
            key: readout.angles(curves, label, model.array.fov).cpu().numpy()
            for key, readout in suitable.items()
        }

    readouts = experiment.settings.readouts
    chosen = readouts.get(name) or readouts["default"]
    experiment.run(name, method, chosen, Path(folder), Path(estimates))
    describe(Path(folder), family="label", **model.training)
    curve = model.curves(experiment.spectrum_covariance())
    write_spectrum(Path(folder), model.grid, spectra_of(curve, label)[0])


if __name__ == "__main__":
    params.run(main)
