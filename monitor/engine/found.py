"""What is left of a history beside its scores."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

from monitor.alerts.incident import Incident
from monitor.engine.outcome import Refit, Status
from monitor.engine.tank_history import TankHistory


@dataclass
class Found:
    # By id.
    incidents: dict[str, Incident] = field(default_factory=dict)
    refits: list[Refit] = field(default_factory=list)
    # By asset.
    statuses: dict[str, Status] = field(default_factory=dict)
    tanks: dict[str, TankHistory] = field(default_factory=dict)
    without_inventory: set[str] = field(default_factory=set)
    # By field: cells of text where the warm-up showed numbers.
    texts: Counter[str] = field(default_factory=Counter)
    pools_never_judged: set[str] = field(default_factory=set)
    tickets_left_out: set[str] = field(default_factory=set)

    def __iadd__(self, other: Self) -> Self:
        """Of another shard."""
        self.incidents |= other.incidents
        self.refits += other.refits
        self.statuses |= other.statuses
        self.tanks |= other.tanks
        self.without_inventory |= other.without_inventory
        self.texts += other.texts
        self.pools_never_judged |= other.pools_never_judged
        self.tickets_left_out |= other.tickets_left_out
        return self
