"""A replay's tickets, beside the movements in its readings."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from connectors.formats.files import Origin
from connectors.formats.unreadable import Unreadable
from connectors.words import counted, printable, some_of
from monitor.arrays import Ints
from monitor.config.site import Site
from monitor.engine.outcome import Scores
from monitor.ingest.grouping import rows_by_asset
from monitor.ingest.readings import Readings
from monitor.ingest.tickets.table import marking_transfers, naming_no_tank, read_tickets
from monitor.ingest.tickets.ticket import Ticket, in_force
from monitor.inventory.matching.gauged import Gauged, wanting_tickets, worth_keeping
from monitor.inventory.matching.movements import Movement, movements_of
from monitor.records import Records
from monitor.reporting.results.folder import REJECTED

_MOST_REASONS = 10


class Paperwork:
    def __init__(self, file: Origin, site: Site) -> None:
        self._site, self._name, batch = site, file.name, read_tickets(file, site)
        self.versions, self._unreadable = batch.tickets, batch.rejected
        self._in_force = in_force(batch.tickets)
        self._entries: dict[str, list[tuple[Ints, Records]]] = defaultdict(list)
        self._latest = 0

    def add(self, readings: Readings, scores: Scores) -> None:
        for asset, rows in rows_by_asset(readings.assets):
            if self._site.pool_of(asset):
                times, ledger = readings.times[rows], scores.ledger.take(rows)
                kept = worth_keeping(times, ledger)
                self._entries[asset].append((times[kept], ledger.take(kept)))
                self._latest = max(self._latest, int(times[-1]))

    def _pools(self) -> dict[str, str]:
        """By each name that a ticket may give."""
        pools = {pool for tank in self._entries if (pool := self._site.pool_of(tank))}
        return {place: pool for pool in pools for place in (pool, *self._site.tanks_in(pool))}

    def movements(self) -> list[Movement]:
        """As they stand at the last reading, oldest first."""
        pools = self._pools()
        own: dict[str, list[Ticket]] = {pool: [] for pool in pools.values()}
        for ticket in marking_transfers(self._in_force, pools):
            for pool in {pools[place] for place in (ticket.origin, ticket.destination) if place in pools}:
                own[pool].append(ticket)
        found = []
        for pool, tickets in own.items():
            gauges = {tank: self._gauged(tank, tickets, pools) for tank in self._site.tanks_in(pool)}
            found += movements_of(self._site, pool, gauges, tickets, self._latest)
        return sorted(found, key=lambda movement: (movement.start, movement.asset))

    def _gauged(self, tank: str, tickets: Sequence[Ticket], pools: Mapping[str, str]) -> Gauged:
        own = tank, pools[tank]
        receipts = (one.end for one in tickets if one.destination in own and one.origin not in pools)
        shipments = (one.end for one in tickets if one.origin in own and one.destination not in pools)
        gauged = Gauged.of(self._entries.get(tank, []))
        return wanting_tickets(gauged, min(receipts, default=None), min(shipments, default=None))

    def rejected(self) -> list[Unreadable]:
        return [*self._unreadable, *naming_no_tank(self._in_force, self._pools())]

    def warnings(self, movements: Sequence[Movement], rejected: Sequence[Unreadable]) -> list[str]:
        places = defaultdict(list)
        for row in rejected:
            places[row.reason].append(row.where)
        commonest = Counter(row.reason for row in rejected).most_common(_MOST_REASONS)
        lines = [f"{self._name}, {some_of(places[reason])}: {reason}" for reason, _ in commonest]
        if rejected:
            lines.insert(0, f"{counted(len(rejected), 'ticket')} rejected; {REJECTED} lists each")
        elif not self.versions:
            lines.append(f"{self._name} holds no tickets")
        if unknown := Counter(one.reason for one in movements if one.state == "unknown"):
            [(reason, _)] = unknown.most_common(1)
            lines.append(f"{counted(unknown.total(), 'movement')} not checked, most often because {reason}")
        return list(map(printable, lines))
