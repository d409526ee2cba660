"""What a reader is told about a file, and what it hands back beside the samples."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

Warn = Callable[[str], None]


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What a file may leave open. docs/recordings.md explains each."""

    variable: str | None = None
    snapshots: int | None = None  # given only for a covariance
    sensors_in: str | None = None
    columns: str | None = None
    format: str | None = None
    interleaved: int | None = None
    iq: bool = False
    rate: float | None = None  # samples per second
    sensors: int | None = None  # how many the file must hold, if that is known
    uniform_line: bool = True  # whether the sensors may form one


@dataclass(frozen=True)
class Opener:
    layout: Layout
    warn: Warn
    open_files: ExitStack  # closed when the recording has been read
