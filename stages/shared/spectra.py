"""What a method with a spectrum writes for Figure 2 and for the claims about it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from sigdoa.evaluation.shapes import spectrum_shapes
from sigdoa.evaluation.trials import Trials
from sigdoa.support.batches import Batch
from stages.shared.scoring import write_table


def write_spectra(
    folder: Path,
    trials: Trials,
    grid: Batch,
    of: Callable[[Batch], Batch],
    kind: str = "covariances",
) -> None:
    """The first trial's spectrum, and the shape of every trial's. `of` takes `kind`."""
    shapes, done = [], 0
    for data in trials.data(kind):
        spectra = of(data)
        if not done:
            write_table(
                pd.DataFrame({"angle": grid, "height": spectra[0]}), folder / "spectrum.csv"
            )
        truth = trials.angles[done + np.arange(len(spectra))]
        shapes.append(pd.DataFrame(spectrum_shapes(grid, spectra, truth)))
        done += len(spectra)
    write_table(pd.concat(shapes), folder / "shapes.csv")
