"""Tell new readings from duplicates and late ones."""

from collections.abc import Mapping

import numpy as np

from monitor.arrays import Bools
from monitor.ingest.grouping import rows_by_asset
from monitor.ingest.readings import Readings
from monitor.store.assets import AssetRecord
from monitor.store.database import Connection
from monitor.store.readings import stored_times

NEVER = -(2**63)


def sift(
    connection: Connection, readings: Readings, known: Mapping[str, AssetRecord]
) -> tuple[Readings, Bools]:
    """The readings without duplicates, and which of them are late. Only those out of order cost a query."""
    new, late = np.ones(len(readings), bool), np.zeros(len(readings), bool)
    for asset, rows in rows_by_asset(readings.assets):
        times, last = readings.times[rows], known[asset].last_time if asset in known else NEVER
        if times[0] > last and (times[1:] > times[:-1]).all():
            continue
        late[rows] = times <= np.maximum.accumulate(np.concatenate([[last], times[:-1]]))
        first = np.zeros(len(rows), bool)
        first[np.unique(times, return_index=True)[1]] = True
        new[rows] = first & ~np.isin(times, stored_times(connection, asset, times[first & (times <= last)]))
    return (readings, late) if new.all() else (readings[new], late[new])
