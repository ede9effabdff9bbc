"""A source that is asked on a schedule."""

import logging
from dataclasses import replace

from connectors.errors import Unavailable
from connectors.sources.base import PolledSettings, Position
from connectors.sources.registry import open_source
from monitor.daemon.feeds.feed import Feed
from monitor.daemon.judging.pipeline import Pipeline, Stopping
from monitor.daemon.logs import Throttle
from monitor.store.database import now

log = logging.getLogger(__name__)
_ONLY_PARTITION = ""


class PolledFeed(Feed):
    def __init__(self, settings: PolledSettings, pipeline: Pipeline) -> None:
        super().__init__(settings, pipeline)
        self.every, self._source = settings.every, open_source(settings, self._layout)
        # Another worker had the lease at the last attempt.
        self.standing_by = False
        self._outage: str | None = None
        self._progress, self._polls = Throttle(), Throttle()

    def poll(self) -> None:
        self._outage = None
        with self.trouble.guard():
            self.standing_by = not self.leads()
            if not self.standing_by:
                self._read_all()
        if not self.trouble.error:
            self._set_assets_trouble(self._outage)
        self.tried = True
        if not self.standing_by:
            self._record_health()

    def _read_all(self) -> None:
        began, position = now(), self._claim(_ONLY_PARTITION)
        try:
            self._read_batches(position)
        except Unavailable:
            # A folder with one unreadable file fails after it has given all the others.
            if not self._claims[_ONLY_PARTITION].backlog:
                self._catch_up(_ONLY_PARTITION, began)
            raise
        self._catch_up(_ONLY_PARTITION, began)
        self._watch_silence()

    def _read_batches(self, position: Position) -> None:
        rows = 0
        for batch in self._source.read(position):
            self._take([replace(batch, partition=_ONLY_PARTITION)])
            rows, self.tried, self._outage = rows + len(batch.table), True, batch.outage
            if self._pipeline.stopping.is_set():
                raise Stopping
            if batch.backlog and self._progress.allows():
                log.info("reading", extra={"source": self.name, "rows": rows})
        if self._polls.allows():
            log.info("polled", extra={"source": self.name, "rows": rows})

    def close(self) -> None:
        self._source.close()
