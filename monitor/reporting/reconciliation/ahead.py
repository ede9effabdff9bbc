"""A period's lines as the daemon has worked them out. Each is used only while all that it rests on stands."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, get_args

from connectors.errors import Unavailable
from monitor.clock import DAY
from monitor.config.notifications import PeriodKind
from monitor.ingest.capacity_tables import file_stamp
from monitor.ingest.tickets.table import known_places
from monitor.inventory.matching.movements import Matched, Movement
from monitor.reporting.reconciliation.columns import COLUMNS
from monitor.reporting.reconciliation.completeness import complete_until
from monitor.reporting.reconciliation.conclusion import bearing
from monitor.reporting.reconciliation.figures import line_of
from monitor.reporting.reconciliation.periods import Period
from monitor.reporting.reconciliation.reconcile import (
    accounts_of,
    incidents_by_asset,
    incidents_of,
    reconcile,
)
from monitor.reporting.reconciliation.settled import settled_moment
from monitor.reporting.reconciliation.statement import Statement
from monitor.reporting.reconciliation.uncounted import Uncounted, faulty_in, held_up_in
from monitor.store.ahead import rewrites, values
from monitor.store.assets import AssetRecord
from monitor.store.away import absences_in_hindsight
from monitor.store.basis import digest, settings_digest
from monitor.store.books import amended
from monitor.store.books.marks import marks_of
from monitor.store.database import now
from monitor.store.movements import pruning_felt
from monitor.store.settlement import refusals, tickets
from monitor.store.store import Store

# The days of this month and the last, and a year of months.
_KEPT: dict[PeriodKind, int] = {"daily": 62, "monthly": 12}
_PREFIX, _SITE = "report ", ""
# What stands is stamped anew after so many tickets, or this long, so that few have to be looked through.
_MOST_NEWS, _OLDEST_STAMP = 2000, DAY
# So many accounts are reconciled at a time, as the job gives way to a backlog only in between.
_AT_ONCE = 20
Kept = dict[str, Any]


def statement_of(store: Store, period: Period) -> Statement:
    """As `reconcile` would give it now."""
    if period.end > now():
        return Statement.of(reconcile(store, period), store.site)
    books = _Books(store, period)
    kept = books.standing | books.reconciled(books.outdated)
    lines = [line for name in sorted(kept) if (line := kept[name]["line"])]
    return Statement.of_lines(period, store.site.units, lines).completed(books.uncounted, store.site)


def keep_report(store: Store, period: Period) -> Iterator[str]:
    """Brings what is stored of a past period up to date, and names each account that was not."""
    books, kind = _Books(store, period), _kind(period)
    if restamped := books.restamped():
        with store.transaction() as connection:
            values.keep(connection, kind, restamped)
    failures: list[Exception] = []
    waiting = [books.outdated[first : first + _AT_ONCE] for first in range(0, len(books.outdated), _AT_ONCE)]
    while waiting:
        names = waiting.pop()
        try:
            anew = books.reconciled(names)
        except Unavailable:
            raise
        except Exception as error:
            # One account's failure must not keep the others from being stored.
            failures.append(error)
            waiting += [[name] for name in names if len(names) > 1]
            continue
        with store.transaction() as connection:
            values.keep(connection, kind, anew)
        yield from anew
    if failures:
        raise failures[0]


def periods_to_keep(store: Store) -> list[Period]:
    """Newest first."""
    if not store.site.inventory_fields or (complete := complete_until(store, now())) is None:
        return []
    periods = []
    for kind in get_args(PeriodKind):
        period = Period.at(kind, complete, store.site.zone)
        for _ in range(_KEPT[kind]):
            periods.append(period := period.previous())
    return sorted(periods, key=lambda period: -period.end)


def forget_reports(store: Store, but: Sequence[Period]) -> None:
    with store.reading() as connection:
        stored = {kind for kind in values.kinds(connection) if kind.startswith(_PREFIX)}
    if others := stored - set(map(_kind, but)):
        with store.transaction() as connection:
            values.forget(connection, others)


def _kind(period: Period) -> str:
    return f"{_PREFIX}{period.kind} {period.first_day}"


class _Books:
    """Takes note of how things stand before it reads a figure, so that a change meanwhile is found later.

    A line's `tanks` and `basis` must stay as they are. Its `horizon` and its `clocks`, the times of its last
    readings, may run on once they are past its `reach`, and readings past that may be rewritten. No ticket
    that starts by then may come after its `serial`, or begin to count after its `moment`.
    """

    def __init__(self, store: Store, period: Period) -> None:
        self._store, self._period, records = store, period, store.assets()
        names = [record.name for record in records]
        whole = digest(settings_digest(store), names, period.start, period.end, list(COLUMNS))
        self._places = known_places(store.site, names)
        self._pools, alone = accounts_of(store, records, period)
        self._resting, self._incidents = store.out_of_service(), incidents_by_asset(store, period)
        with store.reading() as connection:
            serial, refused = tickets.last_serial(connection), refusals.writes(connection)
            self._marks = marks_of(connection, period.start, period.end)
            self._amended = amended.tallies_until(connection, period.end)
            self._rewrites = rewrites.of_assets(connection, names)
            self._absences = absences_in_hindsight(connection, names)
            kept = values.load(connection, _kind(period), [_SITE, *self._pools, *alone])
        self._site_stamp = {"basis": digest(whole, refused), "serial": serial}
        self._faulty, self._site_is_fresh = self._faulty_tickets(kept.pop(_SITE, None))
        self.uncounted = [*held_up_in(store, period), *self._faulty]
        self._stamps = {
            name: self._stamp(whole, name, tanks, serial) for name, tanks in (self._pools | alone).items()
        }
        read_alike = {name: one for name, one in kept.items() if self._is_read_alike(name, one)}
        self._unmoved = self._untouched(read_alike)
        self.standing = {name: one for name, one in self._unmoved.items() if self._stands(name, one)}
        self.outdated = [name for name in self._stamps if name not in self.standing]

    def reconciled(self, names: Sequence[str]) -> dict[str, Kept]:
        """With None for the line of one that has none in this period."""
        period, site = self._period, self._store.site
        found = {name: self._stamps[name] | {"line": None, "reach": period.end} for name in names}
        known = {name: matched for name in names if (matched := self._still_matched(name))}
        for tank in reconcile(self._store, period, set(names), self.uncounted, known).tanks if names else ():
            found[tank.asset]["line"] = line_of(tank, period, site)
            if matched := tank.matched:
                holds = [matched.holds_from, matched.holds_until]
                found[tank.asset] |= {"reach": matched.reach, "disputed": tank.disputed, "holds": holds}
        return found

    def _still_matched(self, name: str) -> Matched | None:
        """A line changes with each round until it is settled, but its movements have long come to rest."""
        kept, moment = self._unmoved.get(name), self._stamps[name]["moment"]
        if kept and kept["moment"] and "holds" in kept and kept["holds"][0] <= moment <= kept["holds"][1]:
            return Matched(list(map(Movement._make, kept["disputed"])), kept["reach"], *kept["holds"])
        return None

    def restamped(self) -> dict[str, Kept]:
        found = {
            name: one | stamp
            for name, one in self.standing.items()
            if (stamp := self._stamps[name])["serial"] - one["serial"] > _MOST_NEWS
            or stamp["moment"] - one["moment"] > _OLDEST_STAMP
        }
        if not self._site_is_fresh:
            found[_SITE] = self._site_stamp | {"uncounted": list(map(asdict, self._faulty))}
        return found

    def _faulty_tickets(self, kept: Kept | None) -> tuple[list[Uncounted], bool]:
        """And whether what is stored of them needs no new stamp."""
        if kept and kept["basis"] == self._site_stamp["basis"]:
            with self._store.reading() as connection:
                changes = tickets.changes_up_to(connection, self._period.end, kept["serial"], (1, 0))
                may_mend = bool(changes and refusals.standing(connection))
            if not may_mend and not any(self._places.isdisjoint(change.places) for change in changes):
                is_fresh = self._site_stamp["serial"] - kept["serial"] <= _MOST_NEWS
                return [Uncounted(**one) for one in kept["uncounted"]], is_fresh
        return faulty_in(self._store, self._period), False

    def _stamp(self, whole: str, name: str, tanks: Sequence[AssetRecord], serial: int) -> Kept:
        mark = self._marks.get(name) if name in self._pools else None
        incidents = incidents_of(name, tanks, self._incidents, pooled=name in self._pools)
        uncounted = [one for one in self.uncounted if name in one.accounts]
        return {
            "tanks": digest(whole, name, *map(self._own, tanks)),
            "basis": digest(mark and mark.digest, bearing(incidents, self._period), uncounted),
            "clocks": [tank.last_time for tank in tanks],
            "horizon": mark and mark.horizon,
            "rewrites": {tank.name: self._rewrites[tank.name].made for tank in tanks},
            # A ticket changes the ledger only when the settlement takes notice of it.
            "serial": min(serial, mark.serial) if mark else serial,
            "moment": settled_moment(self._store.site, mark.horizon) if mark else 0,
        }

    def _own(self, tank: AssetRecord) -> tuple[object, ...]:
        name, period = tank.name, self._period
        return (
            (name, tank.source, tank.warmup, tank.retired, name in self._resting),
            # The entries of a warm-up depend on all of it, however far after the period that ends.
            min(tank.readings, tank.warmup + 1),
            # And on the capacity table as it is now.
            (table := self._store.site.tank_of(name).table) and file_stamp(table, name),
            pruning_felt(self._store.site, tank, period.start),
            self._amended.get(name),
            name in self._absences and list(self._absences[name].spans),
        )

    def _is_read_alike(self, name: str, kept: Kept) -> bool:
        """Its tanks' readings are as they were, up to its reach."""
        stamp = self._stamps[name]
        if kept.get("tanks") != stamp["tanks"]:
            return False
        clocks = zip(kept["clocks"], stamp["clocks"], strict=True)
        changes = [min(then, present) for then, present in clocks if then != present]
        changes += [self._rewrites[tank].first_since(made) for tank, made in kept["rewrites"].items()]
        return all(time > kept["reach"] for time in changes)

    def _stands(self, name: str, kept: Kept) -> bool:
        stamp = self._stamps[name]
        then, present = kept["horizon"], stamp["horizon"]
        if kept["basis"] != stamp["basis"]:
            return False
        return bool(then == present or min(then, present) > kept["reach"])

    def _untouched(self, kept: Mapping[str, Kept]) -> dict[str, Kept]:
        """Those that no ticket has touched since."""
        settled = {name: one for name, one in kept.items() if one["moment"]}
        if not settled:
            return dict(kept)
        moments = {
            name: sorted([one["moment"], self._stamps[name]["moment"]]) for name, one in settled.items()
        }
        passed = [(first + 1, last) for first, last in moments.values() if first < last] or [(1, 0)]
        with self._store.reading() as connection:
            changes = tickets.changes_up_to(
                connection,
                max(one["reach"] for one in settled.values()),
                min(one["serial"] for one in settled.values()),
                (min(first for first, _ in passed), max(last for _, last in passed)),
            )
        at = tickets.by_place(changes)

        def is_touched(name: str, one: Kept) -> bool:
            first, last = moments[name]
            own = (
                change for place in {name, *self._store.site.tanks_in(name)} for change in at.get(place, ())
            )
            return any(
                change.serial > one["serial"] or first < (change.posted or 0) <= last
                for change in own
                if change.start <= one["reach"]
            )

        return {name: one for name, one in kept.items() if not (name in settled and is_touched(name, one))}
