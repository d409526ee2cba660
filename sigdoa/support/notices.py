"""The warnings of one run."""

from collections.abc import Callable, Mapping


class Notices:
    """Each kind is given once. They are held until `release`, so that a refusal stays one line."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell, self._told = tell, 0
        self._by_kind: dict[str, str] = {}

    @property
    def messages(self) -> list[str]:
        return list(self._by_kind.values())

    def add(self, message: str) -> None:
        self.add_kinds({message: message})

    def add_kinds(self, faults: Mapping[str, str], where: str = "") -> None:
        for kind, message in faults.items():
            self._by_kind.setdefault(kind, where + message)

    def release(self) -> None:
        for message in self.messages[self._told :]:
            self._told += 1
            self._tell(message)
