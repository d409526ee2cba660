"""`sigdoa estimate`."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sigdoa.cli.output import Wanted, collected_warnings, convention
from sigdoa.errors import InputError
from sigdoa.model.band import AmbiguityError
from sigdoa.recordings.calibration import Calibration
from sigdoa.recordings.finder import Finder, Finding, Source
from sigdoa.recordings.geometry import Geometry
from sigdoa.recordings.observation import observe
from sigdoa.recordings.opening import Reading
from sigdoa.recordings.verdict import review


@dataclass(frozen=True)
class Search:
    method: str
    sources: int | None
    fov: tuple[float, float] | None
    equal_power: bool
    mirror: bool
    calibration: Path | None


def run(
    files: list[Path],
    reading: Reading,
    keep_dc: bool,
    geometry: Geometry,
    search: Search,
    window: int | None,
    wanted: Wanted,
) -> None:
    with collected_warnings() as warnings:
        calibration = Calibration.load(search.calibration) if search.calibration else None
        observation = observe(files, reading, geometry.frequency, keep_dc)
        spacing, apart = geometry.resolve(observation)
        options = {key: value for key, value in vars(search).items() if key != "calibration"}
        correction = calibration.correction(observation, spacing) if calibration else None
        finder = Finder(observation, spacing, correction=correction, **options)
        sensors = len(observation.covariance)
        setting = f"{sensors} sensors {apart}; independent snapshots: {observation.snapshots}."
        heading = f"{setting}\n{convention(search.mirror)}"
        try:
            if window:
                from sigdoa.cli.bearings import report_bearings  # rich is slow to import

                result = report_bearings(finder, window, wanted, heading)
            else:
                result = _report_sources(finder, geometry.frequency, wanted, heading)
        except AmbiguityError as error:
            raise InputError(f"{error}{geometry.unit_hint(spacing)}") from error
        if wanted.json:
            facts = {"sensors": sensors, "snapshots": observation.snapshots, "spacing": spacing}
            words = {"setting": setting, "convention": convention(search.mirror)}
            print(json.dumps({**result, "warnings": warnings, **facts, **words}, allow_nan=False))


def _report_sources(
    finder: Finder, frequency: float | None, wanted: Wanted, heading: str
) -> dict[str, Any]:
    covariances, snapshots = finder.observation.covariance[None], finder.observation.snapshots
    [finding] = finder.find(covariances, snapshots)
    review(finder, finding, frequency)
    if wanted.plot:
        from sigdoa.plots.bearings import spectrum_figure
        from sigdoa.plots.style import save

        angles, spectra = finder.spectra(covariances, snapshots)
        marks = [(source.angle_deg, source.std_deg) for source in finding.sources]
        title = convention(finder.mirror) + ("" if finding.fits else " The model does not fit.")
        lines = {name: spectrum[0] for name, spectrum in spectra.items()}
        save(spectrum_figure(angles, lines, marks, title), wanted.plot)
    if not wanted.json:
        print(heading, _describe(finding), sep="\n")
    return {"sources": [asdict(source) for source in finding.sources], "fits": finding.fits}


def _describe(finding: Finding) -> str:
    def line(number: int, source: Source) -> str:
        digits = min(6, max(1, 1 - math.floor(math.log10(max(source.std_deg, 1e-9)))))
        angle = f"{source.angle_deg:+.{digits}f}° ± {source.std_deg:.{digits}f}°"
        doubt = "" if finding.fits else "  (unreliable)"
        return f"source {number}: {angle}  SNR {source.snr_db:.1f} dB{doubt}"

    return "\n".join(line(*item) for item in enumerate(finding.sources, start=1)) or "no sources"
