"""A source that delivers messages as they come, in the partitions that its group assigns to this worker."""

import logging
import time
from collections.abc import Mapping, Sequence
from functools import partial

from connectors.errors import Unavailable
from connectors.sources.base import Batch, Fetched, StreamSettings
from connectors.sources.registry import open_source
from monitor.daemon.feeds.feed import Feed
from monitor.daemon.feeds.kept_streams import KeptStreams
from monitor.daemon.feeds.link import STANDBY_SECONDS
from monitor.daemon.feeds.namesakes import Namesakes
from monitor.daemon.feeds.right_of_way import RightOfWay
from monitor.daemon.feeds.unkeyed import ACROSS_SLOTS, ACROSS_WORKERS, Unkeyed
from monitor.daemon.judging.pipeline import Pipeline, Stopping
from monitor.daemon.logs import Throttle
from monitor.daemon.work import Moves
from monitor.ingest.intake import Taken
from monitor.store import partitions, quality
from monitor.store.database import now
from monitor.store.partitions import Claim, Fenced

log = logging.getLogger(__name__)
_POLL_SECONDS, _WATCH_SECONDS = 0.5, 5.0
# The engine costs a fixed amount for each asset in a batch, so batches grow with the fleet.
_ROWS_PER_ASSET, _LEAST_ROWS = 200, 5000
# On its way a row of ten cells takes up to a kilobyte, and a row of one not much less.
_MOST_ROWS, _MOST_CELLS = 100_000, 1_000_000
# With the columns that the config does not read. Those take some 20 bytes a cell.
_MOST_RAW_CELLS = 5_000_000
# A backlog may come slowly, as from a throttled broker, and what has come must not wait for the rest.
_GATHER_SECONDS = 10
# A steady flow always has a few messages on their way, and waiting for them would never end.
_BACKLOG = 500
# Longer than a group takes to give up on a worker that was killed.
_ONCE_PATIENCE_SECONDS = 120


