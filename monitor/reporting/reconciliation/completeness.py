"""Up to when the readings are in, and up to when they are settled with their tickets."""

from collections import defaultdict
from collections.abc import Sequence

from connectors.sources.base import PolledSettings
from monitor.alerts.timeline import patience
from monitor.clock import DAY, span
from monitor.reporting.reconciliation.settled import lags, pools_of, tickets_begin
from monitor.store.assets import AssetRecord
from monitor.store.settlement import ledgers
from monitor.store.store import Store

# One source of several that is down will bring its backlog, often after a weekend.
_WAIT_FOR_SOURCE = 3 * DAY


def reported_tanks(store: Store) -> list[AssetRecord]:
    return [one for one in store.assets() if store.site.inventory_of(one.name)]


def complete_until(store: Store, now: int) -> int | None:
    """The time up to which the readings are in, by their own clock; None without a tank."""
    site, last_times = store.site, defaultdict(list)
    tanks, resting = reported_tanks(store), store.out_of_service()
    for tank in [tank for tank in tanks if tank.name not in resting] or tanks:
        last_times[tank.source].append(tank.last_time)
    if not last_times:
        return None
    polls = [span(source.every) for source in site.sources if isinstance(source, PolledSettings)]
    by_source = [
        _waiting_for_the_slowest(times, patience(site.spacing_of(source)) + max(polls, default=0))
        for source, times in last_times.items()
    ]
    return min(now, _waiting_for_the_slowest(by_source, _WAIT_FOR_SOURCE))


def _waiting_for_the_slowest(times: Sequence[int], at_most: int) -> int:
    return max(min(times), max(times) - at_most)


def settled_until(store: Store, complete: int) -> int:
    """Of the time up to `complete`. No period that has ended by then has anything pending."""
    with store.reading() as connection:
        horizons = ledgers.horizons(connection)
    in_service = (tank for tank in reported_tanks(store) if not tank.retired)
    pools, begin = pools_of(store.site, in_service, complete), tickets_begin(store.site)
    behind = [pool for pool, tanks in pools.items() if lags(horizons.get(pool), tanks, complete)]
    return min((max(horizons.get(pool, begin), begin) for pool in behind), default=complete)


def overdue_until(store: Store, complete: int) -> int:
    """A period that has ended by then is reported even if it is not settled."""
    movements = store.site.movements
    return complete - span(movements.due) - _WAIT_FOR_SOURCE if movements else complete
