"""One line of `tankwatch check`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class CheckResult:
    part: str
    mark: Literal["ok", "note", "FAILED"]
    text: str