class StreamedFeed(Feed):
    def __init__(self, settings: StreamSettings, pipeline: Pipeline, kept: KeptStreams | None = None) -> None:
        super().__init__(settings, pipeline)
        # A member of a group leaves it instead, as it may not fall silent in it.
        self._kept = kept if settings.one_worker else None
        self._source = (
            self._kept.open(settings, self._layout) if self._kept else open_source(settings, self._layout)
        )
        self._namesakes = Namesakes(self._store.site, self._layout)
        self._one_worker, self._standing_by = settings.one_worker, False
        self._outage: str | None = None
        self._watching, self._moves = Throttle(_WATCH_SECONDS), Throttle()
        self._assigned: set[str] = set()
        self._unkeyed = Unkeyed(self._store, self.name, self._layout)
        self._right_of_way = RightOfWay(self._store, self.name, pipeline.stopping)

    def follow(self) -> None:
        while not self._pipeline.stopping.wait(STANDBY_SECONDS if self._standing_by else self.trouble.wait):
            in_doubt = self.trouble.error is not None or not self.tried or self._standing_by
            due = in_doubt or self._watching.allows()
            with self.trouble.guard():
                if (due or not self._claims) and self._stands_by():
                    continue
                # An empty poll proves nothing: the source works when the stream moves, or is at its end.
                while not self._step(watch=due) and in_doubt:
                    pass
            if due or self.trouble.error:
                self._record_health()

    def poll(self) -> None:
        """Take what the stream holds now. A partition that has once been read to its end is done."""
        with self.trouble.guard():
            if self._stands_by():
                return
            done: set[str] = set()
            moved = time.monotonic()
            while (lag := self._source.lag()) is None or not lag.keys() <= done:
                if self._step():
                    moved = time.monotonic()
                elif time.monotonic() - moved > _ONCE_PATIENCE_SECONDS:
                    raise Unavailable(f"nothing came for {_ONCE_PATIENCE_SECONDS} s, though more is waiting")
                done |= {name for name, claim in self._claims.items() if not claim.backlog}
            self._watch()
        self._record_health()

    def _stands_by(self) -> bool:
        """Two workers that read one session would throw each other out."""
        self._standing_by = False
        if self._one_worker and not self.leads():
            self._source.close()
            self._claims.clear()
            self._pipeline.behind.discard(self.name)
            self._standing_by, self.tried, self._outage = True, True, None
            self._set_assets_trouble(None)
        return self._standing_by

    def _step(self, watch: bool = False) -> bool:
        """True if something was stored, or nothing is waiting."""
        if self._pipeline.stopping.is_set():
            raise Stopping
        try:
            began = now()
            if batches := self._gather():
                self._take(batches)
                self._source.acknowledge(batches)
                if not self._away:
                    self._show_outage(batches[-1].outage)
            lag = self._source.lag()
            self._pipeline.metrics.lag.labels(self.name).set(_waiting(lag))
            for name, claim in list(self._claims.items()):
                if name in self._away:
                    continue
                if (not claim.backlog or (lag or {}).get(name) == 0) and not self._source.merging():
                    self._catch_up(name, began)
            if watch and lag is not None:
                self._watch()
        except BaseException as error:
            self._pipeline.behind.discard(self.name)
            # Positions in memory may be ahead of the store.
            self._source.rewind()
            self._claims.clear()
            if not isinstance(error, Fenced):
                raise
            log.warning(f"{error}; the batch was not stored here", extra={"source": self.name})
            self._pipeline.stopping.wait(_POLL_SECONDS)
            return False
        if not batches or _waiting(lag) < _BACKLOG:
            self._pipeline.behind.discard(self.name)
        return lag is not None and (bool(batches) or not any(lag.values()))

    def _note_away(self, fetched: Fetched) -> None:
        if list(fetched.away) != list(self._away):
            self._show_outage(fetched.outage)
        self._away = fetched.away

    def _note_assigned(self, assigned: set[str]) -> None:
        if assigned != self._assigned:
            self._assigned = assigned
            self._pipeline.keep_only(self.name, assigned)
            about = {"source": self.name, "partitions": ",".join(sorted(assigned))}
            log.info("partitions assigned", extra=about)

    def _show_outage(self, outage: str | None) -> None:
        if outage != self._outage:
            with self._store.transaction() as connection:
                quality.note_source(connection, self.name, warning=outage)
            self._outage = outage
            self._set_assets_trouble(outage)
            if outage:
                log.warning(outage, extra={"source": self.name})
            else:
                log.info("the source's warning is over", extra={"source": self.name})

    def _gather(self) -> list[Batch]:
        """At once what has just arrived, but a large batch of a backlog."""
        most = min(_MOST_ROWS, _MOST_CELLS // len(self._store.site.field_names))
        wanted = min(max(_ROWS_PER_ASSET * self._pipeline.loaded, _LEAST_ROWS), most)
        batches: list[Batch] = []
        deadline: float | None = None
        while True:
            fetched = self._source.poll(self._claim, _POLL_SECONDS)
            if fetched.revoked:
                batches = [batch for batch in batches if batch.partition not in fetched.revoked]
                self._claims = {name: c for name, c in self._claims.items() if name not in fetched.revoked}
            batches += map(self._namesakes.without, fetched.batches)
            lag = self._source.lag()
            if lag is not None:
                self._note_away(fetched)
                self._note_assigned({*lag, *fetched.away})
            if not fetched.batches or _waiting(lag) < _BACKLOG:
                return batches
            self._pipeline.behind.add(self.name)
            deadline = deadline or time.monotonic() + _GATHER_SECONDS
            if _is_full(batches, wanted) or time.monotonic() >= deadline or self._pipeline.stopping.is_set():
                return batches

    def _deliver(self, taken: Sequence[tuple[str, Taken]], claims: Sequence[Claim]) -> None:
        self._right_of_way.run(partial(super()._deliver, taken, claims))

    def _note_moves(self, moves: Moves) -> None:
        self._pipeline.metrics.partition_changes.labels(self.name).inc(len(moves))
        foreign = {asset: move for asset, move in moves.items() if move[0] not in self._claims}
        if harmful := moves if self._layout.tagged else foreign:
            asset, move = min(harmful.items())
            self._unkeyed.note(ACROSS_SLOTS if self._layout.tagged else ACROSS_WORKERS, asset, *move)
        elif moves and self._moves.allows():
            asset, (before, after) = min(moves.items())
            warning = (
                f"asset {asset} has come on two partitions, {before} and {after}. One worker merges them by "
                "time; before you add another, make the asset the key of each message"
            )
            log.warning(warning, extra={"source": self.name, "assets": len(moves)})
            with self._store.transaction() as connection:
                quality.note_source(connection, self.name, warning=warning)

    def _watch(self) -> None:
        if self.leads():
            self._unkeyed.keep_incident()
        self._watch_silence()

    def _watch_silence(self) -> None:
        """An asset that seems silent here may have its readings in another worker's backlog."""
        with self._store.reading() as connection:
            behind = self.name in partitions.catching_up(connection)
        if not (behind and self._unkeyed.holding()):
            super()._watch_silence()

    def close(self) -> None:
        if self._kept:
            self._source.rewind()
        else:
            self._source.close()


def _waiting(lag: Mapping[str, int] | None) -> int:
    return sum((lag or {}).values())


def _is_full(batches: Sequence[Batch], wanted: int) -> bool:
    rows = sum(batch.table.height + len(batch.unreadable) for batch in batches)
    return rows >= wanted or sum(one.table.height * one.table.width for one in batches) >= _MOST_RAW_CELLS
