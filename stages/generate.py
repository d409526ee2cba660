"""Write the paper's training dataset."""

from pathlib import Path

from sigdoa.learning.designs import Design
from sigdoa.settings import Array
from stages import params


def main(dataset: str) -> None:
    params.section(Design, "generate").write(Path(dataset), params.section(Array, "array"))


if __name__ == "__main__":
    params.run(main)
