"""Train the network that ships inside `auto`. The stage is frozen; see docs/weights.md."""

from pathlib import Path

from sigdoa.estimators.auto.network import ARCHITECTURE
from sigdoa.learning.hardware import prepare_for_long_run
from sigdoa.learning.pretraining import Pretrain, pretrain
from sigdoa.support.weight_files import save_weights
from stages.shared import params
from stages.shared.checkpoints import checkpoint_path
from stages.shared.curves import write_curve


def main(weights_path: str, curve_path: str) -> None:
    settings = params.section(Pretrain, "pretrain")
    network, curve = pretrain(settings, checkpoint_path("auto", settings))
    weights = network.cpu().state_dict()
    save_weights(Path(weights_path), weights, ARCHITECTURE, training=settings.model_dump())
    write_curve(curve, Path(curve_path))


if __name__ == "__main__":
    prepare_for_long_run()
    params.run(main)
