"""What to tell the user about a finding, beside its angles."""

import math
from dataclasses import replace

import torch

from sigdoa.errors import InputError
from sigdoa.estimators.counting import evident_rank
from sigdoa.recordings.baseband import no_signal
from sigdoa.recordings.conditioning import equalised
from sigdoa.recordings.finder import Finder, Finding
from sigdoa.recordings.recording import warn

_DETECTABLE = 3.5  # sensors x SNR x sqrt(snapshots) of the peaks in noise alone


def _rank(finder: Finder) -> int:
    """How many independent signals stand above the noise."""
    observation = finder.observation
    values = torch.linalg.eigvalsh(equalised(observation.covariance).to(torch.complex128))
    return int(evident_rank(values.clamp(min=1e-8).unsqueeze(0), observation.snapshots))


def _compare_with_count(finder: Finder, claimed: int) -> None:
    observation = finder.observation
    [counted] = replace(finder, sources=None).find(
        observation.covariance[None], observation.snapshots
    )
    if len(counted.sources) < claimed:
        warn(f"the data shows {len(counted.sources)} of the {claimed} sources; one may be split")


def review(finder: Finder, finding: Finding, stated_frequency: float | None) -> None:
    """Warn of whatever makes the finding doubtful, and refuse one that is only noise."""
    observation = finder.observation
    sensors = len(observation.covariance)
    faintest = _DETECTABLE / (sensors * math.sqrt(observation.snapshots))
    faint = [source for source in finding.sources if 10 ** (source.snr_db / 10) < faintest]
    rank = _rank(finder)
    if len(faint) == len(finding.sources) and not rank:
        if observation.baseband and stated_frequency:
            raise InputError(no_signal(stated_frequency, observation.baseband.strongest))
        warn("there is no signal above the noise")
    elif not finding.sources:
        warn("there is a signal, but from no angle in view; check --fov, the spacing and its units")
    else:
        for source in faint:
            warn(f"the source at {source.angle_deg:.1f} degrees is no stronger than noise alone")
    if finding.fits:
        if finder.method == "auto" and finder.sources and finder.sources > rank and not faint:
            _compare_with_count(finder, finder.sources)
        return
    if len(finding.sources) >= sensors - 1:
        cause = f"there may be more sources than the {sensors - 1} that {sensors} sensors separate"
    elif finder.sources is not None and rank > finder.sources:
        cause = f"there may be more sources than --sources {finder.sources}"
    elif finder.method != "auto":
        cause = "try --method auto, which allows for close or coherent sources and sensor errors"
    else:
        cause = "look for echoes, uncalibrated or misordered channels, or too many sources"
    warn(f"the model does not fit the data, so the angles are unreliable: {cause}")
