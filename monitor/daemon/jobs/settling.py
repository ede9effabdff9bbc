"""The job that settles each tank and group against its tickets.

It reads both from the store, so they meet there whichever workers took them in.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from connectors.errors import Unavailable
from connectors.words import some_of
from monitor.alerts.incident import Change
from monitor.clock import DAY
from monitor.daemon.commit import commit_round, update_incidents
from monitor.daemon.judging.amending import reason_of
from monitor.daemon.judging.arriving import is_past_history
from monitor.daemon.judging.pipeline import Pipeline, Stopping
from monitor.daemon.logs import log_alerts
from monitor.daemon.work import Round
from monitor.engine.settlement.pool import Pool
from monitor.engine.settlement.register import abandoned
from monitor.engine.settlement.settlement import Amended, Settlement
from monitor.engine.snapshot import pack, unpack
from monitor.inventory.absences import Absences
from monitor.store import partitions
from monitor.store.amending import amendments
from monitor.store.amending.amendments import Amendment
from monitor.store.assets import AssetRecord
from monitor.store.away import absences_in_hindsight
from monitor.store.settlement import states, tickets
from monitor.store.settlement.past import StoredPast
from monitor.store.settlement.states import State
from monitor.store.store import Store
from monitor.store.updates import IncidentUpdates

log = logging.getLogger(__name__)
# One transaction takes a pool this far at most, so a long history is stored as it goes.
_ROUND = 31 * DAY


@dataclass(frozen=True)
class Goal:
    """How far a pool can be settled now."""

    clock: int
    # Of the last version of a ticket.
    serial: int
    # Nothing older is still on its way, so what is found from here on is news.
    is_present: bool
    # Those of its tanks that their own models have judged.
    amended: tuple[Amendment, ...] = ()


class Settling:
    def __init__(self, pipeline: Pipeline) -> None:
        self._store, self._stopping = pipeline.store, pipeline.stopping
        self._pools: dict[str, Pool] = {}
        self._reached: dict[str, Goal] = {}

    def step(self) -> None:
        """A fault in one pool does not keep the others from their turn."""
        store, site, failure = self._store, self._store.site, None
        # In this order, since a source stores its rows before it counts as caught up, or as heard.
        with store.reading() as connection:
            catching_up = partitions.catching_up(connection) & {one.name for one in site.reading_sources}
            heard, serial = tickets.heard_until(connection, site), tickets.last_serial(connection)
            settled, backfilling = states.pools(connection), partitions.backfilling(connection)
            waiting, judged = (amendments.at_stage(connection, stage) for stage in ("waiting", "judged"))
        if unticketed := [one for one in judged if not site.pool_of(one.asset)]:
            with store.transaction() as connection:
                amendments.move_on(connection, unticketed, "done")
        if not (site.movements or settled):
            return
        records = {record.name: record for record in store.assets()}
        # Readings that wait for their tank's own model are not in yet.
        for one in waiting:
            if (record := records.get(one.asset)) and one.first <= record.last_time:
                records[one.asset] = replace(record, last_time=one.first - 1)
        names = {name for tank in records if (name := site.pool_of(tank))}
        absences = _absences(store, records)
        for name in sorted(settled - names):
            _abandon(store, name)
        for name in sorted(names):
            try:
                pool = self._pools[name] = self._pools.get(name) or Pool(site, name)
                own = [records[tank] for tank in pool.tanks if tank in records]
                in_history = not all(
                    is_past_history(record, backfilling) for record in own if not record.retired
                )
                goal = _goal_of(
                    pool, own, absences, heard, serial, catching_up=bool(catching_up), in_history=in_history
                )
                goal = goal and replace(goal, amended=tuple(one for one in judged if one.asset in pool.tanks))
                if goal and goal != self._reached.get(name):
                    self._reach(pool, goal, min(record.kept_since or 0 for record in own))
            except (Stopping, Unavailable):
                raise
            except Exception as error:
                error.add_note(f"while settling {name}")
                failure = failure or error
        if failure:
            raise failure

    def _reach(self, pool: Pool, goal: Goal, kept_since: int) -> None:
        while not _settle_round(self._store, pool, goal, kept_since):
            if self._stopping.is_set():
                raise Stopping
            goal = replace(goal, amended=())
        self._reached[pool.name] = replace(goal, amended=())


def _absences(store: Store, records: Mapping[str, AssetRecord]) -> dict[str, Absences]:
    """Of the tanks in groups. A retired one is absent for good."""
    members = [tank for tanks in store.site.groups.values() for tank in tanks]
    with store.reading() as connection:
        absences = absences_in_hindsight(connection, members)
    retired = (records[tank] for tank in members if tank in records and records[tank].retired is not None)
    return absences | {record.name: Absences([(record.last_time, None)]) for record in retired}


def _goal_of(
    pool: Pool,
    own: list[AssetRecord],
    absences: Mapping[str, Absences],
    heard: Mapping[str, int] | None,
    serial: int,
    *,
    catching_up: bool,
    in_history: bool,
) -> Goal | None:
    def clock_of(last_times: Mapping[str, int], more_to_come: bool) -> int | None:
        return pool.clock_of(pool.awaited(last_times, absences), more_to_come) if last_times else None

    read = clock_of({record.name: record.last_time for record in own}, catching_up)
    # Readings are not judged for want of a ticket that nobody has asked its source for yet.
    asked = (
        read if heard is None else clock_of({one: heard[one] for one in pool.tanks if one in heard}, False)
    )
    if read is None or asked is None:
        return None
    clock = pool.horizon_at(min(read, asked)) + pool.due
    return Goal(clock, serial, not (catching_up or in_history) and asked >= read - pool.due)


def _settle_round(store: Store, pool: Pool, goal: Goal, kept_since: int) -> bool:
    """Judge, then store all of it in one transaction. True once the goal is reached."""
    with store.reading() as connection:
        before = states.load(connection, pool.name)
        past = StoredPast(connection, store.shape, pool, goal.serial)
        settlement = (
            Settlement.restore(pool, unpack(before.snapshot)) if before else Settlement.new(pool, past)
        )
        if not before and goal.clock < settlement.now and not goal.amended:
            return True
        clock, amended = min(goal.clock, settlement.now + _ROUND), None
        if before and goal.amended:
            amended = Amended(min(one.first for one in goal.amended), reason_of(store.site, goal.amended))
        stored, settled = settlement.open, settlement.advance(past, clock, amended)

    reached, backfill = clock == goal.clock, before.backfill if before else True
    live, history = ([], settled.changes) if backfill else (settled.changes, [])
    if backfill and reached and goal.is_present:
        backfill, live = False, [Change("raised", one.raised, one) for one in settlement.open]
    revision = before.revision + 1 if before else 1
    state = State(pool.name, revision, settlement.horizon, goal.serial, backfill, pack(settlement.state()))
    changed = {change.incident.id for change in settled.changes}
    figures = [one for one in settled.incidents.values() if one.id in changed or one not in stored]
    updates = IncidentUpdates(live, history, figures=figures, settled=True)
    commit_round(store, Round(state, settled, updates, settlement.looks_back_to, kept_since, goal.amended))

    log_alerts(live)
    if ids := [version.id for version, _, _ in settled.left_out]:
        log.warning("tickets came too late to be judged; raise movements.window", extra={"ids": some_of(ids)})
    return reached


def _abandon(store: Store, name: str) -> None:
    """The config no longer has this pool, so nothing else would ever close its incidents."""
    with store.transaction() as connection:
        if state := states.load(connection, name):
            stored = unpack(state.snapshot)
            closed = list(abandoned(stored["register"], stored["now"]))
            update_incidents(store.site, connection, IncidentUpdates(live=closed, settled=True))
            states.remove(connection, name)


# A reload makes a new pipeline, and so new pools.
_OF_PIPELINE: WeakKeyDictionary[Pipeline, Settling] = WeakKeyDictionary()


def settle(pipeline: Pipeline) -> None:
    if pipeline not in _OF_PIPELINE:
        _OF_PIPELINE[pipeline] = Settling(pipeline)
    _OF_PIPELINE[pipeline].step()
