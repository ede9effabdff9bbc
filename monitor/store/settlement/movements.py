"""A pool's movements, from its stored readings and tickets."""

from monitor.clock import span
from monitor.ingest.ticket import Ticket, in_force
from monitor.ingest.tickets import settings_of
from monitor.inventory.matching.gauged import FINEST, Gauged
from monitor.inventory.matching.movements import Movement, movements_of
from monitor.inventory.matching.scatter import MEMORY
from monitor.inventory.matching.stretches import LONGEST_CHAIN
from monitor.store.settlement import tickets
from monitor.store.store import Store


def movements_around(store: Store, pool: str, start: int, end: int, moment: int) -> list[Movement]:
    """Reads well beyond the period, so that a movement is the same whichever period it is asked for in."""
    site = store.site
    slack = span(settings_of(site).slack)

    def tickets_between(first: int, last: int) -> list[Ticket]:
        with store.reading() as connection:
            versions = tickets.touching(connection, {pool, *site.tanks_in(pool)}, first - slack, last + slack)
        return [
            one
            for one in in_force(versions, moment)
            if one.end >= first - slack and one.start <= last + slack
        ]

    start, end = start - 2 * LONGEST_CHAIN, end + LONGEST_CHAIN
    near = tickets_between(start, end)
    start, end = min([start, *(one.start for one in near)]), max([end, *(one.end for one in near)])
    gauges = {tank: _gauged(store, tank, start - slack, end + slack) for tank in site.tanks_in(pool)}
    read = [int(time) for gauged in gauges.values() for time in (*gauged.times[:1], *gauged.times[-1:])]
    return movements_of(site, pool, gauges, tickets_between(min([start, *read]), max([end, *read])), moment)


def _gauged(store: Store, tank: str, start: int, end: int) -> Gauged:
    """With the readings before, from which its noise is known, and a few after."""
    record = store.asset(tank)
    steps = -(-FINEST // store.site.spacing_of(record.source)) if record else 1
    parts = (
        store.before(tank, start, MEMORY * steps),
        store.series(tank, start, end),
        store.series(tank, end, limit=MEMORY),
    )
    return Gauged.of([(part.readings.times, part.scores.ledger) for part in parts])
