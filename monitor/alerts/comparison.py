"""What becomes of an asset's incidents when late or corrected readings have it judged anew.

Only a difference that those readings caused may raise, end or shrink an incident. To tell, the same model is
also run on the readings as they were: the control. What differs there too is left to the handover.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from monitor.alerts.incident import Change, Incident
from monitor.alerts.pairing import pairs, under_name_of

# A loss that people saw end is raised again when it proves to be this many times as large.
_GROWN = 2


@dataclass
class Differences:
    changes: list[Change] = field(default_factory=list)
    # Those that stand as they did, with the figures that the readings now give.
    figures: list[Incident] = field(default_factory=list)
    # Those that the readings explain away.
    gone: list[Incident] = field(default_factory=list)


@dataclass
class Comparison:
    known: Sequence[Incident]
    # The ids of those known that have been withdrawn.
    withdrawn: Collection[str]
    found: Sequence[Incident]
    # Called only if it is needed, as it doubles the work.
    run_control: Callable[[], Sequence[Incident]]
    # Of the asset's latest reading.
    time: int

    def differences(self) -> Differences:
        result, paired = Differences(), self._pairs(self.known, self.found)
        for new in self.found:
            old = paired.get(new.id)
            if old and old.id not in self.withdrawn and (old.cleared is None or new.cleared is not None):
                self._go_on(result, old, _named_as(old, new))
            elif self._is_new(new):
                result.changes += _raising(_named_as(old, new) if old else new, again=old is not None)
        standing = (old for old in self.known if old.id not in self.withdrawn)
        result.gone = [old for old in standing if old not in paired.values() and old.id in self._reproduced]
        return result

    def _go_on(self, result: Differences, old: Incident, new: Incident) -> None:
        if new == old:
            return
        if new.cleared is None:
            result.figures.append(new)
        elif _is_alike(old, self._reproduced.get(old.id)):
            if old.cleared is None:
                result.changes.append(Change("cleared", new.cleared, new))
            elif abs(new.lost_m3 or 0) > _GROWN * abs(old.lost_m3 or 0):
                result.changes += _raising(new, again=True)
            else:
                result.figures.append(new)

    def _is_new(self, new: Incident) -> bool:
        before = self._pairs(self._control, self.found).get(new.id)
        return before is None or (before.cleared is not None and new.cleared is None)

    @cached_property
    def _control(self) -> Sequence[Incident]:
        return self.run_control()

    @cached_property
    def _reproduced(self) -> dict[str, Incident]:
        """By the id of a known incident: the control's."""
        paired = self._pairs(self.known, self._control)
        return {paired[one.id].id: one for one in self._control if one.id in paired}

    def _pairs(self, earlier: Sequence[Incident], later: Sequence[Incident]) -> dict[str, Incident]:
        """By id first, as two rows cannot have the same. Then by likeness, among those that stand."""
        ids = {new.id for new in later}
        same = {old.id: old for old in earlier if old.id in ids}
        standing = [old for old in earlier if old.id not in same and old.id not in self.withdrawn]
        return same | pairs(standing, [new for new in later if new.id not in same], self.time)


def _is_alike(known: Incident, control: Incident | None) -> bool:
    if control is None or (known.cleared is None) != (control.cleared is None):
        return False
    return known.cleared is None or math.isclose(known.lost_m3 or 0, control.lost_m3 or 0, rel_tol=0.01)


def _raising(incident: Incident, *, again: bool) -> Iterator[Change]:
    yield Change("raised", incident.raised, replace(incident, cleared=None), reinstated=again)
    if incident.cleared is not None:
        yield Change("cleared", incident.cleared, incident)


def _named_as(old: Incident, new: Incident) -> Incident:
    """Unlike a rebuild, better readings also give a better onset."""
    cleared = new.cleared and max(new.cleared, old.raised)
    return replace(under_name_of(old, new), onset=min(new.onset, old.raised), cleared=cleared)
