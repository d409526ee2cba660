"""`sigdoa calibrate --survey`: a table of the response, from recordings in many directions."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sigdoa.estimators.gains import principal_waves
from sigdoa.frontend.band import is_wideband
from sigdoa.frontend.observation import Narrowband
from sigdoa.frontend.wideband import bin_covariances
from sigdoa.io.outputs import require_writable
from sigdoa.io.responses import write_response
from sigdoa.io.survey import read_survey
from sigdoa.model.tables import ResponseTable, usable
from sigdoa.observing import Input
from sigdoa.options import Options
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError
from sigdoa.support.notices import Notices

_SAME_FREQUENCY = 0.01  # relative


class Entry(NamedTuple):
    hertz: Batch  # [F], or none if it is not known
    waves: Batch  # [F, M]


@np.errstate(all="ignore")
def survey(path: Path, options: Options, output: Path) -> tuple[str, list[str]]:
    """Write the table. Returns a line on it, and the warnings."""
    stations, notices = read_survey(path), Notices(lambda message: None)
    require_writable([path, *(station.file for station in stations)], (".npz",), output=output)
    entries: list[Entry] = []
    for station in stations:
        try:
            entries.append(_entry(station.file, options, notices))
            _require_alike(entries[0], entries[-1])
        except InputError as error:
            raise InputError(f"{station.place}: {error}") from error
    hertz = np.mean([entry.hertz for entry in entries], axis=0)
    heights = [station.elevation for station in stations]
    table = ResponseTable(
        np.array([station.angle for station in stations]),
        None if None in heights else np.array(heights),
        hertz if len(hertz) else None,
        np.stack([entry.waves for entry in entries], axis=1),
    )
    run = usable(table, tuple(hertz) or (1.0,))
    text = f"{table.sensors} sensors in {len(stations)} directions"
    if len(hertz) > 1:
        table = replace(table, frequencies=hertz[run], response=table.response[run])
        text += f", from {hertz[run][0]:.4g} to {hertz[run][-1]:.4g} Hz"
    write_response(output, table)
    return f"{text}.", notices.messages


def _entry(file: Path, options: Options, notices: Notices) -> Entry:
    with ExitStack() as files:
        opened = Input.of(file, options, None, notices, files, surveying=True)
        if len(opened.parts) > 1:
            raise InputError("it has captures at several carriers or headings")
        for front_end, _ in opened.parts:
            if is_wideband(front_end.recording, replace(front_end.listening, wideband=True)):
                hertz, covariances = bin_covariances(
                    front_end.recording, front_end.spans, options.band
                )
                return Entry(hertz, principal_waves(covariances))
        [(observation, _)] = opened.wholes()
    assert isinstance(observation, Narrowband)
    notices.add_kinds(observation.faults)
    if observation.manifold.sensors < observation.setting.whole.sensors:
        raise InputError("an array with a dead channel cannot be calibrated")
    if observation.snapshots < 2:
        raise InputError("one snapshot cannot show whether it holds a source")
    hertz = np.array([observation.frequency] if observation.frequency else [])
    return Entry(hertz, principal_waves(observation.covariance[np.newaxis]))


def _require_alike(first: Entry, entry: Entry) -> None:
    if (own := entry.waves.shape[1]) != first.waves.shape[1]:
        raise InputError(
            f"it has {own} channels, but the first recording has {first.waves.shape[1]}"
        )
    if len(entry.hertz) != len(first.hertz) or not np.allclose(
        entry.hertz, first.hertz, _SAME_FREQUENCY
    ):
        raise InputError("its frequency or sample rate differs from the first recording's")
