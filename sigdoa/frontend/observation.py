"""What the front end makes of one window of a recording, and all that an estimator sees of it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sigdoa.model.manifold import Manifold
from sigdoa.support.batches import Batch


class Frame(NamedTuple):
    """How directions and ranges are reported."""

    wavelength: float  # in the array's own unit
    heading: float | None  # degrees clockwise from north, of +x or of a line's broadside
    mirror: bool


@dataclass(frozen=True)
class Setting:
    """The whole array, for results, messages and pictures."""

    text: str
    snapshots_are: str
    whole: Manifold
    positions: Batch | None  # [M] along a line, or [M, 3]; None if the response has none
    unit: str
    live: Batch  # the indices of the sensors in use
    frame: Frame
    spacing: float | None = None  # wavelengths, on a uniform line
    unit_hint: str = ""  # for an error message, if the array is suspiciously wide


@dataclass(frozen=True, kw_only=True)
class Observation:
    manifold: Manifold  # of the sensors in use
    snapshots: int  # independent ones
    wavelength_error: float = 0.0  # the relative standard error of every wavelength
    setting: Setting
    faults: Mapping[str, str]  # a message for each kind; some show only once `spectra` are read


@dataclass(frozen=True, kw_only=True)
class Narrowband(Observation):
    covariance: Batch  # [M, M]
    frequency: float | None = None  # Hz
    bandwidth: float = 0.0  # rms, as a share of the frequency
    leakage: float = 0.0  # the share of the power that may come from outside the band
    saturated: bool = False  # so many samples are clipped that they had to stay
    silence: str | None = None  # the error to give if a band that was asked for holds only noise
    # Gives the covariances [2, M, M] of the window's halves, unless one is silent.
    halves: Callable[[], Batch | None] | None = None


@dataclass(frozen=True, kw_only=True)
class Wideband(Observation):
    """The manifold's own frequency is that of the last bin."""

    bins: range  # of a short-time Fourier transform
    spectra: Callable[
        [], Iterator[Batch]
    ]  # blocks [M, frames, F + 2], with a spare bin at each end
    blocks: int
