"""What the feeds of readings and of tickets share: who leads the source, and whether it works."""

from contextlib import suppress

from connectors.errors import Unavailable
from monitor.clock import SECOND
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.trouble import Trouble
from monitor.store import leases, quality
from monitor.store.database import now

# How soon a worker notices that a polled source has lost the worker that led it.
STANDBY_SECONDS = 5


class Link:
    def __init__(self, name: str, pipeline: Pipeline) -> None:
        self.name, self._pipeline, self._store = name, pipeline, pipeline.store
        self.trouble = Trouble(f"source:{name}", pipeline.metrics)
        # False until the source has first answered or failed.
        self.tried = False
        self._failing_since: int | None = None

    def leads(self) -> bool:
        """One worker leads each source: it polls it, or speaks for all the partitions of a stream."""
        return leases.hold(self._store.database, self.trouble.part)

    def _record_health(self) -> None:
        self.tried = True
        # If it is the store that fails, that has been said, and cannot be stored.
        with suppress(Unavailable):
            if self.trouble.error is None:
                self._failing_since, health = None, {"last_poll": now()}
                self._pipeline.metrics.last_poll.labels(self.name).set(now() / SECOND)
            else:
                self._failing_since, health = self._failing_since or now(), {}
            with self._store.transaction() as connection:
                quality.note_source(
                    connection,
                    self.name,
                    error=self.trouble.error,
                    failing_since=self._failing_since,
                    **health,
                )
