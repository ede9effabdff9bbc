"""A rebuilt model takes over the incidents that people know of, so that one cause stays one incident."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from monitor.alerts.incident import Change, Incident, closed_unresolved
from monitor.alerts.pairing import pairs, under_name_of
from monitor.alerts.rule import Signal
from monitor.alerts.tracker import Tracker
from monitor.arrays import Ints
from monitor.clock import DAY

# The time in which the balance undertakes to find its smallest detectable leak.
GRACE = 7 * DAY
# A loss that people saw end is raised again when it has grown to this multiple.
_GROWN = 1.25
_AWAITED = "The model was rebuilt and does not show this yet, so these figures stand still. Dip the tank."
_NEVER_SEEN = "the rebuilt model has not shown it within a week"
_NO_LONGER_SEEN = "the model was rebuilt and no longer shows it"
_NO_BALANCE = "the model was rebuilt without a stock balance, so no loss is watched for any more"


@dataclass(frozen=True)
class Known:
    """An asset's stored incidents."""

    open: Sequence[Incident]
    closed: Sequence[Incident]


@dataclass
class Handover:
    """It stands between the rules and the tracker, and holds nothing once `GRACE` has passed."""

    # The time of the last reading before the rebuild.
    since: int = 0
    # Open losses and gains that the model has not found. It may need more readings than the old one did.
    awaited: list[Incident] = field(default_factory=list)
    # By cause: what the model holds open though people saw it end, and the amount that raises it again.
    muted: dict[str, tuple[Incident, float | None]] = field(default_factory=dict)
    # `GRACE` after the first reading that the new model judged. A warm-up or a silence uses none of it up.
    until: int | None = None

    def take_over(
        self, tracker: Tracker, ended: Sequence[Incident], known: Known, time: int, *, has_balance: bool
    ) -> list[Change]:
        """Make the tracker agree with the store, and give what that must change. Limits see to their own."""
        stored = {old.id for old in known.open}
        found = [*(new for new in tracker.open.values() if new.id not in stored), *ended]
        waiting = {item.id for item in self.awaited}
        left = {old.id: old for old in known.open if old.id not in tracker.open and not old.limit}
        paired, changes = pairs([*left.values(), *known.closed], found, time), []
        # An end that only the new model saw may be the work of the new config, so it closes nothing.
        for new in (new for new in found if new.cleared is None):
            old = paired.get(new.id)
            if old and left.pop(old.id, None):
                tracker.put(under_name_of(old, new), tracker.remove(new.id))
            elif old:
                self._mute(tracker, new, old, time)
            else:
                changes.append(Change("raised", new.raised, new))
        self.awaited = []
        for old in left.values():
            if has_balance and old.lost_m3 is not None:
                if old.id not in waiting:
                    self.since, self.until = time, None
                self.awaited.append(replace(old, message=f"{_without_note(old).message} {_AWAITED}"))
            else:
                why = _NO_LONGER_SEEN if old.lost_m3 is None else _NO_BALANCE
                changes.append(closed_unresolved(_without_note(old), time, why))
        return changes

    def keep_deadlines(self, earlier: Self, *, judging: bool) -> None:
        """A model that is rerun takes over again, which must not start the wait or the limits afresh."""
        awaits_more = {item.id for item in self.awaited} - {item.id for item in earlier.awaited}
        if not awaits_more and len(self.muted) <= len(earlier.muted):
            self.since = earlier.since
            self.until = earlier.until or (earlier.since + GRACE if judging else None)
        for cause in self.muted.keys() & earlier.muted.keys():
            self.muted[cause] = self.muted[cause][0], earlier.muted[cause][1]

    def _mute(self, tracker: Tracker, new: Incident, old: Incident, time: int) -> None:
        limit = None if new.lost_m3 is None else _GROWN * max(abs(new.lost_m3), abs(old.lost_m3 or 0))
        self.muted |= dict.fromkeys(tracker.remove(new.id), (new, limit))
        self.since, self.until = time, None

    def apply(self, tracker: Tracker, signals: Iterable[Signal], times: Ints) -> list[Change]:
        """`Tracker.apply`, for the signals of the readings at these times."""
        if not (self.awaited or self.muted):
            return tracker.apply(signals)
        signals = sorted(signals, key=lambda signal: signal.time)
        self.until = self.until or int(times[0]) + GRACE
        last = int(times[min(int(np.searchsorted(times, self.until)), len(times) - 1)])
        changes = [c for signal in signals if signal.time <= last for c in self._pass_on(tracker, signal)]
        if last >= self.until:
            changes += self._finish(tracker, last)
        return changes + tracker.apply(signal for signal in signals if signal.time > last)

    def _pass_on(self, tracker: Tracker, signal: Signal) -> Iterator[Change]:
        new = signal.incident
        if signal.cause in self.muted:
            earlier, limit = self.muted.pop(signal.cause)
            if new and limit is not None and abs(new.lost_m3 or 0) > limit:
                yield from tracker.apply([_raising(signal.cause, new, signal.time)])
            elif signal.action == "update":
                self.muted[signal.cause] = (new or earlier, limit)
        elif signal.action == "begin" and new and (old := pairs(self.awaited, [new], self.since).get(new.id)):
            self.awaited.remove(old)
            tracker.put(under_name_of(old, new), [signal.cause])
            return
        yield from tracker.apply([signal])

    def _finish(self, tracker: Tracker, time: int) -> list[Change]:
        """What is still awaited is given up, and what is still muted has evidently not ended."""
        given_up = [closed_unresolved(_without_note(item), time, _NEVER_SEEN) for item in self.awaited]
        raised = tracker.apply([_raising(cause, item, time) for cause, (item, _) in self.muted.items()])
        self.awaited, self.muted = [], {}
        return given_up + raised

    def state(self) -> dict[str, Any] | None:
        return asdict(self) if self.awaited or self.muted else None

    @classmethod
    def restore(cls, state: dict[str, Any] | None) -> Self:
        if state is None:
            return cls()
        muted = {cause: (Incident.restore(item), limit) for cause, (item, limit) in state["muted"].items()}
        awaited = [Incident.restore(item) for item in state["awaited"]]
        return cls(state["since"], awaited, muted, state.get("until"))


def stands_still(incident: Incident) -> bool:
    """It is open, and waits for a rebuilt model to find it."""
    return incident.message.endswith(_AWAITED)


def _without_note(incident: Incident) -> Incident:
    return replace(incident, message=incident.message.removesuffix(_AWAITED).rstrip())


def _raising(cause: str, incident: Incident, time: int) -> Signal:
    return Signal("begin", cause, time, replace(incident, raised=time))
