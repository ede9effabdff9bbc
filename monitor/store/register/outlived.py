"""A window of a name that has gone silent says nothing of the readings that came under another."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Connection

from monitor.alerts.timeline import patience
from monitor.clock import NEVER
from monitor.config.site import Site
from monitor.store.assets import AssetRecord
from monitor.store.database import now
from monitor.store.maintenance import windows
from monitor.store.maintenance.windows import Window
from monitor.store.readings import times_in


class Cut(NamedTuple):
    window: Window
    # Just before the other name took over. At or before the window's start, nothing is left of it.
    end: int


def cuts(connection: Connection, site: Site, one: AssetRecord, other: AssetRecord) -> Iterator[Cut]:
    """What merging the two takes off their windows."""
    for own, heir in ((one, other), (other, one)):
        for window in windows.ending_after(connection, now(), [own.name], NEVER):
            last, heirs_last = (_last_by(connection, record.name, window.end) for record in (own, heir))
            # Two feeds of one tank may stop a reading apart.
            if heirs_last > last + patience(site.spacing_of(own.source)):
                (first,) = times_in(connection, heir.name, last + 1, None, limit=1)
                yield Cut(window, first - 1)


def _last_by(connection: Connection, asset: str, time: int) -> int:
    return max(times_in(connection, asset, None, time + 1, limit=1, newest=True), default=NEVER)
