"""Write the dataset of a label that trains off the grid, and one with no rows for any other."""

from pathlib import Path

from sigdoa.learning.dataset import write_dataset
from sigdoa.learning.designs import Design, OffGrid
from sigdoa.support.settings import Array
from stages.shared import params


def read_off_grid(name: str) -> OffGrid | None:
    entry = params.load()["labels"][name].get("off_grid")
    return None if entry is None else params.parse(OffGrid, entry, f"labels.{name}.off_grid")


def main(name: str, dataset: str) -> None:
    array, design = params.section(Array, "array"), params.section(Design, "generate")
    if off_grid := read_off_grid(name):
        design.write_off_grid(Path(dataset), array, off_grid)
    else:
        write_dataset(Path(dataset), array, design.model_dump(exclude_none=True), {})


if __name__ == "__main__":
    params.run(main)
