"""The movements of a period, as the stored readings and tickets show them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from connectors.errors import UserError
from monitor.alerts.registry import LOSSES
from monitor.clock import DAY, span
from monitor.config.movements import MovementSettings
from monitor.config.site import Site
from monitor.ingest.tickets.table import known_places
from monitor.inventory.matching.gauged import FINEST
from monitor.inventory.matching.movements import Movement, MovementState
from monitor.inventory.matching.stretches import LONGEST_CHAIN
from monitor.operations.errors import NotFound
from monitor.operations.movements.ahead import OPEN_END, Pools, RecentMovements
from monitor.operations.views.incidents import IncidentView
from monitor.operations.views.shift import HeldUpView
from monitor.store.assets import AssetRecord
from monitor.store.database import now
from monitor.store.held_up import held_up
from monitor.store.settlement import ledgers
from monitor.store.store import Store

# A period that nobody chose is a month, or less where that would take more than a second or two to read.
_USUAL_PERIOD, _USUAL_READINGS, MOST_READINGS = 31 * DAY, 200_000, 3_000_000


@dataclass(frozen=True)
class Listing:
    start: int
    # Newest first.
    movements: Sequence[Movement]
    # Tickets that came, or were corrected, too late for the settlement.
    left_out: Sequence[str]

    def in_state(self, state: MovementState | None) -> list[Movement]:
        return [movement for movement in self.movements if state in (None, movement.state)]


def settings_of(site: Site) -> MovementSettings:
    if site.movements is None:
        raise NotFound("this site takes no tickets; add a `movements` section to its config")
    return site.movements


def places_of(store: Store) -> list[str]:
    """The tanks and groups that a ticket may name."""
    return sorted(known_places(store.site, (record.name for record in store.assets())))


def list_movements(
    store: Store, asset: str | None = None, start: int | None = None, end: int | None = None
) -> Listing:
    """Those that ended from `start` and before `end`, so that periods add up. `asset` may be a group."""
    site, records = store.site, store.assets()
    pools = _chosen(site, records, asset)
    until = _latest(pools) if end is None else min(end, _latest(pools))
    if start is None:
        start = _usual_start(site, pools, until if end is None else end)
    elif end is not None and end <= start:
        raise UserError("the period ends before it starts; swap the two")
    if (
        sum(
            min((until - start) / site.spacing_of(tank.source), tank.readings)
            for tanks in pools.values()
            for tank in tanks
        )
        > MOST_READINGS
    ):
        raise UserError(
            f"this period holds more than {MOST_READINGS:,} readings; choose a shorter one, or one tank"
        )
    end = OPEN_END if end is None else end
    with store.reading() as connection:
        left_out = ledgers.left_out_by_pool(connection, start, end)
    found = _concerning(asset, RecentMovements(store, records).between(pools, start, end))
    return Listing(start, found, sorted({name for pool in pools for name in left_out.get(pool, ())}))


def _latest(pools: Pools) -> int:
    return max((tank.last_time for tanks in pools.values() for tank in tanks), default=now())


def _usual_start(site: Site, pools: Pools, end: int) -> int:
    rate = sum(1 / site.spacing_of(tank.source) for tanks in pools.values() for tank in tanks)
    length = min(_USUAL_PERIOD, int(_USUAL_READINGS / rate) if rate else DAY)
    return (end - max(length, span(settings_of(site).due) + DAY)) // FINEST * FINEST


def _pending_since(site: Site) -> int:
    return (now() - span(settings_of(site).due)) // FINEST * FINEST


def pending_movements(store: Store, asset: str | None = None) -> list[Movement]:
    """Newest first. None on a site or an asset that takes no tickets."""
    site = store.site
    if site.movements is None or not (asset is None or site.pool_of(asset)):
        return []
    records = store.assets()
    pools, recent = _chosen(site, records, asset), RecentMovements(store, records)
    return _concerning(asset, recent.between(pools, _pending_since(site), OPEN_END, "pending"))


def held_up_tickets(store: Store) -> list[HeldUpView]:
    return [
        HeldUpView(asset=pool, tickets=list(dict.fromkeys(one.id for one in own)))
        for pool, own in groupby(held_up(store), lambda one: one.pool)
    ]


def keep_movements(store: Store) -> Iterator[str]:
    """Stores the usual period's, which hold the pending ones. Names each pool that was out of date."""
    if (site := store.site).movements:
        records = store.assets()
        pools = _chosen(site, records, None)
        start = min(_usual_start(site, pools, _latest(pools)), _pending_since(site))
        yield from RecentMovements(store, records).keep(pools, start)


def movements_during(store: Store, incident: IncidentView) -> list[Movement]:
    """Those that may have caused a finding of the balance: the ones that disagree first, then by time."""
    if incident.kind not in (*LOSSES, "gain") or incident.asset not in places_of(store):
        return []
    start = max(incident.onset, incident.raised - _USUAL_PERIOD)
    records = store.assets()
    pools = _chosen(store.site, records, incident.asset)
    found = RecentMovements(store, records).between(pools, start, incident.raised + LONGEST_CHAIN)
    own = [movement for movement in _concerning(incident.asset, found) if movement.start <= incident.raised]
    return sorted(own, key=lambda movement: (movement.state == "matched", movement.start))


def _chosen(site: Site, records: Sequence[AssetRecord], asset: str | None) -> Pools:
    """Each with those of its tanks that have reported."""
    settings_of(site)
    pools = defaultdict(list)
    for record in records:
        if pool := site.pool_of(record.name):
            pools[pool].append(record)
    if asset is None:
        return pools
    if asset not in known_places(site, (record.name for record in records)):
        raise NotFound(f"there is no tank or group {asset[:300]!r} that takes tickets")
    pool = asset if asset in site.groups else site.pool_of(asset)
    return {name: tanks for name, tanks in pools.items() if name == pool}


def _concerning(asset: str | None, movements: Sequence[Movement]) -> list[Movement]:
    return [one for one in movements if asset is None or asset == one.pool or asset in one.tanks]
