"""From clean readings to the store, a batch at a time."""

import logging
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from monitor.alerts.incident import Change
from monitor.daemon import silence
from monitor.daemon.admission import admit
from monitor.daemon.commit import commit
from monitor.daemon.logs import Throttle
from monitor.daemon.metrics import Metrics
from monitor.daemon.models import SNAPSHOTS_AT_ONCE, Models
from monitor.daemon.sifting import sift
from monitor.daemon.work import Delivery, Moves, Work
from monitor.engine.outcome import Refit
from monitor.store import assets, incidents, models
from monitor.store.assets import AssetRecord, Outdated
from monitor.store.database import now
from monitor.store.partitions import Claim
from monitor.store.readings import Series
from monitor.store.store import Store
from monitor.store.updates import IncidentUpdates

log = logging.getLogger(__name__)


class Stopping(Exception):
    """The daemon was asked to stop. What was not committed will be read again."""


class Pipeline:
    """Any thread may call it; one is served at a time."""

    def __init__(self, store: Store, metrics: Metrics | None = None) -> None:
        self.store, self.metrics = store, metrics or Metrics()
        self.stopping = threading.Event()
        self._models, self._lock = Models(store), threading.RLock()
        self._lateness = Throttle()

    @property
    def loaded(self) -> int:
        return len(self._models)

    def take(self, delivery: Delivery) -> Moves:
        delivery = admit(self.store, delivery)
        names = set(delivery.readings.assets.tolist())
        try:
            with self._all_or_nothing(names) as known:
                return self._take(delivery, known)
        except Outdated:
            # As when another worker has just taken up an operator's acceptance.
            with self._all_or_nothing(names) as known:
                return self._take(delivery, known)

    def _take(self, delivery: Delivery, known: dict[str, AssetRecord]) -> Moves:
        """The way of a reading: sift it, bring its model up, judge it, look for silence, and commit."""
        with self.store.reading() as connection:
            readings, late = sift(
                connection, delivery.readings[np.argsort(delivery.readings.times, kind="stable")], known
            )
        arrived = {
            asset: delivery.partitions.get(asset, "") for asset in dict.fromkeys(readings.assets.tolist())
        }
        self._load(arrived, known)
        outcome = self._models.process(readings, late)
        live, past = silence.in_batch(self.store, delivery.source, readings[~late], known)
        backfilling = {claim.name for claim in delivery.claims if claim.backfill}
        for change in outcome.changes:
            (past if arrived[change.incident.asset] in backfilling else live).append(change)

        records = [self._models.next_record(asset, delivery.source, part) for asset, part in arrived.items()]
        work = Work(delivery.source, delivery.claims, records, Series(readings, outcome.scores, late))
        work.incidents = IncidentUpdates(live, past, figures=outcome.open)
        work.refits, work.snapshots = outcome.refits, self._models.due_snapshots(records)
        work.lessons = self._models.due_lessons(records)
        work.rejected, work.bad_cells = delivery.rejected, [*delivery.bad_cells, *outcome.bad_cells]
        self._commit(work)

        self.metrics.duplicates.labels(delivery.source).inc(len(delivery.readings) - len(readings))
        if late.any() and self._lateness.allows():
            log.warning(
                "readings older than their asset's latest were stored without a score",
                extra={
                    "source": delivery.source,
                    "readings": int(late.sum()),
                    "first": readings.assets[late][0],
                },
            )
        return {
            asset: (known[asset].partition, partition)
            for asset, partition in arrived.items()
            if asset in known
            and known[asset].source == delivery.source
            and known[asset].partition != partition
        }

    @contextmanager
    def _all_or_nothing(self, names: Collection[str]) -> Iterator[dict[str, AssetRecord]]:
        """Gives the stored records. A failure may leave models ahead of the store, so they are forgotten."""
        with self._lock:
            with self.store.reading() as connection:
                known = assets.named(connection, list(names))
            try:
                yield known
            except Stopping:
                raise
            except BaseException:
                self._models.forget(names)
                raise

    def _load(self, names: Collection[str], known: Mapping[str, AssetRecord]) -> None:
        for name in names:
            recovery = self._models.ready(name, known.get(name))
            if recovery and (recovery.rebuilt or recovery.differed):
                work = self._saving([known[name]])
                work.incidents = IncidentUpdates(live=recovery.changes)
                if recovery.rebuilt:
                    cause = f"rebuilt from {recovery.replayed:,} stored readings: {recovery.rebuilt}"
                    work.refits = [Refit(name, known[name].last_time, "all", cause)]
                    log.info(f"model {cause}", extra={"asset": name})
                self._commit(work)
            if recovery and self.stopping.is_set():
                raise Stopping

    def _saving(self, records: Sequence[AssetRecord]) -> Work:
        return Work(
            assets=[
                self._models.next_record(record.name, record.source, record.partition) for record in records
            ],
            snapshots=[self._models.snapshot(record.name) for record in records],
            lessons=self._models.due_lessons(records),
        )

    def _commit(self, work: Work) -> None:
        with self.metrics.commit_seconds.time():
            commit(self.store, work)
        self.metrics.count(work)
        for change in work.incidents.live:
            item = change.incident
            log.info(f"alert {change.state}", extra={"asset": item.asset, "kind": item.kind, "id": item.id})

    def watch_silence(self, source: str, claims: Sequence[Claim], at: int, whole_source: bool) -> None:
        with self._lock:
            changes = silence.by_the_clock(
                self.store, source, at, [claim.name for claim in claims], whole_source
            )
            if changes:
                self._commit(Work(source, claims, incidents=IncidentUpdates(live=changes)))

    def catch_up(self, claim: Claim) -> Claim:
        """The partition has no more to give. If that ends its backfill, tell people of what is still open."""
        backfill, untold = claim.backfill, []
        with self._lock:
            if backfill:
                with self.store.reading() as connection:
                    backfill = not assets.any_in_partition(connection, claim.source, claim.name)
                    untold = incidents.open_in_partition(connection, claim.source, claim.name)
            caught_up = replace(claim, backfill=backfill, backlog=False)
            if caught_up != claim:
                raised = [Change("raised", incident.raised, incident) for incident in untold]
                self._commit(Work(claim.source, [caught_up], incidents=IncidentUpdates(live=raised)))
        return caught_up

    def take_acceptances(self) -> None:
        """Each enters its asset's stream after the latest reading, where a rebuild will repeat it."""
        for request in self._requested():
            with self._all_or_nothing([request.asset]) as known:
                # Another worker may have taken it up meanwhile. From here on, the revision guards that.
                if request.asset not in known or request not in self._requested():
                    continue
                self._load([request.asset], known)
                if request.kind == "silence":
                    changes = silence.accept(self.store, request.incident, now())
                else:
                    changes = self._models.accept(request.asset, request.incident)
                work = self._saving([known[request.asset]])
                work.incidents = IncidentUpdates(live=changes)
                # One that came to nothing is kept under no kind, so that a rebuild repeats nothing.
                work.accepted = [
                    replace(request, after=work.assets[0].last_time, kind=request.kind if changes else "")
                ]
                self._commit(work)

    def _requested(self) -> list[models.Acceptance]:
        with self.store.reading() as connection:
            return models.requested(connection)

    def keep_only(self, source: str, partitions: Collection[str]) -> None:
        """Free the memory of assets that have gone to another worker."""
        with self._lock:
            records = self._models.records()
            self._models.forget(
                [r.name for r in records if r.source == source and r.partition not in partitions]
            )

    def save_models(self) -> None:
        """Spare the next start its replay. Nothing is lost if this is cut short."""
        with self._lock:
            unsaved = [record for record in self._models.records() if self._models.unsaved(record)]
            for start in range(0, len(unsaved), SNAPSHOTS_AT_ONCE):
                part = unsaved[start : start + SNAPSHOTS_AT_ONCE]
                with self._all_or_nothing([record.name for record in part]) as known:
                    self._commit(self._saving([r for r in part if r.revision == known[r.name].revision]))
