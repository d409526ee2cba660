"""Directions from a wideband observation: by the mixture model, or by a classical spectrum."""

import numpy as np

from sigdoa.estimators.assessment import matched
from sigdoa.estimators.result import Estimate
from sigdoa.estimators.wideband.bins import Bins
from sigdoa.estimators.wideband.counting import MOST_SOURCES, find
from sigdoa.estimators.wideband.ranges import flattened, nearer
from sigdoa.estimators.wideband.search import Search, search_of
from sigdoa.estimators.wideband.spectral import Algorithm, spectral_peaks
from sigdoa.frontend.observation import Wideband
from sigdoa.support.errors import InputError


def by_mixture(observation: Wideband, sources: int | None) -> Estimate:
    return flattened(_mixture(observation, sources)[0])


def _mixture(observation: Wideband, sources: int | None) -> tuple[Estimate, Search]:
    """On the near manifold, if any source shows a curvature."""
    if (sources or 0) > MOST_SOURCES:
        raise InputError(f"without --frequency, at most {MOST_SOURCES} sources are found")
    search = search_of(observation.manifold, observation.bins)
    if search.is_too_large:
        raise InputError("the search is too large; give a lower --band, or --elevation")
    far = find(bins := Bins.of(search, observation.spectra(), observation.blocks), sources)
    return nearer(bins, far, sources) or (far, search)


def by_spectrum(algorithm: Algorithm, observation: Wideband, sources: int | None) -> Estimate:
    """The mixture counts. Each peak is as uncertain as its source there, plus their distance."""
    reference, search = _mixture(observation, sources)
    if not (count := len(reference.directions)):
        return reference
    spectrum = algorithm(search, observation.spectra(), count)
    space, peaks = search.space, spectral_peaks(search, spectrum, count)
    padded = np.pad(peaks, ((0, count - len(peaks)), (0, 0)), constant_values=np.nan)
    [order] = matched(space.distance(padded[np.newaxis, :, np.newaxis], reference.directions))
    reference = reference.only(order[: len(peaks)])
    offset = space.offset(peaks, reference.directions)
    covariance = reference.details.covariance + space.square_error(peaks, offset)
    near = (np.linalg.norm(offset, axis=-1) < search.manifold.beamwidth / 2).all()
    details = reference.details._replace(covariance=covariance, fits=reference.fits & near)
    return flattened(Estimate(search.manifold, peaks, details)).ascending()
