"""Train the network that ships inside `auto`. The stage is frozen; see docs/weights.md."""

from pathlib import Path

from sigdoa.networks.sector_net import ARCHITECTURE
from sigdoa.networks.weights import save_weights
from sigdoa.training.pretraining import Pretrain, pretrain
from stages import params
from stages.checkpoints import checkpoint_path
from stages.curves import write_curve


def main(weights_path: str, curve_path: str) -> None:
    settings = params.section(Pretrain, "pretrain")
    network, curve = pretrain(settings, checkpoint_path("auto", settings))
    save_weights(Path(weights_path), network, ARCHITECTURE, training=settings.model_dump())
    write_curve(curve, Path(curve_path))


if __name__ == "__main__":
    params.run(main)
