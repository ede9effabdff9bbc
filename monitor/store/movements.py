"""A pool's movements, from its stored readings and tickets."""

from dataclasses import replace
from functools import partial

import numpy as np

from monitor.clock import span
from monitor.ingest.ticket import Ticket, in_force
from monitor.ingest.tickets import known_places, marking_transfers, settings_of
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
    near = tickets_between(min([start, *read]), max([end, *read]))
    places = known_places(site, (asset.name for asset in store.assets()))
    with store.reading() as connection:
        for tank, gauged in gauges.items():
            if gauged.metered_in.any() or gauged.metered_out.any():
                first = partial(tickets.first_end, connection, {pool, tank}, places)
                gauges[tank] = wanting_tickets(gauged, first(is_receipt=True), first(is_receipt=False))
    return movements_of(site, pool, gauges, marking_transfers(near, places), moment)


def wanting_tickets(gauged: Gauged, first_receipt: int | None, first_shipment: int | None) -> Gauged:
    """A meter documents its line until the line's first ticket. Then it only shows that one is wanted.

    A transfer does not count as the first: it has a ticket for the sake of its other end.
    """
    inwards, outwards = (
        np.zeros_like(metered) if first is None else metered * (gauged.times[1:] > first)
        for metered, first in ((gauged.metered_in, first_receipt), (gauged.metered_out, first_shipment))
    )
    return replace(
        gauged,
        metered_in=gauged.metered_in - inwards,
        metered_out=gauged.metered_out - outwards,
        inferred=gauged.inferred + inwards - outwards,
    )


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
