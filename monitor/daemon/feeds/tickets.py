"""A source of tickets. One worker polls it, and all meet its tickets in the store."""

import logging
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from datetime import timedelta

from connectors.errors import Unavailable, UserError
from connectors.formats.unreadable import Unreadable
from connectors.sources.base import PolledSettings, SourceSettings, TicketRows
from monitor.daemon.commit import commit
from monitor.daemon.feeds.link import STANDBY_SECONDS, Link
from monitor.daemon.feeds.ticket_pace import Pace
from monitor.daemon.judging import silence
from monitor.daemon.judging.pipeline import Pipeline, Stopping
from monitor.daemon.logs import Throttle
from monitor.daemon.work import Work
from monitor.ingest.tickets.intake import TicketIntake
from monitor.ingest.tickets.table import known_places, naming_no_tank
from monitor.ingest.tickets.ticket import in_force
from monitor.store import partitions, quality
from monitor.store.database import now
from monitor.store.partitions import Claim
from monitor.store.settlement import listings, tickets
from monitor.store.updates import IncidentUpdates

log = logging.getLogger(__name__)
_STREAM_EVERY = timedelta(seconds=10)
_LOOK_SECONDS = 1.0


class TicketFeed(Link):
    def __init__(self, settings: SourceSettings, pipeline: Pipeline) -> None:
        super().__init__(settings.name, pipeline)
        self._intake = TicketIntake(self._store.site, settings)
        self._is_polled = isinstance(settings, PolledSettings)
        self._every = getattr(settings, "every", _STREAM_EVERY).total_seconds()
        self._standing_by = False
        self._rejections, self._polls = Throttle(), Throttle()

    def follow(self) -> None:
        pace, wait = Pace(self._every), 0.0
        while not self._pipeline.stopping.wait(wait):
            began = time.monotonic()
            if self._standing_by or self.trouble.error or pace.is_due(began, self._is_behind):
                self.poll()
                pace.polled(began, time.monotonic())
            wait = self.trouble.wait or (
                STANDBY_SECONDS if self._standing_by else min(self._every, _LOOK_SECONDS)
            )

    def _is_behind(self) -> bool:
        """Some worker has stored readings that cannot be settled until this source is asked again."""
        try:
            with self._store.reading() as connection:
                heard = tickets.heard_from(connection, self.name)
                latest = tickets.last_readings(connection, self._store.site)
        except Exception:
            # The poll meets the same failure, and reports it.
            return True
        return any(tank not in heard or last > heard[tank] for tank, last in latest.items())

    def poll(self) -> None:
        with self.trouble.guard():
            self._standing_by = not self.leads()
            if not self._standing_by:
                self._read_all()
        self.tried = True
        # A poll that was cut short proves nothing.
        if not self._standing_by and not self._pipeline.stopping.is_set():
            self._record_health()

    def _read_all(self) -> None:
        with self._store.transaction() as connection:
            claim = partitions.claim(connection, self.name, "", self._store.database.worker)
            noted = tickets.last_readings(connection, self._store.site)
            filling = partitions.catching_up(connection) & {
                source.name for source in self._store.site.reading_sources
            }
        if self._is_polled and claim.intake != self._intake.fingerprint:
            claim = replace(claim, position=None, intake=self._intake.fingerprint)
        with closing(self._intake.source.read(claim.position)) as everything:
            claim = self._take_all(everything, claim)
        with self._store.transaction() as connection:
            partitions.advance(connection, replace(claim, backfill=False, backlog=False))
            tickets.note_heard(connection, self.name, noted)
        # Until the readings are in, some tanks are not known.
        if noted and not filling:
            self._list_strays(known_places(self._store.site, noted))
        if self._polls.allows():
            log.info("polled", extra={"source": self.name})

    def _take_all(self, everything: Iterable[TicketRows], claim: Claim) -> Claim:
        """A listing that does not fit the config holds up no other, and the position stays before it."""
        misfits: list[UserError] = []
        for rows in everything:
            try:
                claim = self._take(replace(rows, position=claim.position) if misfits else rows, claim)
            except UserError as error:
                if not rows.listing:
                    raise
                misfits.append(error)
        if misfits:
            raise misfits[0]
        return claim

    def _take(self, rows: TicketRows, claim: Claim) -> Claim:
        """Tickets, rows set aside and the position go in one transaction."""
        with self._store.reading() as connection:
            seen = listings.seen(connection, self.name, rows.listing) if rows.listing else []
        for part in self._intake.take(rows, seen, now()):
            if self._pipeline.stopping.is_set():
                raise Stopping
            claim = replace(claim, position=rows.position) if part.is_last else claim
            with self._store.transaction() as connection:
                partitions.advance(connection, claim)
                added = tickets.add(connection, part.batch.tickets, source=self.name)
                quality.set_aside(connection, self.name, part.batch.rejected)
                if rows.listing and part.seen != seen:
                    listings.note_seen(connection, self.name, rows.listing, part.seen)
            self._tell(added, part.batch.rejected)
        return claim

    def _list_strays(self, places: Collection[str]) -> None:
        while not self._pipeline.stopping.is_set():
            with self._store.transaction() as connection:
                versions = tickets.take_unscreened(connection, self.name)
                strays = naming_no_tank(in_force(versions), places)
                quality.set_aside(connection, self.name, strays)
            if not versions:
                return
            self._tell(0, strays)

    def _tell(self, added: int, rejected: Sequence[Unreadable]) -> None:
        self._pipeline.metrics.tickets.labels(self.name).inc(added)
        self._pipeline.metrics.rejected.labels(self.name).inc(len(rejected))
        if rejected and self._rejections.allows():
            first = f"{rejected[0].where}: {rejected[0].reason}"
            log.warning("rows set aside", extra={"source": self.name, "rows": len(rejected), "first": first})

    def _record_health(self) -> None:
        with suppress(Unavailable):
            # A failure is timed from its start, also across restarts and runs with `--once`.
            self._failing_since = next(h.failing_since for h in self._store.sources() if h.name == self.name)
            super()._record_health()
            changes = silence.of_ticket_source(self._store, self.name, self._failing_since, now())
            if changes:
                commit(self._store, Work(incidents=IncidentUpdates(live=changes)))
            for change in changes:
                item = change.incident
                log.info(
                    f"alert {change.state}", extra={"asset": item.asset, "kind": item.kind, "id": item.id}
                )
