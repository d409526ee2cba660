"""`sigdoa simulate`: a recording of a scene that the user describes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sigdoa.frontend.placement import SOUND, ArraySpec
from sigdoa.io.simulated import write_simulation, write_sound
from sigdoa.model.conditions import Conditions
from sigdoa.model.directions import directions_of
from sigdoa.model.layout import require_sensors
from sigdoa.model.points import Points, points_at
from sigdoa.model.simulation import draw_gains
from sigdoa.model.sounds import heard, syllables
from sigdoa.support.errors import InputError

_SENSORS, _SNAPSHOTS = 16, 1000
_RATE, _SECONDS, _MOST_ENTRIES = 16_000, 3, 2**25


@dataclass(frozen=True)
class Emitters:
    """The sources, and the errors of the array that hears them."""

    angles: list[float]  # degrees
    elevations: list[float] | None
    snr_db: list[float]
    conditions: Conditions
    array_seed: int


def simulate(
    output: Path,
    emitters: Emitters,
    array: ArraySpec,
    frequency: float | None,
    sensors: int | None,
    snapshots: int | None,
    seed: int,
) -> str:
    """Write the recording, and describe it."""
    given = array.positions
    sensors = (_SENSORS if given is None else len(given)) if sensors is None else sensors
    require_sensors(sensors)
    for name, values in ("snr", emitters.snr_db), ("elevation", emitters.elevations or [0]):
        if len(values) not in (1, len(emitters.angles)):
            raise InputError(f"give one --{name}, or one for each --angle")
    if not np.isfinite(emitters.snr_db).all():
        raise InputError("--snr must be a finite number")
    conditions = emitters.conditions
    if output.suffix == ".wav":
        narrowband = conditions.model_dump(exclude_defaults=True, exclude={"gain_error_db"})
        if array.spacing or frequency or narrowband:
            raise InputError(
                "a .wav holds talkers: give --pitch, --circle or --array, and no --frequency, "
                "--correlation, --phase-error, --coupling or --noise-correlation"
            )
        return _simulate_sound(output, emitters, array, sensors, snapshots, seed)
    snapshots = snapshots or _SNAPSHOTS
    manifold = array.placed(sensors, frequency).manifold()
    assert isinstance(manifold, Points)
    directions = directions_of(manifold.space, emitters.angles, emitters.elevations)
    errors = np.random.default_rng([emitters.array_seed, *b"array"])
    response = conditions.response(manifold, directions, errors)
    exact = conditions.exact(manifold, response, np.resize(emitters.snr_db, len(emitters.angles)))
    write_simulation(output, exact, snapshots, np.random.default_rng(seed))
    return f"{sensors} sensors by {snapshots} snapshots"


def _simulate_sound(
    output: Path, emitters: Emitters, array: ArraySpec, sensors: int, samples: int | None, seed: int
) -> str:
    """Talkers in the open air."""
    samples, rng = samples or _SECONDS * _RATE, np.random.default_rng(seed)
    if not _RATE <= samples <= _MOST_ENTRIES // sensors:
        raise InputError(f"a .wav holds {_RATE} to {_MOST_ENTRIES // sensors} --snapshots")
    manifold = points_at(array.metres(sensors) * _RATE / (array.speed or SOUND), wideband=True)
    advances = (
        manifold.positions @ directions_of(manifold.space, emitters.angles, emitters.elevations).T
    )
    levels = 10 ** (np.resize(emitters.snr_db, len(emitters.angles)) / 20)
    sound = heard(np.array([level * syllables(samples, _RATE, rng) for level in levels]), advances)
    errors = np.random.default_rng([emitters.array_seed, *b"array"])
    sound *= np.abs(draw_gains((sensors, 1), emitters.conditions.gain_error_db, 0, errors))
    write_sound(output, sound + rng.normal(size=sound.shape), _RATE)
    return f"{sensors} microphones for {samples / _RATE:g} s"
