"""Copy the pipeline into a folder with reduced settings, for `make quick`. Not a DVC stage."""

from pathlib import Path

from stages.shared import params
from stages.shared.copies import copy_project

_REDUCED = {
    "generate.draws": 1,
    "train.epochs": 0.4,
    "train.batch_size": 64,
    "evaluate.trials": 20,
    "report.note": "REDUCED RUN, with little training and few trials: not the project's results",
}


def main(folder: str) -> None:
    copy_project(Path(), Path(folder), _REDUCED)


if __name__ == "__main__":
    params.run(main)
