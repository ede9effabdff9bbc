"""What becomes of an asset's incidents when late or corrected readings have it judged anew."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from monitor.alerts.incident import Change, Incident
from monitor.alerts.pairing import pairs
from monitor.alerts.subject import dated
from monitor.config.site import Site


@dataclass
class Revised:
    changes: list[Change] = field(default_factory=list)
    # Those that stand as they did, with the figures that the readings now give.
    figures: list[Incident] = field(default_factory=list)
    # The ids of those found that all this accounts for.
    placed: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Rehearing:
    site: Site
    # As in "Explained by a corrected reading".
    reason: str
    # Of the asset's latest reading.
    time: int

    def revise(
        self,
        known: Sequence[Incident],
        withdrawn: Collection[str],
        found: Sequence[Incident],
        control: Callable[[], Sequence[Incident]],
    ) -> Revised:
        """`control` gives what the same model finds in the readings as they were.

        A difference that shows there too comes from a change of the model, and is no reason to withdraw.
        """
        revised, control = Revised(), cache(control)
        standing = [old for old in known if old.id not in withdrawn]
        paired = self._pairs(known, found, standing)
        for new in found:
            old = paired.get(new.id)
            if old and old.id not in withdrawn and (old.cleared is None or new.cleared is not None):
                self._go_on(revised, old, _named_as(old, new))
            elif self._is_news(new, found, control()):
                self._raise(revised, _named_as(old, new) if old else new, again=old is not None)
            else:
                continue
            revised.placed.add(new.id)
        if gone := [old for old in standing if old not in paired.values()]:
            reproduced = self._pairs(known, control(), standing).values()
            revised.changes += [
                withdrawal(self.site, old, old.lost_m3, self.reason, self.time)
                for old in gone
                if old in reproduced
            ]
        return revised

    def _is_news(self, new: Incident, found: Sequence[Incident], control: Sequence[Incident]) -> bool:
        before = self._pairs(control, found, control).get(new.id)
        return before is None or (before.cleared is not None and new.cleared is None)

    def _pairs(
        self, known: Sequence[Incident], found: Sequence[Incident], standing: Sequence[Incident]
    ) -> dict[str, Incident]:
        """By id first, as two rows cannot have the same. Then by likeness, among those `standing`."""
        ids = {new.id for new in found}
        same = {old.id: old for old in known if old.id in ids}
        others = [old for old in standing if old.id not in same], [new for new in found if new.id not in same]
        return same | pairs(*others, self.time)

    def _go_on(self, revised: Revised, old: Incident, new: Incident) -> None:
        if old.cleared is None and new.cleared is not None:
            revised.changes.append(Change("cleared", new.cleared, new))
        elif new != old:
            revised.figures.append(new)

    def _raise(self, revised: Revised, new: Incident, *, again: bool) -> None:
        revised.changes.append(Change("raised", new.raised, replace(new, cleared=None), reinstated=again))
        if new.cleared is not None:
            revised.changes.append(Change("cleared", new.cleared, new))


def _named_as(old: Incident, new: Incident) -> Incident:
    """The kind and the time of raising make the id, to which all that operators have done is tied."""
    cleared = new.cleared and max(new.cleared, old.raised)
    onset = min(new.onset, old.raised)
    return replace(new, kind=old.kind, priority=old.priority, onset=onset, raised=old.raised, cleared=cleared)


def withdrawal(site: Site, incident: Incident, lost: float | None, reason: str, time: int) -> Change:
    """It was no fault, so it keeps no amount."""
    since = dated(incident.onset, site.zone)
    if lost:
        size = f"{site.units.volume(abs(lost))} {'short' if lost > 0 else 'over'}"
        message = f"{reason}. The stock had seemed {size} after {since}."
    else:
        message = f"{reason}. It had seemed to begin at {since}."
    cleared = incident.cleared or max(time, incident.raised)
    incident = replace(incident, cleared=cleared, message=message, lost_m3=None, lost_t=None)
    return Change("cleared", time, incident, withdrawn=True)
