"""The one table of methods."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from sigdoa.estimators import sparse, spectral, subspace
from sigdoa.estimators.auto.estimator import auto
from sigdoa.estimators.classical import Algorithm, Classical
from sigdoa.estimators.ml import maximum_likelihood
from sigdoa.estimators.problem import Problem, Request, Sources
from sigdoa.estimators.result import Estimate
from sigdoa.estimators.wideband import estimator as wideband
from sigdoa.estimators.wideband import spectral as wideband_spectra
from sigdoa.frontend.observation import Wideband
from sigdoa.support.batches import Batch


@dataclass(frozen=True)
class Method:
    """A user's function and a trained model are made into one too."""

    family: str
    # Gives directions [B, K, C], or all that is known of them if it works that out itself.
    narrowband: Callable[[Problem, Request], Batch | Sources] | None
    wideband: Callable[[Wideband, int | None], Estimate] | None = None
    options: tuple[str, ...] = ()  # the fields of a `Request` that it takes, beside `sources`
    needs_uniform_line: bool = False
    models_gains: bool = False
    thread_safe: bool = True


def _classical(
    name: str,
    algorithm: Algorithm,
    needs_uniform_line: bool = False,
    across_bins: wideband_spectra.Algorithm | None = None,
) -> Method:
    options = ("forward_backward", "subarray", *["grid_step"] * (name in spectral.SPECTRA))
    narrowband = Classical(name, algorithm, needs_uniform_line, name in ("ml", *spectral.SPECTRA))
    broad = across_bins and partial(wideband.by_spectrum, across_bins)
    return Method("classical", narrowband, broad, options, needs_uniform_line)


METHODS = {
    "auto": Method(
        "auto",
        lambda problem, request: auto(problem, request.sources, request.equal_power),
        wideband.by_mixture,
        ("equal_power",),
        models_gains=True,
    ),
    "bartlett": _classical("bartlett", spectral.SPECTRA["bartlett"]),
    "mvdr": _classical("mvdr", spectral.SPECTRA["mvdr"]),
    "music": _classical("music", spectral.SPECTRA["music"], across_bins=wideband_spectra.music),
    "root_music": _classical("root_music", subspace.root_music, needs_uniform_line=True),
    "esprit": _classical("esprit", subspace.esprit, needs_uniform_line=True),
    "ml": _classical("ml", maximum_likelihood),
    "sbl": _classical("sbl", sparse.sbl),
    "spice": _classical("spice", sparse.spice),
    "srp_phat": Method("classical", None, partial(wideband.by_spectrum, wideband_spectra.srp_phat)),
}
CLASSICAL = [name for name, own in METHODS.items() if own.family == "classical" and own.narrowband]
