"""`sigdoa simulate`: a recording of a scene that the user describes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sigdoa.api import geometry_for
from sigdoa.errors import InputError
from sigdoa.model.layout import directions_of, require_sensors
from sigdoa.model.simulation import draw_gains, exact_covariance, source_covariance
from sigdoa.recordings.options import Options
from sigdoa.recordings.placement import given_positions, place
from sigdoa.recordings.simulated import write_simulation

_SENSORS = 16


@dataclass(frozen=True)
class Scene:
    angles: list[float]  # degrees
    elevations: list[float] | None
    snr_db: list[float]
    correlation: float
    gain_error_db: float
    phase_error_deg: float
    array_seed: int


def simulate(
    output: Path, scene: Scene, options: Options, sensors: int | None, snapshots: int, seed: int
) -> str:
    """Write the recording, and describe it."""
    given = given_positions(options)
    sensors = (_SENSORS if given is None else len(given)) if sensors is None else sensors
    require_sensors(sensors)
    for name, values in ("snr", scene.snr_db), ("elevation", scene.elevations or [0]):
        if len(values) not in (1, len(scene.angles)):
            raise InputError(f"give one --{name}, or one for each --angle")
    if not np.isfinite(
        [*scene.snr_db, scene.correlation, scene.gain_error_db, scene.phase_error_deg]
    ).all():
        raise InputError("every option must be a finite number")
    placement = place(options, sensors, given, frequency=options.frequency)
    geometry = geometry_for(sensors, **placement.of(np.arange(sensors)))
    steering = geometry.steering(directions_of(geometry, scene.angles, scene.elevations))
    errors = np.random.default_rng([scene.array_seed, *b"array"])
    gains = draw_gains((sensors,), scene.gain_error_db, scene.phase_error_deg, errors)
    sources = source_covariance(np.resize(scene.snr_db, len(scene.angles)), scene.correlation)
    write_simulation(
        output, exact_covariance(steering, sources, gains), snapshots, np.random.default_rng(seed)
    )
    return f"{sensors} sensors by {snapshots} snapshots"
