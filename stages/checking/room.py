"""Refusing settings that need more memory or disk than the machine has."""

import psutil

from sigdoa.support.errors import InputError

BYTES_PER_ENTRY = 64  # of a covariance or of snapshots, with the copies that drawing it makes


def require_room(keys: str, needed: float, available: float, place: str) -> None:
    if needed > available:
        raise InputError(
            f"{keys}: needs {needed / 1e9:.3g} GB of {place}, which has {available / 1e9:.3g} GB"
        )


def require_memory(keys: str, needed: float) -> None:
    require_room(keys, needed, psutil.virtual_memory().total, "memory")
