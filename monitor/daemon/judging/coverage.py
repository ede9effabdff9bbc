"""Keep the record of how far an asset's last day was judged."""

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.config.site import Site
from monitor.engine.coverage import Coverage
from monitor.engine.lapses import LastDay, reasons_of
from monitor.engine.outcome import Status
from monitor.records import Records
from monitor.store.assets import AssetRecord

_SPOTLESS = LastDay()


def coverage_after(
    site: Site,
    record: AssetRecord,
    since: int | None,
    status: Status,
    times: Ints,
    score: Floats,
    ledger: Records,
) -> tuple[LastDay, Coverage]:
    """After these readings, which follow the one at `since`. A tank counts as judged when its balance is."""
    last_day, judged = record.last_day, ~np.isnan(score)
    doubted = site.inventory_fields and (last_day != _SPOTLESS or (ledger["unjudged"] != 0).any())
    if doubted and site.inventory_of(record.name):
        reasons = reasons_of(ledger, status.warmup_among(len(times)))
        last_day = last_day.after(int(times[0]) if since is None else since, times, reasons)
        judged = reasons == 0
    return last_day, record.coverage.after(
        since, times, judged, site.spacing_of(record.source), status.spacing
    )
