"""The share of the last day in which each asset was really judged."""

from monitor.arrays import Floats
from monitor.clock import DAY
from monitor.config.site import Site
from monitor.engine.lapses import lacks_inventory
from monitor.operations.tanks import settlement_overdue
from monitor.store.assets import AssetRecord
from monitor.store.database import now
from monitor.store.settlement import ledgers
from monitor.store.store import Store


def coverage_of(site: Site, record: AssetRecord, latest: Floats, horizon: int | None) -> float:
    """`latest` are the numbers of its last reading, and `horizon` is its pool's."""
    if lacks_inventory(site, record.name, latest):
        return 0.0
    share = record.coverage.share(record.last_time, site.spacing_of(record.source), now())
    return round(max(min(share, 1 - settlement_overdue(site, record, horizon) / DAY), 0.0), 3)


def coverage_by_asset(store: Store) -> dict[str, float]:
    """Least first, without the retired. One that the config lists and that has never reported has none."""
    site, records, latest = store.site, store.assets(), store.latest().readings
    numbers, horizons = dict(zip(latest.assets.tolist(), latest.numbers, strict=True)), horizons_of(store)
    shares = dict.fromkeys(set(store.listed) - {record.name for record in records}, 0.0)
    for record in records:
        if record.retired is None and record.name in numbers:
            horizon = horizons.get(site.pool_of(record.name) or "")
            shares[record.name] = coverage_of(site, record, numbers[record.name], horizon)
    return dict(sorted(shares.items(), key=lambda item: (item[1], item[0])))


def horizons_of(store: Store) -> dict[str, int]:
    with store.reading() as connection:
        return ledgers.horizons(connection) if store.site.movements else {}
