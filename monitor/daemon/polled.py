"""A source that is asked on a schedule."""

import logging
import time
from dataclasses import replace

import numpy as np

from connectors.sources.base import PolledSettings
from monitor.daemon.feed import Feed
from monitor.daemon.pipeline import Pipeline, Stopping
from monitor.readings.batch import Readings
from monitor.store.database import now

log = logging.getLogger(__name__)
_ONLY_PARTITION = ""
_SECONDS_BETWEEN_NOTES = 30


class PolledFeed(Feed):
    def __init__(self, settings: PolledSettings, pipeline: Pipeline) -> None:
        super().__init__(settings, pipeline)
        self.every, self._source = settings.every, settings.open(self._layout)
        # Another worker had the lease at the last attempt.
        self.standing_by = False
        self._noted = -np.inf

    def poll(self) -> None:
        with self.trouble.guard():
            self.standing_by = not self.leads()
            if not self.standing_by:
                self._read_all()
        self.tried = True
        if not self.standing_by:
            self._record_health()

    def _read_all(self) -> None:
        rows, began = 0, now()
        for batch in self._source.read(self._claim(_ONLY_PARTITION)):
            self._take([replace(batch, partition=_ONLY_PARTITION)])
            rows, self.tried = rows + len(batch.table), True
            if self._pipeline.stopping.is_set():
                raise Stopping
            if batch.backlog:
                self._note("reading", rows)
        self._catch_up(_ONLY_PARTITION, began)
        self._watch_silence()
        self._note("polled", rows)

    def _note(self, what: str, rows: int) -> None:
        if time.monotonic() - self._noted >= _SECONDS_BETWEEN_NOTES:
            self._noted = time.monotonic()
            log.info(what, extra={"source": self.name, "rows": rows})

    def _in_order(self, readings: Readings) -> Readings:
        """Rows that are found together did not arrive in any order, so none of them need be late."""
        return readings[np.argsort(readings.times, kind="stable")]

    def close(self) -> None:
        self._source.close()
