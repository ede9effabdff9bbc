"""The entries of a tank's warm-up. Its readings are stored before there is a balance, so they have none."""

import numpy as np

from monitor.anomaly.bags.encoding import Encoding
from monitor.anomaly.bags.layout import Layout
from monitor.anomaly.stream.memory import usual_spacing
from monitor.arrays import Ints
from monitor.engine.field_health import within_range
from monitor.ingest.readings import Readings
from monitor.inventory.absences import UNTIL_FURTHER_NOTICE, Absences
from monitor.inventory.balance import Balance
from monitor.inventory.ledger import ENTRY_FIELDS, blank_ledger, is_booked
from monitor.inventory.samples import Roles
from monitor.records import Records
from monitor.reporting.reconciliation.account import Ledger
from monitor.store import readings
from monitor.store.assets import AssetRecord
from monitor.store.store import Store

# In m³: the books are kept to the litre.
_LITRE = 1e-3


def warmup_readings(store: Store, asset: AssetRecord, absences: Absences) -> Readings:
    """Its first in service; none once retention has removed some."""
    parts, after = [Readings.empty(len(store.shape.fields))], None
    left = asset.warmup if asset.kept_since is None else 0
    with store.reading() as connection:
        for start, end in [*absences.spans, (UNTIL_FURTHER_NOTICE - 1, UNTIL_FURTHER_NOTICE)]:
            if left and after != UNTIL_FURTHER_NOTICE:
                series = readings.between(
                    connection,
                    store.shape,
                    asset.name,
                    after and after + 1,
                    start + 1,
                    limit=left,
                    with_late=False,
                )
                parts.append(series.readings)
                left, after = left - len(series), max(after or end, end)
    return Readings.join(parts)


def warmup_entries(
    store: Store, asset: str, warmup: Readings, absences: Absences, following: Ledger
) -> tuple[Ints, Records]:
    """The booked ones, as the engine's fit made them. `following` are the first that are stored, if any."""
    if len(warmup) < 2:
        return warmup.times[:0], blank_ledger(0)
    layout = Layout.of(store.site, asset)
    values, _ = Encoding.fit(layout.types, warmup.numbers, warmup.words).encode(warmup.numbers, warmup.words)
    roles, times = Roles.of(store.site, asset, layout), warmup.times
    ledger = Balance.fit(roles, usual_spacing(times), times, within_range(layout, values), absences)[1].ledger
    kept, hours = is_booked(ledger), following["judged_hours"]
    # After a change of the table or the gauging, stored totals go on from other figures than these.
    if kept.any() and len(hours):
        kept &= abs(_first_stock(following) - _first_stock(ledger[kept])) < _LITRE
    ledger["judged_hours"] = hours[0] if len(hours) else 0.0
    return times[kept], ledger[kept]


def _first_stock(ledger: Ledger) -> float:
    """The stock from which the first entry's totals run."""
    entry = {name: ledger[name][0] for name in ENTRY_FIELDS}
    change = entry["received_m3"] - entry["shipped_m3"] + entry["book_error_m3"]
    return float(entry["stock_m3"] - change - np.nan_to_num(entry["out_of_service_m3"]))
