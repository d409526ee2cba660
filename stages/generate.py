"""Write the training dataset."""

from pathlib import Path

from sigdoa.model.array import Array
from sigdoa.training.dataset import Design, write_dataset
from stages import params


def main(dataset: str) -> None:
    write_dataset(Path(dataset), params.section(Array, "array"), params.section(Design, "generate"))


if __name__ == "__main__":
    params.run(main)
