"""Assets that come on several partitions, where merging those by time cannot put it right."""

from typing import Any

from connectors.layout import ReadingsSettings
from connectors.words import printable
from monitor.alerts.conditions import UNKEYED
from monitor.clock import MINUTE, span
from monitor.daemon.conditions import stand
from monitor.store import memos, partitions
from monitor.store.database import Connection, now
from monitor.store.store import Store

ACROSS_WORKERS = (
    "Asset {asset} has come on partitions {before} and {after}, which different workers read. Its readings"
    " arrive out of order, so its alerts can be late, and those older than readings.window are not judged."
    " Make the asset the key of each message, or run one worker."
)
ACROSS_SLOTS = (
    "The tags of asset {asset} have come on partitions {before} and {after}. Readings are put together within"
    " one partition, so it is judged on incomplete ones. Make the asset the key of each message, or use a"
    " topic with one partition."
)
# Without keys, an asset keeps to one of two workers for this many readings once in 4,000 times.
_QUIET_READINGS, _LEAST_QUIET = 12, 5 * MINUTE


class Unkeyed:
    """Any worker may see it happen. Only the source's leader keeps the incident, so there is one."""

    def __init__(self, store: Store, source: str, layout: ReadingsSettings) -> None:
        self._store, self._source, self._memo = store, source, f"unkeyed:{source}"
        self._quiet = max(_QUIET_READINGS * span(layout.every), _LEAST_QUIET)

    def note(self, message: str, asset: str, before: str, after: str) -> None:
        with self._store.transaction() as connection:
            noted = memos.recall_locked(connection, self._memo)
            # The first example stays, so that the incident is not reworded at each batch.
            if not self._holds(connection, noted):
                noted = {"message": message.format(asset=printable(asset), before=before, after=after)}
            memos.remember(connection, self._memo, noted | {"seen": now()})

    def holding(self) -> str | None:
        with self._store.reading() as connection:
            noted = memos.recall(connection, self._memo)
            return noted["message"] if self._holds(connection, noted) else None

    def _holds(self, connection: Connection, noted: Any) -> bool:
        """Until later readings show that it has stopped. A source that is down shows nothing."""
        return bool(
            noted and partitions.latest_reading(connection, self._source) < noted["seen"] + self._quiet
        )

    def keep_incident(self) -> None:
        message = self.holding()
        stand(self._store, UNKEYED, {self._source: message} if message else {}, [self._source])
