"""Attributes that are worked out when first read."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from functools import cached_property as lazy
else:

    class lazy:
        """Python 3.11's `cached_property` has one lock for all instances, which stalls threads."""

        def __init__(self, method: Callable[[Any], Any]) -> None:
            self.method = method

        def __get__(self, instance: Any, owner: type) -> Any:
            if instance is None:
                return self
            value = instance.__dict__[self.method.__name__] = self.method(instance)
            return value


__all__ = ["lazy"]
