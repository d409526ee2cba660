"""Reading a head's outputs for scoring, whether a network or a label's limit gave them."""

from sigdoa.evaluation.shapes import side_lobes
from sigdoa.learning.heads import Head, Task
from sigdoa.learning.labels import Label
from sigdoa.learning.readouts import (
    built_in_readouts,
    count_sources,
    reader,
    spectra_of,
)
from sigdoa.support.batches import Batch
from sigdoa.support.user_code import function_name
from stages.shared.scoring import COUNT, SIDE_LOBES


class Reading:
    """Under every built-in readout that suits the head, and under the `choices` of params.yaml."""

    def __init__(self, head: Head, task: Task, choices: list[str]) -> None:
        self.head, self.task, self.chosen = head, task, function_name(choices[0])
        ways = dict.fromkeys([*built_in_readouts(head), *choices])
        self.readers = {function_name(way): reader(way, head, task) for way in ways}

    def __call__(self, values: Batch, sources: int) -> dict[str, Batch]:
        """[B, outputs] -> what a `Method` returns."""
        found = {name: read(values, sources) for name, read in self.readers.items()}
        if isinstance(self.head, Label):
            found[SIDE_LOBES] = side_lobes(spectra_of(values, self.head), sources)
            if len(self.task.counts) > 1:
                found[COUNT] = count_sources(values, self.head, self.task.counts)
        return found
