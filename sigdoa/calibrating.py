"""`sigdoa calibrate`: each channel's gain and phase, from one source in a known direction."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sigdoa.estimators.gains import channel_gains
from sigdoa.frontend.calibration import FORMAT_VERSION, Calibration
from sigdoa.frontend.observation import Narrowband
from sigdoa.frontend.placement import nearest_gap
from sigdoa.io.opening import is_stream, paths_in
from sigdoa.io.outputs import require_writable
from sigdoa.model.directions import directions_of
from sigdoa.observing import Input
from sigdoa.options import Options
from sigdoa.support.errors import InputError
from sigdoa.support.notices import Notices

_WIDEST_PITCH = 10  # wavelengths


@np.errstate(all="ignore")
def calibrate(
    source: Any, options: Options, angle: float, output: Path
) -> tuple[Calibration, str, list[str]]:
    """Write the calibration. Also returns a line on the array, and the warnings."""
    if is_stream(source):
        raise InputError("calibrate takes files, not standard input")
    require_writable([*(paths_in(source) or []), options.array, options.response], output=output)
    notices = Notices(lambda message: None)
    with ExitStack() as files:
        opened = Input.of(source, replace(options, elevation=None), None, notices, files)
        if len(opened.parts) > 1:
            raise InputError(
                "the recording has captures at several carriers or headings; "
                "choose one by --frequency, or by --start and --stop"
            )
        [(observation, _)] = opened.wholes()
    assert isinstance(observation, Narrowband)
    notices.add_kinds(observation.faults)
    setting, sensors = observation.setting, observation.setting.whole.sensors
    if len(setting.live) < sensors:
        raise InputError("an array with a dead channel cannot be calibrated")
    gap = nearest_gap(setting.positions)
    if options.pitch and gap > _WIDEST_PITCH:
        raise InputError(f"there would be {setting.text}{setting.unit_hint}")
    gains = channel_gains(observation, directions_of(setting.whole.space, angle, options.elevation))
    gains = gains.conj() if options.mirror else gains  # as the observation is mirrored
    level = 20 * np.log10(np.abs(gains))
    if np.abs(level - level.mean()).max() > 100:
        raise InputError("the channels' gains differ by more than a calibration can hold")
    calibration = Calibration(
        format_version=FORMAT_VERSION,
        spacing=gap,
        gain_db=(level - level.mean()).tolist(),
        phase_deg=np.angle(gains / gains[0], deg=True).tolist(),
    )
    calibration.save(output)
    return calibration, f"{setting.text}.", notices.messages
