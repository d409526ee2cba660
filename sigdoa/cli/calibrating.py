"""`sigdoa calibrate`."""

import math
from pathlib import Path

from sigdoa.cli.output import collected_warnings, require_writable
from sigdoa.errors import InputError
from sigdoa.recordings.calibration import Calibration
from sigdoa.recordings.geometry import Geometry
from sigdoa.recordings.observation import observe
from sigdoa.recordings.opening import Reading


def run(
    files: list[Path],
    reading: Reading,
    keep_dc: bool,
    geometry: Geometry,
    angle: float,
    output: Path,
) -> None:
    require_writable([*files], output=output)
    if math.isnan(angle):
        raise InputError("--angle must be a number")
    with collected_warnings():
        observation = observe(files, reading, geometry.frequency, keep_dc)
        spacing, apart = geometry.resolve(observation)
        if geometry.pitch and spacing > 10:
            raise InputError(f"the sensors would be {apart}{geometry.unit_hint(spacing)}")
        calibration = Calibration.measure(observation, spacing, angle)
        calibration.save(output)
        print(f"{observation.channels} sensors {apart}.")
        pairs = zip(calibration.gain_db, calibration.phase_deg, strict=True)
        for channel, (gain, phase) in enumerate(pairs, start=1):
            print(f"channel {channel}: {gain:+.2f} dB, {phase:+.1f}°")
        print(f"Wrote {output}; apply it with --calibration.")
