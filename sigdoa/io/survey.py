"""A CSV that lists recordings, each of one source in a known direction."""

from pathlib import Path
from typing import NamedTuple

from sigdoa.io.formats.tables import read_records, real_cell
from sigdoa.support.errors import InputError, MissingFileError


class Station(NamedTuple):
    place: str  # its line in the survey, for messages
    file: Path
    angle: float  # degrees
    elevation: float | None


def read_survey(path: Path) -> list[Station]:
    """Files are found from the survey's own folder."""
    if not path.is_file():
        raise MissingFileError(path)
    records, stations = read_records(path, {"file", "angle_deg"}), []
    if not records:
        raise InputError(f"{path} lists no recordings")
    has_elevation = any(cells.get("elevation_deg") for _, cells in records)
    for number, cells in records:
        place = f"{path}, line {number}"
        if not cells.get("file"):
            raise InputError(f"{place}: it names no file")
        angle = real_cell(cells.get("angle_deg", ""), f"{place}, angle_deg")
        elevation = None
        if has_elevation:
            elevation = real_cell(cells.get("elevation_deg", ""), f"{place}, elevation_deg")
            if abs(elevation) > 90:
                raise InputError(f"{place}: elevation_deg must lie within -90 to 90")
        stations.append(Station(place, path.parent / cells["file"], angle, elevation))
    return stations
