"""Directions of closely spaced sources from a uniform linear array."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sigdoa.errors import InputError

if TYPE_CHECKING:
    from sigdoa.api import AmbiguityWarning, covariance, crb, estimate
    from sigdoa.estimators.result import Estimate

__all__ = ["AmbiguityWarning", "Estimate", "InputError", "covariance", "crb", "estimate"]


def __getattr__(name: str) -> Any:
    """Import the API on first use: PyTorch takes a second, which `sigdoa --help` need not."""
    if name not in __all__:
        raise AttributeError(f"module 'sigdoa' has no attribute {name!r}")
    globals()[name] = getattr(import_module("sigdoa.api"), name)
    return globals()[name]
