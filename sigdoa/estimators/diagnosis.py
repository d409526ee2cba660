"""What to tell the user of an estimate. Nothing here changes one."""

from collections.abc import Iterator

import numpy as np

from sigdoa.estimators.ambiguity import aliases
from sigdoa.estimators.counting import evident_rank
from sigdoa.estimators.estimator import Estimator
from sigdoa.estimators.result import Estimate
from sigdoa.frontend.observation import Narrowband, Observation
from sigdoa.model.coarray import capacity
from sigdoa.model.covariance import equalised
from sigdoa.support.errors import AmbiguityError, NoSignalError

_NO_SIGNAL = "there is no signal above the noise"


def refuse_aliases(found: Estimate, observation: Observation) -> None:
    """On a uniform line that is too sparse, unless a field of view settles them."""
    space, spacing = found.manifold.space, observation.setting.spacing or 0
    if space.fov or spacing <= 0.5:
        return
    certain = np.zeros((len(found.directions), 1, 1))
    others = space.degrees(aliases(found.manifold, found.directions, certain, lobes=6))[..., 0]
    for angle, own in zip(found.angles, others, strict=True):
        if listing := " or ".join(f"{alias:.1f}" for alias in np.sort(own[~np.isnan(own)])):
            raise AmbiguityError(
                f"a spacing of {spacing:.3g} wavelengths is above half a wavelength, so the "
                f"angle is ambiguous: {angle:.1f} degrees may be {listing}; give --fov LOW HIGH"
            )


def faults_of(observation: Observation, found: Estimate) -> dict[str, str]:
    uneven = "the channels' gains differ widely, so their levels were equalised"
    return {**observation.faults, **({"levels": uneven} if found.details.levelled else {})}


def cautions(found: Estimate, observation: Observation, estimator: Estimator) -> Iterator[str]:
    """Whatever makes the estimate doubtful. A band that holds only noise is refused."""
    if isinstance(observation, Narrowband):
        yield from _of_narrowband(found, observation, estimator)
    elif not found.fits:
        yield (
            "plane waves do not explain the sound, so the result is unreliable: check "
            "--sources, --fov, the array and the channels' order"
        )
    elif not found.count:
        yield _NO_SIGNAL


def _of_narrowband(found: Estimate, observation: Narrowband, estimator: Estimator) -> Iterator[str]:
    sensors, snapshots = found.manifold.sensors, observation.snapshots
    values = np.linalg.eigvalsh(equalised(observation.covariance[np.newaxis]))
    rank = int(evident_rank(values.clip(1e-8), snapshots)[0])
    if sensors == 2:
        yield "two sensors cannot check their own phases; any error in those shifts the angle"
    if not rank and not (found.count and found.fits):
        if snapshots < sensors:
            yield "there are too few independent snapshots to show a source"
        elif observation.silence:
            raise NoSignalError(observation.silence)
        else:
            yield _NO_SIGNAL
    elif not found.count:
        yield "there is a signal, but from no angle in view; check --fov, the array and its units"
    elif not found.fits:
        cause = _cause(found, rank, snapshots, estimator)
        yield f"the model does not fit the data, so the angles are unreliable: {cause}"


def _cause(found: Estimate, rank: int, snapshots: int, estimator: Estimator) -> str:
    asked, most = estimator.request.sources, capacity(found.manifold)
    if asked and rank < asked < min(found.manifold.sensors, snapshots):
        return f"the data shows {rank} of the {asked} sources, unless some are coherent"
    if asked and rank > asked:
        return f"there may be more sources than --sources {asked}"
    if found.count >= most > 1:
        return f"there may be more sources than the {most} that these sensors separate"
    if estimator.method.family != "auto":
        return "try --method auto, which allows for close or coherent sources and sensor errors"
    return "look for echoes, uncalibrated or misordered channels, or too many sources"
