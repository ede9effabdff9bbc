"""Keep one incident for each cause, from the signal that begins it to the one that ends it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from monitor.alerts.incident import Change, Incident
from monitor.alerts.rule import Signal


def _one_instrument(old: Incident, new: Incident) -> bool:
    """A probe that jumps and then sticks has failed once."""
    return old.kind == new.kind == "sensor_fault" and old.evidence[0].field == new.evidence[0].field


@dataclass
class Tracker:
    # By id.
    open: dict[str, Incident] = field(default_factory=dict)
    # Causes of one kind that begin at one reading share an incident, which the first of them describes.
    causes: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, incident: Incident | None) -> Self:
        """Of one cause, which is named by the id of its incident, if that is open already."""
        return cls({incident.id: incident}, {incident.id: [incident.id]}) if incident else cls()

    def put(self, incident: Incident, causes: list[str]) -> None:
        """Follow an incident that has been raised already."""
        self.open[incident.id], self.causes[incident.id] = incident, causes

    def remove(self, incident_id: str) -> list[str]:
        """Stop following it. Gives its causes."""
        del self.open[incident_id]
        return self.causes.pop(incident_id)

    def apply(self, signals: Iterable[Signal]) -> list[Change]:
        changes = []
        for signal in sorted(signals, key=lambda signal: signal.time):
            change = self._begin(signal) if signal.action == "begin" else self._go_on(signal)
            if change:
                changes.append(change)
        return changes

    def _begin(self, signal: Signal) -> Change | None:
        assert signal.incident is not None
        new = signal.incident
        key = next((key for key, old in self.open.items() if _one_instrument(old, new)), new.id)
        self.causes.setdefault(key, []).append(signal.cause)
        if key in self.open:
            return None
        self.open[key] = new
        return Change("raised", signal.time, new)

    def _go_on(self, signal: Signal) -> Change | None:
        key = next((key for key, causes in self.causes.items() if signal.cause in causes), None)
        if key is None:
            return None
        incident, latest = self.open[key], signal.incident
        if latest and latest.lost_m3 is not None and self.causes[key][0] == signal.cause:
            figures = {"message": latest.message, "lost_m3": latest.lost_m3, "lost_t": latest.lost_t}
            incident = self.open[key] = replace(incident, **figures)  # type: ignore[arg-type]
        if signal.action == "update":
            return None
        self.causes[key].remove(signal.cause)
        if self.causes[key]:
            return None
        self.remove(key)
        return Change("cleared", signal.time, replace(incident, cleared=signal.time))

    def state(self) -> list[Any]:
        return [[self.causes[key], asdict(incident)] for key, incident in self.open.items()]

    @classmethod
    def restore(cls, state: list[Any]) -> Self:
        tracker = cls()
        for causes, fields in state:
            tracker.put(Incident.restore(fields), causes)
        return tracker
