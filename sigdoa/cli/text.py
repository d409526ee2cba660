"""Results as the commands print them."""

import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sigdoa.locating import Location
from sigdoa.tracking.sources import Source

if TYPE_CHECKING:
    from sigdoa.frontend.calibration import Calibration


def _digits(deviation: float) -> int:
    return min(6, max(1, 1 - math.floor(math.log10(deviation or 1))))


def _angle(value: float, deviation: float) -> str:
    digits = _digits(deviation)
    return f"{value:+.{digits}f}° ± {deviation:.{digits}f}°"


def _line(number: int, source: Source, fits: bool) -> str:
    direction = _angle(source.angle_deg, source.std_deg)
    if source.elevation_deg is not None:
        height = _angle(source.elevation_deg, source.elevation_std_deg or 0)
        direction = f"azimuth {direction}  elevation {height}"
    if source.bearing_deg is not None:
        direction += f"  bearing {source.bearing_deg:.{_digits(source.std_deg)}f}°"
    if source.range is not None and source.range_std is not None:
        digits = _digits(source.range_std)
        direction += f"  range {source.range:.{digits}f} ± {source.range_std:.{digits}f}"
    doubts = "  (unreliable)" * (not fits) + "  (ambiguous)" * source.ambiguous
    return f"source {number}: {direction}  SNR {source.snr_db:.1f} dB{doubts}"


def _describe(location: Location) -> str:
    lines = [
        _line(number, source, location.fits) for number, source in enumerate(location.sources, 1)
    ]
    return "\n".join([location.setting, location.convention, *(lines or ["no sources"])])


def gains(calibration: "Calibration") -> Iterator[str]:
    pairs = zip(calibration.gain_db, calibration.phase_deg, strict=True)
    for channel, (gain, phase) in enumerate(pairs, 1):
        yield f"channel {channel}: {gain:+.2f} dB, {phase:+.1f}°"


def print_warning(message: str) -> None:
    print("warning:", *message.split(), file=sys.stderr, flush=True)


def print_location(location: Location, as_json: bool, windowed: bool) -> None:
    if as_json:
        print(json.dumps(location.as_json(), allow_nan=False), flush=True)
    elif windowed:
        print(location.setting, location.convention, sep="\n", file=sys.stderr)
    else:
        print(_describe(location), flush=True)


@contextmanager
def progress_bar(wanted: bool) -> Iterator[Callable[[float], None]]:
    """Yields the function that takes the share of the work that is done."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("windows", total=1)
        yield lambda share: progress.update(task, completed=share)
