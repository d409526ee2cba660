"""Directions from an observation's covariances, with the checks that real recordings need."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from sigdoa.api import estimate_on, geometry_for
from sigdoa.batches import Batch
from sigdoa.errors import AmbiguityError, InputError
from sigdoa.estimators.ambiguity import aliases
from sigdoa.estimators.counting import evident_rank
from sigdoa.estimators.inputs import normalised
from sigdoa.estimators.methods import NEED_UNIFORM_LINE
from sigdoa.estimators.spectral import SPECTRA
from sigdoa.estimators.subspace import spacing_of
from sigdoa.model.coarray import capacity
from sigdoa.model.covariance import equalised
from sigdoa.model.geometry import Geometry
from sigdoa.model.linalg import diagonal
from sigdoa.recordings.finding import Finding
from sigdoa.recordings.notes import warn
from sigdoa.recordings.observation import Observation
from sigdoa.recordings.options import Options
from sigdoa.recordings.placement import require_usable
from sigdoa.recordings.recording import Span
from sigdoa.recordings.smear import without_smear

_UNEVEN_DB = 1.0  # channel levels further apart may be why a model does not fit
_VERY_UNEVEN_DB = 6.0
_CLIPPING_PRODUCTS_DB = 8.0  # below the strongest source, a hard limiter's ghosts begin
_LEAST_BANDWIDTH = 1e-3  # as a share of the frequency: no real tone is steadier
_BATCH_ENTRIES = 2**16


@dataclass(frozen=True)
class NarrowbandFinder:
    """Angles, `fov` included, are in the user's convention: negated if `mirror`."""

    observation: Observation
    options: Options

    @cached_property
    def array(self) -> Geometry:
        """With its dead channels."""
        return self._geometry(np.arange(len(self.observation.covariance)))

    @cached_property
    def sensors(self) -> Batch:
        """The live ones, or their longest run for a method that needs them evenly spaced."""
        live = self.observation.live
        if self.options.method not in NEED_UNIFORM_LINE or not spacing_of(self.array):
            return live
        run = max(np.split(live, np.flatnonzero(np.diff(live) > 1) + 1), key=len)
        if len(run) < len(live):
            warn(
                f"{self.options.method} needs evenly spaced sensors, so it uses channels "
                f"{run[0] + 1} to {run[-1] + 1}, which resolve less finely than the whole array"
            )
        return run

    @cached_property
    def geometry(self) -> Geometry:
        geometry = self._geometry(self.sensors)
        require_usable(geometry, self.array, self.options)
        return geometry

    @property
    def spacing(self) -> float | None:
        return self.options.spacing or spacing_of(self.array)

    @property
    def setting(self) -> str:
        observation = self.observation
        array = f"{len(self.sensors)} sensors {observation.placement.description}"
        return f"{array}; independent snapshots: {observation.snapshots}."

    @property
    def layout(self) -> tuple[Batch, Batch, str]:
        """Every sensor's position, the indices of those in use, and the positions' unit."""
        return self.observation.placement.positions, self.sensors, "wavelengths"

    @property
    def snapshots(self) -> int:
        return self.observation.snapshots

    def _geometry(self, sensors: Batch) -> Geometry:
        view = {"fov": self.options.fov, "elevation": self.options.elevation}
        placement = self.observation.placement
        try:
            return geometry_for(len(sensors), **placement.of(sensors), **view)  # type: ignore[arg-type]
        except AmbiguityError as error:
            raise InputError(f"{error}{placement.unit_hint}") from error

    def whole(self) -> Finding:
        [finding] = self._find(self.observation.covariance[np.newaxis], self.snapshots)
        self._review(finding)
        return finding

    @property
    def spans(self) -> list[Span]:
        return self.observation.spans

    def windows(self, spans: Iterable[Span]) -> Iterator[tuple[Finding, Batch | None]]:
        """With each one's covariance, unless it is silent. Batches are many times faster."""
        size, spans = max(1, _BATCH_ENTRIES // len(self.sensors) ** 2), iter(spans)
        while stretch := list(itertools.islice(spans, size)):
            batch = list(map(self.observation.window, stretch))
            found: dict[int, Finding] = {}
            for snapshots in {window[1] for window in batch if window}:
                alike = {n: w[0] for n, w in enumerate(batch) if w and w[1] == snapshots}
                findings = self._find(np.array(list(alike.values())), snapshots)
                found.update(zip(alike, findings, strict=True))
            for number, (span, window) in enumerate(zip(stretch, batch, strict=True)):
                finding = found[number] if window else Finding.nothing(self.geometry)
                if self.options.sources is None and span[1] - span[0] > 1:
                    finding = without_smear(finding, partial(self._halves, span))
                yield finding, window[0] if window else None

    def _halves(self, span: Span) -> Batch | None:
        middle = sum(span) // 2
        try:
            first, second = map(self.observation.window, ((span[0], middle), (middle, span[1])))
        except InputError:  # too few cycles of a tone
            return None
        return self._corrected(np.array([first[0], second[0]])) if first and second else None

    def spectra(self, directions: Batch, covariance: Batch | None = None) -> dict[str, Batch]:
        """Powers [G] toward `directions` [G, C], of a window's covariance or else the whole's."""
        whole = covariance is None
        matrices = self._corrected(
            (self.observation.covariance if covariance is None else covariance)[None]
        )
        problem, _ = normalised(self.geometry, self.snapshots, matrices)
        names = ["Bartlett", "MVDR"][: 1 + (whole and self.snapshots >= 2 * problem.sensors)]
        return {name: SPECTRA[name.lower()].values(problem, 0, directions)[0] for name in names}

    def _corrected(self, covariances: Batch) -> Batch:
        gains = self.observation.gains[self.sensors]
        covariances = covariances[:, self.sensors[:, None], self.sensors] / np.outer(
            gains, gains.conj()
        )
        return covariances.conj() if self.options.mirror else covariances

    def _find(self, covariances: Batch, snapshots: int) -> list[Finding]:
        """Uneven channels are also tried at one level, which is kept if it helps."""
        covariances = self._corrected(covariances)
        findings, levels = self._estimated(covariances, snapshots), diagonal(covariances)
        spread = 10 * np.log10(levels.max(-1) / levels.min(-1))
        limits = [_VERY_UNEVEN_DB if finding.fits else _UNEVEN_DB for finding in findings]
        if len(rows := np.flatnonzero(spread > limits)):
            for row, levelled in zip(
                rows, self._estimated(equalised(covariances[rows]), snapshots), strict=True
            ):
                sharper = levelled.fits and 4 * _sharpest(levelled) < _sharpest(findings[row])
                if sharper or (
                    not findings[row].fits and (levelled.fits or spread[row] > _VERY_UNEVEN_DB)
                ):
                    findings[row] = levelled
                    warn("the channels' gains differ widely, so their levels were equalised")
        return [self._believable(finding) for finding in findings]

    def _estimated(self, covariances: Batch, snapshots: int) -> list[Finding]:
        options, geometry = self.options, self.geometry
        try:
            result = estimate_on(
                geometry,
                covariances,
                snapshots,
                options.sources,
                options.method,
                options.equal_power,
                code=options.code,
                readout=options.readout,
            )
            if options.fov is None and (spacing := spacing_of(self.array) or 0) > 0.5:
                _refuse_aliases(geometry, spacing, result.directions[~np.isnan(result.angles)])
            columns = (
                result.directions,
                result.details.covariance,
                result.snr_db,
                result.ambiguous,
            )
        except AmbiguityError as error:
            raise InputError(f"{error}{self.observation.placement.unit_hint}") from error
        rows = zip(*columns, result.fits.tolist(), strict=True)
        return [
            Finding(geometry, *row).only(np.arange(n))
            for row, n in zip(rows, result.count, strict=True)
        ]

    def _believable(self, finding: Finding) -> Finding:
        observation, counting = self.observation, self.options.sources is None
        if observation.saturated and counting and len(finding):
            strong = finding.snr_db >= finding.snr_db.max() - _CLIPPING_PRODUCTS_DB
            if not strong.all():
                warn("left out weak sources, which clipping can create; --sources keeps them")
            finding = finding.only(strong)
        if observation.leakage and counting and len(finding):
            powers = 10 ** (finding.snr_db / 10)
            finding = finding.only(powers > observation.leakage * powers.sum())
        bandwidth = observation.bandwidth
        if observation.reducer and observation.reducer.recording.is_real:
            bandwidth = max(bandwidth, _LEAST_BANDWIDTH)
        if bandwidth and counting:  # a band of frequencies smears a source along w
            finding = finding.merged_within(
                4 * bandwidth * np.linalg.norm(finding.directions, axis=-1)
            )
        return finding.with_doubt(float(np.hypot(bandwidth, observation.placement.doubt)))

    def _review(self, finding: Finding) -> None:
        """Warn of whatever makes the finding doubtful, and refuse a band that is only noise."""
        observation, sensors = self.observation, len(self.sensors)
        values = np.linalg.eigvalsh(equalised(self._corrected(observation.covariance[None])))
        rank = int(evident_rank(values.clip(1e-8), self.snapshots)[0])
        if sensors == 2:
            warn("two sensors cannot check their own phases; any error in those shifts the angle")
        if not rank and not (len(finding) and finding.fits):
            if self.snapshots < sensors:
                warn("there are too few independent snapshots to show a source")
            elif observation.silence:
                raise InputError(observation.silence)
            else:
                warn("there is no signal above the noise")
        elif not len(finding):
            warn(
                "there is a signal, but from no angle in view; check --fov, the array and its units"
            )
        elif not finding.fits:
            cause = self._cause(finding, rank)
            warn(f"the model does not fit the data, so the angles are unreliable: {cause}")

    def _cause(self, finding: Finding, rank: int) -> str:
        options, most = self.options, capacity(self.geometry)
        if options.sources is not None:
            counter = replace(
                self, options=replace(options, sources=None, method="auto", code=None, readout=None)
            )
            [counted] = counter._find(self.observation.covariance[np.newaxis], self.snapshots)
            if counted.fits and len(counted) < options.sources:
                return f"the data shows {len(counted)} of the {options.sources} sources"
            if min(rank, len(counted)) > options.sources:
                return f"there may be more sources than --sources {options.sources}"
        if len(finding) >= most > 1:
            return f"there may be more sources than the {most} that these sensors separate"
        if options.method != "auto":
            return "try --method auto, which allows for close or coherent sources and sensor errors"
        return "look for echoes, uncalibrated or misordered channels, or too many sources"


def _sharpest(finding: Finding) -> float:
    return float(finding.covariance.trace(0, 1, 2).min(initial=np.inf))


def _refuse_aliases(line: Geometry, spacing: float, directions: Batch) -> None:
    others = line.degrees(aliases(line, directions, np.zeros((len(directions), 1, 1)), lobes=6))[
        ..., 0
    ]
    for angle, own in zip(line.degrees(directions)[:, 0], others, strict=True):
        if listing := " or ".join(f"{alias:.1f}" for alias in np.sort(own[~np.isnan(own)])):
            raise AmbiguityError(
                f"a spacing of {spacing:.3g} wavelengths is above half a wavelength, so the "
                f"angle is ambiguous: {angle:.1f} degrees may be {listing}; give --fov LOW HIGH"
            )
