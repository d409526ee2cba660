"""A source that moves within a window, as against sources that are close together.

One that moves by d is spread with the deviation d / √12, as a close pair would be. But its places
in the window's two halves lie d / 2 apart, whereas a pair's centre stays where it is.
"""

from collections.abc import Callable

import numpy as np

from sigdoa.batches import Batch
from sigdoa.model.linalg import adjoint, squared
from sigdoa.recordings.finding import Finding

_WIDEST, _FURTHEST = 0.15, 2  # beamwidths: the spread of a smear, and the reach of its faint parts
_SPREAD = 1.2  # the most, over the distance between the halves; steady motion gives 0.58


def without_smear(finding: Finding, halves: Callable[[], Batch | None]) -> Finding:
    """`halves` gives the two halves' covariances [2, M, M], unless one is silent."""
    if len(finding) < 2:
        return finding
    geometry, beamwidth = finding.geometry, finding.geometry.beamwidth

    def reach(spread: Batch | float, total_db: Batch) -> Batch:
        """A pair with the shares s and 1 - s is spread by its distance times √(s (1 - s))."""
        share = np.minimum(10 ** ((finding.snr_db - total_db) / 10), 0.5)
        return np.minimum(spread / np.sqrt(share * (1 - share)), _FURTHEST * beamwidth)

    near = finding.distances < _FURTHEST * beamwidth
    strongest = np.where(near, finding.snr_db, -np.inf).max(1)
    widest = reach(_WIDEST * beamwidth, strongest)
    groups = finding.merged_within(widest)
    if len(groups) == len(finding) or (covariances := halves()) is None:
        return finding
    owners = geometry.distance(finding.directions[:, np.newaxis], groups.directions).argmin(1)
    moved = np.linalg.norm(np.diff(_shifts(groups, covariances), axis=0)[0], axis=-1)[owners]
    return finding.merged_within(np.minimum(reach(_SPREAD * moved, groups.snr_db[owners]), widest))


def _shifts(finding: Finding, covariances: Batch) -> Batch:
    """Of each source in each covariance, by monopulse with the others nulled: [2, K, D]."""
    steering = finding.geometry.steering(finding.directions)
    beams = np.linalg.pinv(steering)
    slopes = 1j * finding.geometry.slopes(finding.directions) * steering[..., np.newaxis]
    slopes -= np.tensordot(steering @ beams, slopes, 1)
    signals = covariances @ adjoint(beams)
    powers = np.einsum("km,hmk->hk", beams, signals).real[..., np.newaxis]
    return np.einsum("mkd,hmk->hkd", slopes.conj(), signals).real / powers / squared(slopes).sum(0)
