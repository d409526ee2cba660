"""`sigdoa simulate`: a recording of a scene that the user describes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sigdoa.api import geometry_for
from sigdoa.batches import Batch
from sigdoa.errors import InputError
from sigdoa.model.conditions import Conditions
from sigdoa.model.layout import directions_of, require_sensors
from sigdoa.model.simulation import draw_gains
from sigdoa.recordings.options import Options
from sigdoa.recordings.placement import SOUND, given_positions, metres, place
from sigdoa.recordings.simulated import write_simulation, write_sound
from sigdoa.wideband.sounds import heard, syllables
from sigdoa.wideband.spectra import unaliased

_SENSORS, _SNAPSHOTS = 16, 1000
_RATE, _SECONDS, _MOST_ENTRIES = 16_000, 3, 2**25


@dataclass(frozen=True)
class Scene:
    angles: list[float]  # degrees
    elevations: list[float] | None
    snr_db: list[float]
    conditions: Conditions
    array_seed: int


def simulate(
    output: Path,
    scene: Scene,
    options: Options,
    sensors: int | None,
    snapshots: int | None,
    seed: int,
) -> str:
    """Write the recording, and describe it."""
    given = given_positions(options)
    sensors = (_SENSORS if given is None else len(given)) if sensors is None else sensors
    require_sensors(sensors)
    for name, values in ("snr", scene.snr_db), ("elevation", scene.elevations or [0]):
        if len(values) not in (1, len(scene.angles)):
            raise InputError(f"give one --{name}, or one for each --angle")
    if not np.isfinite(scene.snr_db).all():
        raise InputError("--snr must be a finite number")
    conditions = scene.conditions
    if output.suffix == ".wav":
        narrowband = conditions.model_dump(exclude_defaults=True, exclude={"gain_error_db"})
        if options.spacing or options.frequency or narrowband:
            raise InputError(
                "a .wav holds talkers: give --pitch, --circle or --array, and no --frequency, "
                "--correlation, --phase-error, --coupling or --noise-correlation"
            )
        return _simulate_sound(
            output, scene, options, metres(options, sensors, given, None), snapshots, seed
        )
    snapshots = snapshots or _SNAPSHOTS
    placement = place(options, sensors, given, frequency=options.frequency)
    geometry = geometry_for(sensors, **placement.of(np.arange(sensors)))
    directions = directions_of(geometry, scene.angles, scene.elevations)
    errors = np.random.default_rng([scene.array_seed, *b"array"])
    response = conditions.response(geometry, directions, errors)
    exact = conditions.exact(geometry, response, np.resize(scene.snr_db, len(scene.angles)))
    write_simulation(output, exact, snapshots, np.random.default_rng(seed))
    return f"{sensors} sensors by {snapshots} snapshots"


def _simulate_sound(
    output: Path, scene: Scene, options: Options, positions: Batch, samples: int | None, seed: int
) -> str:
    """Talkers in the open air. `positions` are in metres."""
    sensors, samples, rng = len(positions), samples or _SECONDS * _RATE, np.random.default_rng(seed)
    if not _RATE <= samples <= _MOST_ENTRIES // sensors:
        raise InputError(f"a .wav holds {_RATE} to {_MOST_ENTRIES // sensors} --snapshots")
    geometry = unaliased(positions * _RATE / (options.speed or SOUND))
    advances = geometry.positions @ directions_of(geometry, scene.angles, scene.elevations).T
    levels = 10 ** (np.resize(scene.snr_db, len(scene.angles)) / 20)
    sound = heard(np.array([level * syllables(samples, _RATE, rng) for level in levels]), advances)
    errors = np.random.default_rng([scene.array_seed, *b"array"])
    sound *= np.abs(draw_gains((sensors, 1), scene.conditions.gain_error_db, 0, errors))
    write_sound(output, sound + rng.normal(size=sound.shape), _RATE)
    return f"{sensors} microphones for {samples / _RATE:g} s"
