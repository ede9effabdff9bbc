"""The share of the last day in which each asset was really judged."""

from dataclasses import replace

from monitor.alerts.conditions import SOURCE_REMOVED
from monitor.arrays import Floats
from monitor.clock import DAY
from monitor.engine.lapses import lacks_inventory
from monitor.operations.tanks import settlement_overdue
from monitor.store import incidents
from monitor.store.assets import AssetRecord
from monitor.store.database import now
from monitor.store.settlement import ledgers
from monitor.store.store import Store


def is_excluded(store: Store, name: str) -> bool:
    """Whether its readings are set aside because the config does not list it."""
    return store.site.daemon.only_listed_assets and name not in store.listed


def removed_sources(store: Store) -> set[str]:
    """By their incidents, since only the daemon can tell a source that has gone from a renamed one."""
    with store.reading() as connection:
        return {one.asset for one in incidents.open_of_kind(connection, SOURCE_REMOVED.name)}


def coverage_of(
    store: Store, record: AssetRecord, latest: Floats, horizon: int | None, removed: set[str]
) -> float:
    """`latest` are the numbers of its last reading, `horizon` is its pool's, and `removed` are sources."""
    site, time, coverage, last = store.site, now(), record.coverage, record.last_time
    if lacks_inventory(site, record.name, latest):
        return 0.0
    if is_excluded(store, record.name) or record.source in removed:
        # No next reading will come to stand for the time since the last.
        coverage, last = replace(coverage, blind=(*coverage.blind, (last, time, time - last))), time
    share = coverage.share(last, site.spacing_of(record.source), time)
    return round(max(min(share, 1 - settlement_overdue(site, record, horizon) / DAY), 0.0), 3)


def coverage_by_asset(store: Store) -> dict[str, float]:
    """Least first, without the retired. One that the config lists and that has never reported has none."""
    site, records, latest = store.site, store.assets(), store.latest().readings
    numbers, horizons = dict(zip(latest.assets.tolist(), latest.numbers, strict=True)), horizons_of(store)
    shares = dict.fromkeys(set(store.listed) - {record.name for record in records}, 0.0)
    removed = removed_sources(store)
    for record in records:
        if record.retired is None and record.name in numbers:
            horizon = horizons.get(site.pool_of(record.name) or "")
            shares[record.name] = coverage_of(store, record, numbers[record.name], horizon, removed)
    return dict(sorted(shares.items(), key=lambda item: (item[1], item[0])))


def horizons_of(store: Store) -> dict[str, int]:
    with store.reading() as connection:
        return ledgers.horizons(connection) if store.site.movements else {}
