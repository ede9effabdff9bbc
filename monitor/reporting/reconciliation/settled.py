"""How far a pool's books are settled with their tickets, and what is still pending."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from monitor.arrays import Ints
from monitor.clock import span
from monitor.config.site import Site
from monitor.inventory.absences import NEVER_ABSENT, Absences
from monitor.inventory.matching.movements import Matched, Movement
from monitor.records import Records
from monitor.reporting.reconciliation.history import stock_at
from monitor.reporting.reconciliation.periods import Period
from monitor.store.assets import AssetRecord
from monitor.store.movements import movements_around
from monitor.store.settlement import ledgers
from monitor.store.store import Store

# In tolerances. Of 19,000 sound movements on the simulated depot, the worst was out by 1.63.
_FAR_OUT = 2.0


@dataclass(frozen=True)
class Standing:
    """Where a pool's settlement stands for one period."""

    # None before it has begun.
    horizon: int | None
    is_settled: bool
    # What the gauges show of the stock's change beyond the settled figures, in m³.
    pending: float
    # The tickets that came, or were corrected, too late for the ledger.
    left_out: Sequence[str]


@dataclass(frozen=True)
class Member:
    """One tank of a group, with its stock at the group's opening and closing readings."""

    asset: str
    opening: float
    closing: float


def tickets_begin(site: Site) -> int:
    return site.tickets_since or 0


def pools_of(site: Site, assets: Iterable[AssetRecord], end: int) -> dict[str, list[AssetRecord]]:
    """For a period with that end. Before the tickets begin, each tank keeps its own books."""
    pools = defaultdict(list)
    for asset in assets if end > tickets_begin(site) else ():
        if pool := site.pool_of(asset.name):
            pools[pool].append(asset)
    return pools


def lags(horizon: int | None, tanks: Sequence[AssetRecord], time: int) -> bool:
    """Readings up to that time are still to be settled. Tanks that have gone quiet leave none."""
    return horizon is None or horizon < min(time, max(tank.last_time for tank in tanks))


def settled_ledger(
    store: Store, pool: str, tanks: Sequence[AssetRecord], period: Period, absences: Mapping[str, Absences]
) -> tuple[Ints, Records, Standing]:
    with store.reading() as connection:
        # The horizon comes first: if it moves meanwhile, settled figures are called pending, which is safe.
        horizon = ledgers.horizon_of(connection, pool)
        times, ledger = ledgers.between(connection, pool, period.start, period.end)
        left_out = ledgers.tickets_left_out(connection, pool, period.start, period.end)
    if not lags(horizon, tanks, period.end):
        return times, ledger, Standing(horizon, True, 0.0, left_out)
    since = int(times[-1]) if len(times) > 1 else period.start
    members = (_member(store, tank, since, period.end, absences) for tank in tanks)
    pending = sum(one.closing - one.opening for one in members)
    return times, ledger, Standing(horizon, False, pending, left_out)


def settled_moment(site: Site, horizon: int) -> int:
    """The time at which the tickets up to the horizon were due."""
    assert site.movements
    return horizon + span(site.movements.due) + 1


def movements_in(
    store: Store, pool: str, period: Period, horizon: int | None, places: Collection[str]
) -> Matched:
    """Those that reach into the period, as the settlement stands."""
    if horizon is None:
        return Matched([], period.end)
    around = movements_around(
        store, pool, period.start, period.end, settled_moment(store.site, horizon), places
    )
    within = [one for one in around.movements if one.end > period.start and one.start < period.end]
    return replace(around, movements=within)


def is_disputed(one: Movement) -> bool:
    """It has no ticket, or is far from it. The ledger misses errors that cancel, and moves within a group."""
    is_far_out = one.state == "out_of_tolerance" and abs(one.difference_m3) > _FAR_OUT * one.tolerance_m3
    return one.state == "undocumented" or is_far_out


def members_of(
    store: Store,
    group: str,
    tanks: Sequence[AssetRecord],
    ends: tuple[int, int],
    absences: Mapping[str, Absences],
) -> tuple[Member, ...]:
    """`tanks` are those that the period has. The stock of any other is unknown."""
    records = {tank.name: tank for tank in tanks}
    return tuple(
        _member(store, records[name], *ends, absences)
        if name in records
        else Member(name, math.nan, math.nan)
        for name in store.site.groups.get(group, ())
    )


def _member(
    store: Store, tank: AssetRecord, start: int, end: int, absences: Mapping[str, Absences]
) -> Member:
    own = absences.get(tank.name, NEVER_ABSENT)
    return Member(tank.name, stock_at(store, tank, start, own), stock_at(store, tank, end, own))
