"""The Cramér-Rao bounds of every scene, as root mean squares over its trials."""

from pathlib import Path

import pandas as pd

from sigdoa.model.bounds import cramer_rao
from sigdoa.scoring.trials import Trials
from stages import params
from stages.experiment import Experiment, scene_columns, write_table


def rms_bound(trials: Trials, model: str) -> float:
    array, correlation = trials.array, trials.scene.correlation
    bounds = cramer_rao(
        trials.angles,
        trials.snr_db,
        array.sensors,
        trials.snapshots,
        array.spacing,
        correlation,
        model,
    )
    return bounds.square().mean().sqrt().item()


def main(path: str) -> None:
    rows = []
    for trials in Experiment.read().all_trials():
        scene = trials.scene
        alike = not (scene.correlation or scene.power_difference_db or scene.snr_spread_db)
        rows.append(
            {
                **scene_columns(scene),
                "bound": rms_bound(trials, "general"),
                "bound_equal_power": rms_bound(trials, "equal_power") if alike else None,
            }
        )
    write_table(pd.DataFrame(rows), Path(path))


if __name__ == "__main__":
    params.run(main)
