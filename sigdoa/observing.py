"""Opening a source as the options say, and taking it through the front end and an estimator."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any, NamedTuple, Self

import numpy as np

from sigdoa.estimators.diagnosis import faults_of, refuse_aliases
from sigdoa.estimators.estimator import Estimator
from sigdoa.estimators.methods import Method
from sigdoa.estimators.result import Estimate
from sigdoa.frontend.band import is_wideband
from sigdoa.frontend.listening import Listening
from sigdoa.frontend.narrowband import observe_covariance
from sigdoa.frontend.observation import Observation
from sigdoa.frontend.placement import hinting
from sigdoa.frontend.windows import FrontEnd
from sigdoa.io.layout import Opener
from sigdoa.io.opening import open_source
from sigdoa.io.recording import Recording
from sigdoa.io.selection import chosen_channels, tunings, with_sensors
from sigdoa.options import Options
from sigdoa.support.batches import Batch
from sigdoa.support.errors import IdleError, InputError, NoSignalError
from sigdoa.support.notices import Notices
from sigdoa.tracking.bearings import Window

_MOST_PARTS = 256
_BATCH_ENTRIES, _BATCH_SAMPLES = 2**16, 2**22  # of covariances, and of the samples behind them


class Part(NamedTuple):
    """One tuning of a recording."""

    front_end: FrontEnd
    turn: float  # degrees clockwise from where the array first faced

    def correction(self, observation: Observation) -> float:
        """The degrees that take its angles to where the array first faced."""
        array = self.front_end.listening.array
        return self.turn and -self.turn * array.sense(observation.setting.whole)


@dataclass(frozen=True)
class Input:
    listening: Listening
    notices: Notices
    parts: Sequence[Part] = ()
    covariance: Observation | None = None  # if the file held one in place of samples
    rate: float | None = None
    endless: bool = False

    @classmethod
    def of(
        cls,
        source: Any,
        options: Options,
        method: Method | None,
        notices: Notices,
        files: ExitStack,
        surveying: bool = False,
    ) -> Self:
        """Without a `method`, it is opened for a calibration."""
        listening, selection = (
            options.listening(method, surveying),
            options.selection(method is None),
        )
        found = open_source(source, Opener(options.layout(listening.array), notices.add, files))
        if not isinstance(found, Recording):
            return cls(listening, notices, covariance=_of_covariance(found, options, listening))
        recording, parts = with_sensors(found, selection), []
        for tuning in tunings(recording, selection, notices.add):
            array = replace(listening.array, declared=tuning.positions)
            own = replace(listening, array=array, frequency=tuning.frequency)
            parts.append(Part(FrontEnd(recording, tuning.spans, own), tuning.turn))
        return cls(listening, notices, parts, rate=recording.rate, endless=bool(recording.wait))

    def wholes(self) -> Iterator[tuple[Observation, float]]:
        """Of each part, with the degrees to add to its angles."""
        if self.covariance:
            yield self.covariance, 0.0
        if len(self.parts) > _MOST_PARTS:
            raise InputError(
                f"the captures have over {_MOST_PARTS} frequencies or headings; "
                "give --window, --band, --frequency or --stop"
            )
        for part in self.parts:
            with self._naming(part):
                observation = part.front_end.whole()
            yield observation, part.correction(observation)

    def windows(
        self, size: int, estimator: Estimator, progress: Callable[[float], None]
    ) -> tuple[Observation, Iterator[Window]]:
        """The first observation, which is waited for, and then every window in order."""
        lengths = [b - a for part in self.parts for a, b in part.front_end.spans]
        if size > max(lengths):
            raise InputError(f"--window {size} is longer than the {max(lengths)} samples")
        merged = heapq.merge(
            *(self._observed(part, size) for part in self.parts), key=lambda w: w[0]
        )
        first, observed = self._from_first_signal(merged, size)
        total = sum(length // size for length in lengths)

        def windows() -> Iterator[Window]:
            done, count = 0, self._batch_size(size)
            while batch := list(islice(observed, count)):
                heard = [own for _, own, _ in batch if isinstance(own, Observation)]
                estimates = iter(estimated(estimator, heard))
                for start, own, turn in batch:
                    if isinstance(own, Observation):
                        require_same_shape(first, own)
                        window = Window(start, own, found := next(estimates), turn)
                        self._note(faults_of(own, found), start)
                    else:
                        window = Window(start)
                        self._note_gap(own, start)
                    yield window
                progress((done := done + len(batch)) / total)

        return first, windows()

    def _observed(self, part: Part, size: int) -> Iterator["Observed"]:
        with self._naming(part):
            for start, own in part.front_end.windows(size):
                yield start, own, part.correction(own) if isinstance(own, Observation) else 0.0

    def _from_first_signal(
        self, observed: Iterator["Observed"], size: int
    ) -> tuple[Observation, Iterator["Observed"]]:
        """Without any signal, the reason is the run's error."""
        starts: list[int] = []
        reason: NoSignalError | None = None
        for start, own, turn in observed:
            if isinstance(own, Observation):
                idle = ((earlier, IdleError(), 0.0) for earlier in starts)
                return own, chain(idle, [(start, own, turn)], observed)
            starts.append(start)
            if not isinstance(own, IdleError):
                self._note_gap(own, start)
                if self.endless:
                    self.notices.release()
            if reason is None or isinstance(reason, IdleError):
                reason = own
        raise reason or InputError(f"the input ended before its first --window of {size} samples")

    def _batch_size(self, size: int) -> int:
        """A batch is many times faster, but a stream's rows must not wait for one."""
        front_end = self.parts[0].front_end
        sensors = front_end.recording.channels
        if self.endless or is_wideband(front_end.recording, front_end.listening):
            return 1
        return max(
            1, min(_BATCH_ENTRIES // sensors**2, _BATCH_SAMPLES // (sensors * max(size, 512)))
        )

    def _note(self, faults: dict[str, str], start: int) -> None:
        self.notices.add_kinds(faults, f"first at sample {start}: " if start else "")

    def _note_gap(self, error: NoSignalError, start: int) -> None:
        if not isinstance(error, IdleError):  # its figures vary, but its kind does not
            self._note({str(error).partition(";")[0]: f"a window has no angle: {error}"}, start)

    @contextmanager
    def _naming(self, part: Part) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if len(self.parts) == 1:
                raise
            start = part.front_end.spans[0][0]
            raise InputError(f"the capture at sample {start}: {error}") from error


Observed = tuple[int, Observation | NoSignalError, float]  # a window's start, and its turn


def _of_covariance(matrix: Batch, options: Options, listening: Listening) -> Observation:
    for name in ("start", "stop", "band", "window"):
        if getattr(options, name) is not None:
            raise InputError(f"--{name} needs snapshots, but the file holds a covariance")
    assert options.snapshots is not None
    rows = chosen_channels(options.channels, len(matrix))
    return observe_covariance(matrix[np.ix_(rows, rows)], options.snapshots, listening)


def require_same_shape(first: Observation, later: Observation) -> None:
    """An array that is nearly a line is one only at low frequencies."""
    if first.setting.whole.space.has_elevation != later.setting.whole.space.has_elevation:
        raise InputError(
            "the array is a line at some of the frequencies and not at others; "
            "give --band or --frequency, or positions that lie exactly on a line"
        )


def estimated(estimator: Estimator, observations: Sequence[Observation]) -> list[Estimate]:
    with hinting(observations[0].setting.unit_hint if observations else ""):
        estimates = estimator.each(observations)
        for found, observation in zip(estimates, observations, strict=True):
            refuse_aliases(found, observation)
    return estimates
