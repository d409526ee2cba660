"""What a recording's owner should know about it, beside the result."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_WARNINGS: ContextVar[list[str]] = ContextVar("warnings")


def warn(message: str) -> None:
    warnings = _WARNINGS.get([])
    if message not in warnings:
        warnings.append(message)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Each distinct warning of the block, so far."""
    token = _WARNINGS.set([])
    try:
        yield _WARNINGS.get()
    finally:
        _WARNINGS.reset(token)
