"""Directions of closely spaced sources with any sensor array."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sigdoa.support.errors import InputError

if TYPE_CHECKING:
    from sigdoa.api import AmbiguityWarning, covariance, crb, estimate
    from sigdoa.estimators.result import Estimate
    from sigdoa.locating import Location, locate

__all__ = [
    "AmbiguityWarning",
    "Estimate",
    "InputError",
    "Location",
    "covariance",
    "crb",
    "estimate",
    "locate",
]


def __getattr__(name: str) -> Any:
    """Import the API on first use: `sigdoa --help` needs not even NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'sigdoa' has no attribute {name!r}")
    module = "sigdoa.locating" if name in ("Location", "locate") else "sigdoa.api"
    globals()[name] = getattr(import_module(module), name)
    return globals()[name]
