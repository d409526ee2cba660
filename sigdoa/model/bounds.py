"""Stochastic Cramér-Rao bounds."""

import math

import torch
from torch import Tensor

from sigdoa.chunks import spans
from sigdoa.errors import InputError
from sigdoa.model.array import to_omega
from sigdoa.model.concentrated import Concentrated
from sigdoa.model.likelihood import Expansion, Layout
from sigdoa.model.simulation import exact_covariance

MODELS = ("general", "uncorrelated", "equal_power")
_CHUNK_ENTRIES = 2**18


def variances(information: Tensor) -> Tensor:
    """The diagonal of the inverse, infinite where the information is singular."""
    inverse, singular = torch.linalg.inv_ex(information)
    values = inverse.diagonal(dim1=-2, dim2=-1)
    return torch.where((values > 0) & (singular == 0).unsqueeze(-1), values, torch.inf)


def cramer_rao(
    angles: Tensor,
    snr_db: Tensor,
    sensors: int,
    snapshots: int,
    spacing: float,
    correlation: float,
    model: str,
) -> Tensor:
    """The least standard deviation of an unbiased estimate: [B, K] -> [B, K], in degrees.

    `model` is what the estimator knows beforehand about the sources' covariance.
    """
    if model not in MODELS:
        raise InputError(f"model must be one of {', '.join(MODELS)}, not {model!r}")
    if model != "general" and correlation:
        raise InputError(f"the {model} bound needs correlation 0, not {correlation:g}")
    if model == "equal_power" and (snr_db != snr_db[:, :1]).any():
        raise InputError("the equal_power bound needs the same snr_db for every source")
    if len(parts := spans(len(angles), sensors**2, _CHUNK_ENTRIES)) > 1:
        settings = (sensors, snapshots, spacing, correlation, model)
        return torch.cat([cramer_rao(angles[part], snr_db[part], *settings) for part in parts])
    sources, omega = angles.shape[-1], to_omega(angles, spacing)
    if model == "general":
        exact = exact_covariance(angles, snr_db, sensors, spacing, correlation)
        information = Concentrated.at(exact, omega).information()
    else:
        theta = torch.cat([omega, snr_db * math.log(10) / 10, omega.new_zeros(len(omega), 1)], -1)
        information = Expansion.at(Layout(sensors, sources), theta).information()
    if model == "equal_power":
        owners = torch.tensor([*range(sources), *[sources] * sources, sources + 1])
        tie = torch.nn.functional.one_hot(owners).to(information)
        information = tie.T @ information @ tie
    deviation = variances(snapshots * information)[:, :sources].sqrt()
    return torch.rad2deg(deviation / (2 * math.pi * spacing * torch.deg2rad(angles).cos()))
