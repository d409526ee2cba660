"""Write the training dataset: the paper's, another that is simulated, or the user's own."""

import json
from pathlib import Path

from sigdoa.learning.designs import Design
from sigdoa.learning.measured import write_measured
from sigdoa.support.settings import Array
from stages.shared import params


def main(inputs: str, dataset: str) -> None:
    array, design = params.section(Array, "array"), params.section(Design, "generate")
    if design.file:
        shared = json.loads(Path(inputs).read_bytes())["shared"]
        write_measured(Path(dataset), design, array, shared)
    else:
        design.write(Path(dataset), array)


if __name__ == "__main__":
    params.run(main)
