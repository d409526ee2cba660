"""The Cramér-Rao bounds of every scene, as root mean squares over its trials."""

from pathlib import Path

import numpy as np
import pandas as pd

from sigdoa.evaluation.trials import Trials
from sigdoa.model.bounds import cramer_rao
from stages.shared import params
from stages.shared.scoring import Scoring, scene_columns, write_table


def rms_bound(trials: Trials, model: str) -> float:
    manifold, correlation = trials.manifold, trials.scene.correlation
    directions = manifold.space.from_degrees(trials.angles)
    bounds = cramer_rao(manifold, directions, trials.snr_db, trials.snapshots, correlation, model)
    return float(np.sqrt(np.mean(bounds**2)))


def main(scenes: str, path: str) -> None:
    rows = []
    for trials in Scoring.load(scenes).all_trials():
        scene = trials.scene
        alike = not (scene.correlation or scene.power_difference_db or scene.snr_spread_db)
        known = not (scene.file or scene.function)
        general = known and scene.sources < trials.array.size
        rows.append(
            {
                **scene_columns(scene),
                "bound": rms_bound(trials, "general") if general else None,
                "bound_equal_power": rms_bound(trials, "equal_power") if known and alike else None,
            }
        )
    write_table(pd.DataFrame(rows), Path(path))


if __name__ == "__main__":
    params.run(main)
