"""`sigdoa calibrate`: each channel's gain and phase, from one source in a known direction."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sigdoa.errors import InputError
from sigdoa.locating import open_finders
from sigdoa.model.layout import directions_of
from sigdoa.recordings.calibration import Calibration
from sigdoa.recordings.formats.opening import paths_in
from sigdoa.recordings.narrowband import NarrowbandFinder
from sigdoa.recordings.notes import collected_warnings
from sigdoa.recordings.options import Options
from sigdoa.recordings.outputs import require_writable

_WIDEST_PITCH = 10  # wavelengths


def calibrate(
    source: Any, options: Options, angle: float, output: Path
) -> tuple[Calibration, str, list[str]]:
    """Write the calibration. Also returns a line on the array, and the warnings."""
    with collected_warnings() as warnings, np.errstate(all="ignore"):
        require_writable([*(paths_in(source) or []), options.array], output=output)
        [finder, *others], _ = open_finders(
            source, replace(options, elevation=None), calibrating=True
        )
        if others:
            raise InputError(
                "the recording has captures at several carriers; choose one by --frequency"
            )
        assert isinstance(finder, NarrowbandFinder)
        placement = finder.observation.placement
        if options.pitch and placement.gap > _WIDEST_PITCH:
            raise InputError(f"the sensors would be {placement.description}{placement.unit_hint}")
        direction = directions_of(
            finder.geometry, -angle if options.mirror else angle, options.elevation
        )
        calibration = Calibration.measure(finder.observation, finder.geometry, direction[0])
        calibration.save(output)
    return calibration, f"{len(placement.positions)} sensors {placement.description}.", warnings
