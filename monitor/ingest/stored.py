"""What an intake may ask about the readings that are stored already, so that its own state stays small."""

from collections.abc import Sequence
from typing import Protocol

from monitor.ingest.readings import Cell


class Stored(Protocol):
    def latest(self, names: Sequence[str]) -> dict[str, int]:
        """The time of the latest reading, for those that have one."""

    def versions(self, asset: str, start: int, end: int) -> dict[int, list[list[Cell]]]:
        """By time, from `start` to before `end`: each reading's versions, the one in force last."""


class NothingStored:
    def latest(self, names: Sequence[str]) -> dict[str, int]:
        return {}

    def versions(self, asset: str, start: int, end: int) -> dict[int, list[list[Cell]]]:
        return {}
