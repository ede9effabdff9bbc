"""One pool's settlement: judge what falls due, and judge anew what a late ticket changes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from monitor.alerts.incident import Change, Incident
from monitor.arrays import Ints
from monitor.engine.settlement.drafts import Draft
from monitor.engine.settlement.judging import Judging
from monitor.engine.settlement.past import Past
from monitor.engine.settlement.pool import CHECKPOINT_EVERY, SLOT, Pool
from monitor.engine.settlement.register import Late, Register
from monitor.engine.settlement.witness import Witness
from monitor.engine.snapshot import SNAPSHOT_VERSION
from monitor.ingest.tickets.ticket import Ticket
from monitor.inventory.ledger import blank_ledger
from monitor.records import Records

_EVER = 2**63 - 1


class Amended(NamedTuple):
    """Readings of the pool's tanks, from `first` on, have come late or changed."""

    first: int
    reason: str


@dataclass
class Settled:
    """What one round has to store."""

    changes: list[Change] = field(default_factory=list)
    # By id, the last version of each incident that has changed in any way.
    incidents: dict[str, Incident] = field(default_factory=dict)
    # These entries, in parts by time, and checkpoints replace all that are later than `after`.
    after: int = _EVER
    entries: list[tuple[Ints, Records]] = field(default_factory=list)
    checkpoints: dict[int, dict[str, Any]] = field(default_factory=dict)
    # Those that reach back beyond the window.
    left_out: list[Late] = field(default_factory=list)
    # Amended readings before this time lie beyond the earliest checkpoint, so the books lack them.
    amended_from: int = -_EVER

    def note(self, changes: Iterable[Change], figures: Iterable[Incident] = ()) -> None:
        for change in changes:
            self.changes.append(change)
            self.incidents[change.incident.id] = change.incident
        self.incidents |= {incident.id: incident for incident in figures}

    @property
    def times(self) -> Ints:
        return np.concatenate([np.empty(0, np.int64), *(times for times, _ in self.entries)])

    @property
    def ledger(self) -> Records:
        return np.concatenate([blank_ledger(0), *(ledger for _, ledger in self.entries)])

    def go_back(self, time: int) -> None:
        """To a checkpoint or the start, neither of which lies within a part."""
        self.after = min(self.after, time)
        self.checkpoints = {at: state for at, state in self.checkpoints.items() if at <= time}
        while self.entries and self.entries[-1][0][-1] > time:
            self.entries.pop()

    def enter(self, after: int, times: Ints, ledger: Records) -> None:
        self.after = min(self.after, after)
        self.entries += [(times, ledger)] if len(times) else []


