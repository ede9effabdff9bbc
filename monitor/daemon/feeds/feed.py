"""What polled and streamed sources share: claimed partitions, and the way from their rows to the pipeline."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from connectors.errors import Unavailable
from connectors.formats.doubts import Deleted
from connectors.sources.base import Batch, Position, SourceSettings
from monitor.daemon.feeds.arrivals import Arrivals
from monitor.daemon.feeds.link import Link
from monitor.daemon.feeds.stored_readings import StoredReadings
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.logs import Throttle
from monitor.daemon.trouble import Trouble
from monitor.daemon.work import Delivery, Moves
from monitor.ingest.bad_cell_counts import BadCellCounts
from monitor.ingest.bad_cells import BadCells
from monitor.ingest.intake import Intake, Taken
from monitor.ingest.readings import Readings
from monitor.store import partitions
from monitor.store.database import now
from monitor.store.partitions import Claim

log = logging.getLogger(__name__)


class Feed(Link):
    def __init__(self, settings: SourceSettings, pipeline: Pipeline) -> None:
        super().__init__(settings.name, pipeline)
        self._layout = self._store.site.readings_of(settings)
        self._claims: dict[str, Claim] = {}
        self._intakes: dict[str, Intake] = {}
        # Apart from the source's own trouble, whose waits would hold up the assets that it still gives.
        self.assets_trouble = Trouble(f"assets:{self.name}", pipeline.metrics)
        # The partitions that are out of reach.
        self._away: Sequence[str] = ()
        self._rejections = Throttle()
        self._arrivals = Arrivals(self.name, self._store.site.field_names)

    def _claim(self, partition: str) -> Position:
        """All that is known of the partition now comes from the store, whatever was in memory."""
        with self._store.transaction() as connection:
            claim = partitions.claim(connection, self.name, partition, self._store.database.worker)
        self._claims[partition] = claim
        stored = StoredReadings(self._store)
        self._intakes[partition] = Intake(self._store.site, self._layout, claim.intake, stored)
        return claim.position

    def _take(self, batches: Sequence[Batch]) -> None:
        claims, taken = {}, []
        for batch in batches:
            intake = self._intakes[batch.partition]
            part = intake.take(batch.table, now(), backlog=batch.backlog)
            for row in batch.unreadable:
                if isinstance(row, Deleted):
                    part.bad_cells.add(BadCells(row.asset, "", row.reason, row.rows, row.where, row.text))
                else:
                    part.rejected.append(row)
            taken.append((batch.partition, part))
            claim = self._claims[batch.partition]
            claims[claim.name] = replace(claim, position=batch.position, backlog=batch.backlog)
        self._deliver(taken, list(claims.values()))

    def _deliver(self, taken: Sequence[tuple[str, Taken]], claims: Sequence[Claim]) -> None:
        claims = [replace(claim, intake=self._intakes[claim.name].state()) for claim in claims]
        readings = Readings.join([part.readings for _, part in taken])
        rejected = [item for _, part in taken for item in part.rejected]
        bad_cells = BadCellCounts()
        for _, part in taken:
            bad_cells.update(part.bad_cells)
        origins, moves = _origins(taken)
        delivery = Delivery(self.name, readings, origins, claims, rejected, list(bad_cells))
        moves |= self._pipeline.take(delivery)
        self._claims |= {claim.name: claim for claim in claims}
        for partition, _ in taken:
            self._intakes[partition].stored()

        log.debug("batch stored", extra={"source": self.name, "readings": len(readings)})
        self._arrivals.add(readings)
        if rejected and self._rejections.allows():
            first = f"{rejected[0].where}: {rejected[0].reason}"
            log.warning("rows set aside", extra={"source": self.name, "rows": len(rejected), "first": first})
        self._note_moves(moves)

    def _note_moves(self, moves: Moves) -> None:
        """Only a stream has partitions to move between."""

    def _catch_up(self, partition: str, as_of: int) -> None:
        """The partition has given all that it held at that time, so the wall clock counts for it."""
        waited = self._intakes[partition].flush(as_of)
        if len(waited.readings) or waited.rejected:
            self._deliver([(partition, waited)], [self._claims[partition]])
        self._arrivals.warn_of_absent_fields()
        claim = self._claims[partition]
        if claim.backlog or claim.backfill:
            self._claims[partition] = self._pipeline.catch_up(claim)
            if claim.backfill and not self._claims[partition].backfill:
                where = {"source": self.name} | ({"partition": partition} if partition else {})
                log.info("history read; from now on people are told of new alerts", extra=where)

    def _set_assets_trouble(self, outage: str | None) -> None:
        with self.assets_trouble.guard():
            if outage:
                raise Unavailable(outage)

    def _watch_silence(self) -> None:
        with self._store.reading() as connection:
            whole_source = self.name not in partitions.catching_up(connection)
        current = [claim for claim in self._claims.values() if not claim.backlog or claim.name in self._away]
        self._pipeline.watch_silence(self.name, current, now(), whole_source and self.leads())

    def _record_health(self) -> None:
        super()._record_health()
        if self.trouble.error:
            with suppress(Unavailable):
                self._watch_silence()


def _origins(taken: Sequence[tuple[str, Taken]]) -> tuple[dict[str, str], Moves]:
    """The partition that each asset came on last."""
    origins: dict[str, str] = {}
    moves: Moves = {}
    for partition, part in taken:
        for asset in set(part.readings.assets.tolist()):
            if origins.get(asset, partition) != partition:
                moves[asset] = (origins[asset], partition)
            origins[asset] = partition
    return origins, moves
