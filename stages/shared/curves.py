"""Loss curves, as `dvc plots` reads them."""

from pathlib import Path

import pandas as pd


def write_curve(curve: list[dict[str, float]], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(curve).to_csv(path, index=False, float_format="%.5g", lineterminator="\n")
