"""From one tuning of a recording to observations: of all of it, or of each window in turn.

A window's observation depends on nothing after its end, so a file and a stream give the same.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sigdoa.frontend.band import Band, is_wideband
from sigdoa.frontend.listening import Listening
from sigdoa.frontend.narrowband import Receiver
from sigdoa.frontend.observation import Observation
from sigdoa.frontend.wideband import observe_wideband
from sigdoa.io.recording import Recording, Span
from sigdoa.support.errors import IdleError, NoSignalError

# A receiver's faults do not show in a short window. They are measured on the windows that fit in
# this many samples up to its end, and anew when half of those are new.
_RECENT_SAMPLES = 512
_GLANCE = 64  # samples


@dataclass
class FrontEnd:
    recording: Recording
    spans: list[Span]
    listening: Listening
    _receiver: Receiver | None = None
    _measured_to: int = 0

    def whole(self) -> Observation:
        return self._observe(self.recording, self.spans, None)

    def windows(self, size: int) -> Iterator[tuple[int, Observation | NoSignalError]]:
        """Each one's first sample, with its observation or the reason why it has none."""
        recording, reach = self.recording, size * max(1, _RECENT_SAMPLES // size)
        for first, last in self.spans:
            for start in range(first, last - size + 1, size):
                stop = start + size
                if recording.wait and not recording.wait(max(first, stop - reach), stop):
                    return
                try:
                    yield start, self._window((start, stop), max(first, stop - reach))
                except NoSignalError as error:
                    first, self._receiver = stop, None
                    yield start, error

    def _window(self, window: Span, recent: int) -> Observation:
        recording = self.recording.holding((recent, window[1]))
        if not recording.is_real and not self.listening.keep_dc and _is_idle(recording, window):
            raise IdleError("every channel is constant; if that is the signal, give --keep-dc")
        return self._observe(recording, [(recent, window[1])], window)

    def _observe(self, recording: Recording, spans: list[Span], window: Span | None) -> Observation:
        """Of the `window` that ends the `spans`, or else of them all."""
        listening, own = self.listening, [window] if window else spans
        if is_wideband(recording, listening):
            band = Band(recording, own, listening)
            if not (listening.narrowband and (tone := band.lone_tone)):
                return observe_wideband(band)
            listening, spans = replace(listening, frequency=tone, band=None), own
        first, stop = spans[-1]
        if own == spans or not self._receiver or 2 * (stop - self._measured_to) >= stop - first:
            self._receiver = Receiver.measured(recording, spans, listening, self._receiver)
            self._measured_to = stop
        return self._receiver.observation(recording, window, own == spans)


def _is_idle(recording: Recording, window: Span) -> bool:
    """Whether every channel holds one and the same value throughout."""
    glance = recording.read(window[0], min(window[0] + _GLANCE, window[1]))
    return bool((glance == glance[0, 0]).all()) and all(
        (recording.read(*block) == glance[0, 0]).all() for block in recording.blocks(window)
    )
