"""The movements of a period, as the stored readings and tickets show them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from connectors.errors import UserError
from monitor.alerts.registry import LOSSES
from monitor.clock import DAY, span
from monitor.config.movements import MovementSettings
from monitor.config.site import Site
from monitor.ingest.tickets import known_places
from monitor.inventory.matching.gauged import FINEST
from monitor.inventory.matching.movements import Movement, MovementState
from monitor.inventory.matching.stretches import LONGEST_CHAIN
from monitor.operations.errors import NotFound
from monitor.operations.views import IncidentView
from monitor.store.assets import AssetRecord
from monitor.store.database import now
from monitor.store.movements import movements_around
from monitor.store.settlement import ledgers, tickets
from monitor.store.store import Store

# A period that nobody chose is a month, or less where that would take more than a second or two to read.
_USUAL_PERIOD, _USUAL_READINGS, MOST_READINGS = 31 * DAY, 200_000, 3_000_000
# Later than any ticket, and far from the end of a 64-bit integer.
_OPEN_END = 2**60
Pools = Mapping[str, Sequence[AssetRecord]]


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


def pools_of(store: Store) -> Pools:
    """Each with those of its tanks that have reported."""
    pools = defaultdict(list)
    for record in store.assets():
        if pool := store.site.pool_of(record.name):
            pools[pool].append(record)
    return pools


def places_of(store: Store) -> list[str]:
    """The tanks and groups that a ticket may name."""
    return sorted(known_places(store.site, (record.name for record in store.assets())))


def list_movements(
    store: Store, asset: str | None = None, start: int | None = None, end: int | None = None
) -> Listing:
    """Those that ended from `start` and before `end`, so that periods add up. `asset` may be a group."""
    site, pools = store.site, _chosen(store, asset)
    rate = sum(1 / site.spacing_of(tank.source) for tanks in pools.values() for tank in tanks)
    latest = max((tank.last_time for tanks in pools.values() for tank in tanks), default=now())
    until = latest if end is None else min(end, latest)
    if start is None:
        length = min(_USUAL_PERIOD, int(_USUAL_READINGS / rate) if rate else DAY)
        start = (latest if end is None else end) - max(length, span(settings_of(site).due) + DAY)
        start -= start % FINEST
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
    end = _OPEN_END if end is None else end
    with store.reading() as connection:
        left_out = {name for pool in pools for name in ledgers.tickets_left_out(connection, pool, start, end)}
    return Listing(start, _concerning(asset, _movements(store, pools, start, end)), sorted(left_out))


def pending_movements(store: Store, asset: str | None = None) -> list[Movement]:
    """Newest first. None on a site or an asset that takes no tickets."""
    site = store.site
    if site.movements is None or not (asset is None or site.pool_of(asset)):
        return []
    start = now() - span(site.movements.due)
    found = _movements(store, _chosen(store, asset), start - start % FINEST, _OPEN_END)
    return [movement for movement in _concerning(asset, found) if movement.state == "pending"]


def movements_during(store: Store, incident: IncidentView) -> list[Movement]:
    """Those that may have caused a finding of the balance: the ones that disagree first, then by time."""
    if incident.kind not in (*LOSSES, "gain") or incident.asset not in places_of(store):
        return []
    start = max(incident.onset, incident.raised - _USUAL_PERIOD)
    found = _movements(store, _chosen(store, incident.asset), start, incident.raised + LONGEST_CHAIN)
    own = [movement for movement in _concerning(incident.asset, found) if movement.start <= incident.raised]
    return sorted(own, key=lambda movement: (movement.state == "matched", movement.start))


def _chosen(store: Store, asset: str | None) -> Pools:
    settings_of(site := store.site)
    pools = pools_of(store)
    if asset is None:
        return pools
    if asset not in places_of(store):
        raise NotFound(f"there is no tank or group {asset[:300]!r} that takes tickets")
    pool = asset if asset in site.groups else site.pool_of(asset)
    return {name: tanks for name, tanks in pools.items() if name == pool}


def _concerning(asset: str | None, movements: Sequence[Movement]) -> list[Movement]:
    return [movement for movement in movements if asset in (None, movement.pool, *movement.tanks)]


def _movements(store: Store, pools: Pools, start: int, end: int) -> Sequence[Movement]:
    with store.reading() as connection:
        serial = tickets.last_serial(connection)
    heard = tuple(tank.last_time // FINEST for tanks in pools.values() for tank in tanks)
    return _remembered(store, tuple(pools), start, end, (serial, heard, now() // FINEST))


# Pages refresh far more often than the list can change: with a ticket, a reading or the time.
@lru_cache(maxsize=16)
def _remembered(store: Store, pools: tuple[str, ...], start: int, end: int, _state: object) -> list[Movement]:
    found = (movement for pool in pools for movement in movements_around(store, pool, start, end, now()))
    within = (movement for movement in found if start <= movement.end < end)
    return sorted(within, key=lambda movement: (-movement.end, movement.asset))