class Settlement:
    """Its results depend neither on how often it is advanced, nor on a snapshot in between."""

    def __init__(self, pool: Pool, start: int, now: int, serial: int, register: Register) -> None:
        self.pool, self._start, self._register = pool, start, register
        # When readings last fell due, and the last version of a ticket that was known then.
        self.now, self.serial = now, serial
        # From when on each tank is a part of the pool: 0 for those that it began with.
        self._joined = dict.fromkeys(pool.tanks, 0)
        # None when the settings have changed, until all has been judged anew.
        self._judging: Judging | None = Judging.new(pool, start, self._joined)

    @classmethod
    def new(cls, pool: Pool, past: Past) -> Self:
        start = _start_of(pool, past)
        return cls(pool, start, start + pool.due, past.serial, Register(pool))

    @property
    def horizon(self) -> int:
        """The readings up to this time have been judged."""
        return self._judging.horizon if self._judging else self._start

    @property
    def is_warm(self) -> bool:
        return bool(self._judging and self._judging.model)

    @property
    def open(self) -> list[Incident]:
        return self._register.open

    @property
    def looks_back_to(self) -> int:
        """No checkpoint before this time is needed any more."""
        return _checkpoint_before(self.pool.horizon_at(self.now) - self.pool.window)

    def advance(self, past: Past, clock: int, amended: Amended | None = None) -> Settled:
        """`clock` is a time up to which every tank's readings, and the tickets, are in."""
        pool, settled = self.pool, Settled()
        end = max(pool.horizon_at(clock) + pool.due, self.now)
        if self._judging is None:
            self._judge_anew(past, settled, None, self.now, ())
        elif amended:
            self._take_amended(past, settled, amended)
        for time, late in sorted(self._late(past, end).items()):
            self._go_on(past, settled, time - SLOT)
            self._take_late(past, settled, late, time)
        self._go_on(past, settled, end)
        self._register.forget(self.looks_back_to)
        self.serial = past.serial
        return settled

    def _late(self, past: Past, end: int) -> dict[int, list[Late]]:
        """By when they count: the versions that concern readings already judged."""
        pool, versions, late = self.pool, defaultdict(list), defaultdict(list)
        for version in past.news(self.serial, self.now, end):
            versions[version.id].append(version)
        for all_of_one in versions.values():
            for version in all_of_one:
                posted = version.posted if version.posted is not None else self.now
                time = self.now if posted <= self.now else pool.due_at(posted - pool.due)
                if time > end or (time == self.now and version.serial <= self.serial):
                    continue
                own = [
                    one for one in _up_to(version, all_of_one) if pool.places & {one.origin, one.destination}
                ]
                if own:
                    first = min(one.start for one in own) - pool.slack - pool.reach
                    last = max(one.end for one in own) + pool.slack + pool.reach
                    if first <= pool.horizon_at(max(time - SLOT, self.now)) and last > self._start:
                        late[time].append(Late(version, first, last))
        return late

    def _take_late(self, past: Past, settled: Settled, late: Sequence[Late], time: int) -> None:
        pool = self.pool
        edge = pool.horizon_at(self.now) - pool.window
        settled.left_out += [one for one in late if max(one.first, self._start) < edge]
        if within := [one for one in late if one.last > edge]:
            state = _checkpoint_for(past, settled, max(min(one.first for one in within), edge))
            self._judge_anew(past, settled, state, time, within)

    def _take_amended(self, past: Past, settled: Settled, amended: Amended) -> None:
        if self.looks_back_to > self._start + self.pool.warmup:
            settled.amended_from = self.looks_back_to + 1
        first = max(amended.first - self.pool.reach - SLOT, settled.amended_from)
        if first <= self.horizon or not self.is_warm:
            state = _checkpoint_for(past, settled, first)
            self._judge_anew(past, settled, state, self.now, (), amended.reason)
        else:
            settled.note(self._register.reconsider(Witness(self.pool, past, self.now), self.horizon))

    def _judge_anew(
        self,
        past: Past,
        settled: Settled,
        checkpoint: dict[str, Any] | None,
        time: int,
        late: Sequence[Late],
        amended: str = "",
    ) -> None:
        """From a checkpoint, or the start, to where the settlement stands, with what is known at `time`."""
        if checkpoint:
            judging = Judging.restore(self.pool, checkpoint)
        else:
            self._start, settled.after = _start_of(self.pool, past), -_EVER
            self._admit_new_tanks(past)
            judging = Judging.new(self.pool, self._start, self._joined)
        self._judging, since = judging, judging.horizon
        settled.go_back(since)
        found = {draft.key: draft for draft in judging.open.values()}
        for _, changes in self._judge(past, settled, self.pool.horizon_at(self.now), time):
            found |= {draft.key: draft for draft in changes}
        found |= {draft.key: draft for draft in judging.open.values()}
        revised = self._register.revise(
            Witness(self.pool, past, time), since, list(found.values()), late, amended
        )
        settled.note(revised, self._register.figures(found.values()))

    def _admit_new_tanks(self, past: Past) -> None:
        """A tank that is added to a group counts from its first reading, so the books before it stand."""
        firsts, horizon = past.first_times(), self.pool.horizon_at(self.now)
        self._joined = {tank: self._joined.get(tank, firsts.get(tank, horizon)) for tank in self.pool.tanks}

    def _go_on(self, past: Past, settled: Settled, end: int) -> None:
        if end > self.now:
            for until, changes in self._judge(past, settled, self.pool.horizon_at(end), end):
                settled.note(self._register.follow(past, changes, self.now, until + self.pool.due))
                self.now = until + self.pool.due
            self.now = end
            assert self._judging
            settled.note((), self._register.figures(self._judging.open.values()))

    def _judge(
        self, past: Past, settled: Settled, horizon: int, known: int
    ) -> Iterator[tuple[int, list[Draft]]]:
        """From checkpoint to checkpoint, which bounds the memory. The warm-up is judged in one piece."""
        judging = self._judging
        assert judging
        while (after := judging.horizon) < horizon:
            if judging.model:
                until = min(_checkpoint_before(after + 1) + CHECKPOINT_EVERY, horizon)
            elif (until := after + self.pool.warmup) > horizon:
                return
            judged = judging.judge(past, until, known)
            settled.enter(after, judged.times, judged.ledger)
            if until % CHECKPOINT_EVERY == 0 and until >= self.looks_back_to:
                settled.checkpoints[until] = judging.state()
            yield until, judged.changes

    def state(self) -> dict[str, Any]:
        assert self._judging
        return {
            "version": SNAPSHOT_VERSION,
            "settings": self.pool.fingerprint,
            "start": self._start,
            "joined": self._joined,
            "now": self.now,
            "serial": self.serial,
            "register": self._register.state(),
            "judging": self._judging.state(),
        }

    @classmethod
    def restore(cls, pool: Pool, state: dict[str, Any]) -> Self:
        register = Register.restore(pool, state["register"])
        settlement = cls(pool, state["start"], state["now"], state["serial"], register)
        settlement._joined = state["joined"]
        usable = (state["version"], state["settings"]) == (SNAPSHOT_VERSION, pool.fingerprint)
        settlement._judging = Judging.restore(pool, state["judging"]) if usable else None
        return settlement


def _start_of(pool: Pool, past: Past) -> int:
    first = max(min(past.first_times().values()), pool.since or -_EVER)
    return (first - 1) // SLOT * SLOT


def _checkpoint_for(past: Past, settled: Settled, time: int) -> dict[str, Any] | None:
    since = _checkpoint_before(time)
    return settled.checkpoints.get(since) or (past.checkpoint(since) if since <= settled.after else None)


def _checkpoint_before(time: int) -> int:
    return (time - 1) // CHECKPOINT_EVERY * CHECKPOINT_EVERY


def _up_to(version: Ticket, all_of_one: Sequence[Ticket]) -> list[Ticket]:
    """It, and those that it may replace."""
    return [one for one in all_of_one if version.posted is None or (one.posted or 0) <= version.posted]
