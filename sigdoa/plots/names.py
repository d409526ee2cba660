"""What figures call the keys of params.yaml and of the scores."""

from collections.abc import Mapping
from typing import Any

from sigdoa.evaluation.results import shown
from sigdoa.plots.style import plain

_NAMES = {
    "separation": ("Separation", "°"),
    "snr_db": ("SNR", " dB"),
    "first_angle": ("First source", "°"),
    "from_whole_degree": ("Distance from a whole degree", "°"),
    "sources": ("Sources", ""),
    "power_difference_db": ("Power difference", " dB"),
    "snr_spread_db": ("SNR spread", " dB"),
    "correlation": ("Correlation", ""),
    "gain_error_db": ("Gain error", " dB rms"),
    "phase_error_deg": ("Phase error", "° rms"),
    "coupling": ("Coupling", ""),
    "noise_correlation": ("Noise correlation", ""),
    "signal": ("Signal", ""),
    "snapshots": ("Snapshots", ""),
    "rmse": ("RMSE", "°"),
    "separation_rmse": ("Separation RMSE", "°"),
    "bias": ("Mean error", "°"),
    "resolved": ("P(resolved)", ""),
    "counted": ("P(right count)", ""),
    "lobe_free": ("P(no side lobe)", ""),
    "min_separation": ("Least separation", "°"),
    "position_error": ("Position error", " λ rms"),
    "w": ("Step width w", "°"),
    "sigma": ("Bump width σ", "°"),
    "grid_step": ("Grid step", "°"),
    "spacing": ("Spacing", " λ"),
    "fov": ("Field of view", "°"),
    "draws": ("Draws for each pair and SNR", ""),
    "miss_deg": ("Error that is a miss", "°"),
    "high_snr_loss": ("Validation loss from 0 dB up", ""),
}


def _named(key: str) -> tuple[str, str]:
    """A quantity and its unit. Any other key is written as words."""
    return _NAMES.get(key, (key.replace("_", " ").strip().capitalize(), ""))


def axis_label(key: str) -> str:
    name, unit = _named(key)
    return plain(f"{name} ({unit.strip()})" if unit else name)


def in_sentence(words: str) -> str:
    return words if words[:2].isupper() else words[:1].lower() + words[1:]


def scene_title(fields: Mapping[str, Any], at_random: bool) -> str:
    parts = [f"{_named(key)[0]} {shown(value)}{_named(key)[1]}" for key, value in fields.items()]
    parts[1:] = map(in_sentence, parts[1:])
    return plain(", ".join(parts + ["placed at random"] * at_random))


def parameter_label(dotted: str, methods: Mapping[str, str]) -> str:
    """Such as "Sigmoid: step width w (°)" for labels.sigmoid.w."""
    section, *rest = dotted.split(".")
    owners = {"array": "Array", "generate": "Dataset", "train": "Training", "evaluate": "Scoring"}
    owner = owners.get(section) or (methods.get(rest[0], rest[0]) if len(rest) > 1 else section)
    return f"{plain(owner)}: {in_sentence(axis_label(dotted.rpartition('.')[2]))}"
