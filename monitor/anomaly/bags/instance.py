"""An instance: the part of a bag that has one meaning."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Instance:
    """The columns that share one meaning. A column may be in several instances."""

    name: str
    kind: Literal["state", "setting", "measurement", "residual"]
    columns: tuple[int, ...]
    weight: float | None = None
    # Of a state's columns, a tank's inlet and outlet. They open whatever the other switches say.
    valves: tuple[int, ...] = ()
