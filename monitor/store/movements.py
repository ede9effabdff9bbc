"""A pool's movements, from its stored readings and tickets."""

from collections.abc import Collection
from functools import partial

from monitor.clock import span
from monitor.config.site import Site
from monitor.ingest.tickets.table import marking_transfers, settings_of
from monitor.ingest.tickets.ticket import LONGEST_TICKET, Ticket, in_force
from monitor.inventory.matching.gauged import FINEST, Gauged, wanting_tickets
from monitor.inventory.matching.movements import Matched, match
from monitor.inventory.matching.scatter import MEMORY
from monitor.inventory.matching.stretches import LONGEST_CHAIN
from monitor.store import assets, readings
from monitor.store.assets import AssetRecord
from monitor.store.database import Connection
from monitor.store.settlement import tickets
from monitor.store.store import Store


def movements_around(
    store: Store, pool: str, start: int, end: int, moment: int, places: Collection[str]
) -> Matched:
    """Those that touch the period. Each is the same whichever period it is asked for in.

    `places` are all the site's that a ticket may name.
    """
    site, tanks = store.site, store.site.tanks_in(pool)
    slack = span(settings_of(site).slack)

    def versions_between(first: int, last: int) -> list[Ticket]:
        return tickets.touching(connection, {pool, *tanks}, first - slack, last + slack)

    def standing(versions: list[Ticket], first: int, last: int) -> list[Ticket]:
        return [
            one
            for one in in_force(versions, moment)
            if one.end >= first - slack and one.start <= last + slack
        ]

    with store.reading() as connection:
        first, last = start - 2 * LONGEST_CHAIN, end + LONGEST_CHAIN
        near = standing(versions_between(first, last), first, last)
        first, last = min([first, *(one.start for one in near)]), max([last, *(one.end for one in near)])
        gauges = {tank: _gauged(connection, store, tank, first - slack, last + slack) for tank in tanks}
        read = [int(time) for gauged in gauges.values() for time in (*gauged.times[:1], *gauged.times[-1:])]
        first, last = min([first, *read]), max([last, *read])
        versions = versions_between(first, last)
        for tank, gauged in gauges.items():
            if gauged.metered_in.any() or gauged.metered_out.any():
                first_end = partial(tickets.first_end, connection, {pool, tank}, places)
                gauges[tank] = wanting_tickets(
                    gauged, first_end(is_receipt=True), first_end(is_receipt=False)
                )
    counted = marking_transfers(standing(versions, first, last), places)
    matched = match(site, pool, gauges, counted, moment, start, end)
    return matched.changing_after([one.posted - 1 for one in versions if one.posted is not None], moment)


def pruning_felt(site: Site, tank: AssetRecord, start: int) -> int | None:
    """Its `kept_since`, which stands still here while it is too early to bear on a period with that start."""
    if tank.kept_since is None:
        return None
    return max(
        tank.kept_since, start - 2 * LONGEST_CHAIN - LONGEST_TICKET - MEMORY * site.spacing_of(tank.source)
    )


def _gauged(connection: Connection, store: Store, tank: str, start: int, end: int) -> Gauged:
    """With the readings before, from which its noise is known, and a few after."""
    record = assets.named(connection, [tank]).get(tank)
    steps = -(-FINEST // store.site.spacing_of(record.source)) if record else 1
    parts = [
        readings.before(connection, store.shape, tank, start, MEMORY * steps),
        readings.between(connection, store.shape, tank, start, end),
    ]
    if record and record.last_time >= end:
        parts.append(readings.between(connection, store.shape, tank, end, None, limit=MEMORY))
    return Gauged.of([(part.readings.times, part.scores.ledger) for part in parts])
