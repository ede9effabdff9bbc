"""From clean readings to the store, a batch at a time."""

import logging
import threading
import time
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from connectors.errors import Unavailable
from monitor.arrays import Ints
from monitor.daemon.commit import commit, commit_rejudged
from monitor.daemon.judging import set_aside, silence
from monitor.daemon.judging.admission import admit
from monitor.daemon.judging.amending import Agenda
from monitor.daemon.judging.arriving import arriving, at_its_end, is_live, moves_of
from monitor.daemon.judging.models import SNAPSHOTS_AT_ONCE, Models
from monitor.daemon.judging.rejudging import rejudge
from monitor.daemon.judging.sifting import Sifted, sift
from monitor.daemon.logs import Throttle, log_alerts
from monitor.daemon.metrics import Metrics
from monitor.daemon.work import Delivery, Moves, Work
from monitor.ingest.grouping import rows_by_asset
from monitor.store import assets, models
from monitor.store.amending import amendments
from monitor.store.amending.amendments import Amendment
from monitor.store.amending.versions import as_readings
from monitor.store.assets import AssetRecord, Outdated
from monitor.store.database import now
from monitor.store.partitions import Claim
from monitor.store.readings import Series
from monitor.store.store import Store
from monitor.store.updates import IncidentUpdates

log = logging.getLogger(__name__)
# How long a batch waits for its assets to be judged anew.
_REJUDGING_SECONDS = 2
# Readings count as flowing for so long after a delivery.
_FLOW_SECONDS = 1


class Stopping(Exception):
    """The daemon was asked to stop. What was not committed will be read again."""


class Pipeline:
    """Any thread may call it; one is served at a time."""

    def __init__(self, store: Store, metrics: Metrics | None = None) -> None:
        self.store, self.metrics = store, metrics or Metrics()
        self.stopping = threading.Event()
        # The sources that are working through a backlog, to which other work gives way.
        self.behind: set[str] = set()
        # The threads that are delivering, and until when the last delivery counts.
        self._delivering: set[int] = set()
        self._flows_until = 0.0
        self._models, self._lock = Models(store), threading.RLock()
        self._agenda, self._lateness = Agenda(store), Throttle()

    @property
    def loaded(self) -> int:
        return len(self._models)

    @property
    def is_busy(self) -> bool:
        """Readings have just come, so more may. Work that can wait then rests longer."""
        return bool(self.behind or self._delivering) or time.monotonic() < self._flows_until

    def take(self, delivery: Delivery) -> Moves:
        self._delivering.add(threading.get_ident())
        try:
            return self._take_admitted(delivery)
        except Outdated:
            # As when a person has just renamed an asset, or another worker has taken up an acceptance.
            return self._take_admitted(delivery)
        finally:
            self._flows_until = time.monotonic() + _FLOW_SECONDS
            self._delivering.discard(threading.get_ident())

    def _take_admitted(self, delivery: Delivery) -> Moves:
        delivery = admit(self.store, delivery)
        with self._all_or_nothing(set(delivery.readings.assets.tolist())) as known:
            return self._take(delivery, known)

    def _take(self, delivery: Delivery, known: dict[str, AssetRecord]) -> Moves:
        """The way of a reading: sift it, bring its model up, judge it, look for silence, and commit."""
        sifted = sift(self.store, delivery, known)
        self._amend(delivery.source, sifted, known)
        readings, rows = sifted.new, dict(rows_by_asset(sifted.new.assets))
        aside = {asset for asset in rows if asset in known and known[asset].set_aside}
        faults = self._load([asset for asset in rows if asset not in aside], known)
        outcome = self._models.process(readings, aside | faults.keys())
        live, past = silence.in_batch(self.store, delivery.source, readings, known)

        faults |= outcome.faults
        before, unjudged = arriving(self.store, delivery, rows, known), aside | faults.keys()
        for asset in sorted(unjudged):
            outcome.changes += set_aside.crossings(self.store, before[asset], readings, rows[asset])
        for change in outcome.changes:
            (live if before[change.incident.asset].live else past).append(change)
        told = set_aside.raised(self.store, faults)
        series = Series(readings, outcome.scores, np.zeros(len(readings), bool))
        work = self._storing(series, rows, before, unjudged)
        work.source, work.claims, work.refits = delivery.source, delivery.claims, outcome.refits
        work.incidents = IncidentUpdates([*live, *told.live], past, figures=outcome.open)
        work.rejected, work.versions = [*delivery.rejected, *sifted.rejected], sifted.versions_of_new
        work.bad_cells = [*delivery.bad_cells, *outcome.bad_cells]
        self._commit(work)

        self._models.forget(record.name for record in work.assets if record.on_probation)
        self.metrics.duplicates.labels(delivery.source).inc(sifted.duplicates)
        return moves_of(delivery, {*rows, *(late.asset for late in sifted.late)}, known)

    def _storing(
        self,
        series: Series,
        rows: Mapping[str, Ints],
        before: Mapping[str, AssetRecord],
        aside: Container[str],
    ) -> Work:
        judged, unjudged, waiting, scores = [], [], [], series.scores
        for asset, own in rows.items():
            times = series.readings.times[own]
            if asset in aside:
                unjudged.append(set_aside.unjudged_record(self.store.site, before[asset], times))
                waiting.append(Amendment(asset, int(times[0]), int(times[-1]), "set_aside", len(times)))
            else:
                judged.append(
                    self._models.record_after(
                        before[asset], times, scores.score[own], scores.ledger.take(own)
                    )
                )
        snapshots = self._models.due_snapshots(judged)
        return Work(
            assets=[*judged, *unjudged],
            series=series,
            snapshots=snapshots,
            lessons=self._models.lessons(snapshot.asset for snapshot in snapshots),
            amendments=waiting,
        )

    def _amend(self, source: str, sifted: Sifted, known: dict[str, AssetRecord]) -> None:
        """Store what concerns the past, ahead of the batch: should that fail, these are duplicates."""
        if sifted.amendments:
            shape = self.store.shape
            late = Series.of_late(as_readings(shape, sifted.late), len(shape.instances))
            self._commit(Work(source, series=late, versions=sifted.versions, amendments=sifted.amendments))
        self._warn_of_left_out(source, sifted.amendments)
        # A past that is known to be wrong must not make new readings page anyone. The chore does the rest.
        going_on, deadline = set(sifted.new.assets.tolist()), time.monotonic() + _REJUDGING_SECONDS
        for asset in self._agenda.due():
            if asset in going_on and time.monotonic() < deadline:
                self._rejudge(asset, known)

    def _warn_of_left_out(self, source: str, amended: Sequence[Amendment]) -> None:
        left_out = [one for one in amended if one.is_too_old]
        if left_out and self._lateness.allows():
            about = {
                "source": source,
                "readings": sum(one.readings for one in left_out),
                "first": left_out[0].asset,
            }
            log.warning("readings came or changed too late to be judged; raise readings.window", extra=about)

    def take_amendments(self) -> None:
        for asset in self._agenda.due():
            if self.stopping.is_set():
                raise Stopping
            # If its own worker has stored a batch meanwhile, that one takes them up with its next.
            with suppress(Outdated), self._all_or_nothing([asset]) as known:
                self._rejudge(asset, known)

    def _rejudge(self, asset: str, known: dict[str, AssetRecord]) -> None:
        with self.store.reading() as connection:
            waiting = amendments.at_stage(connection, "waiting", [asset])
        if not waiting or not (record := known.get(asset)):
            return
        self._models.forget([asset])
        try:
            work = rejudge(self.store, record, waiting, live=is_live(self.store, record))
        except Unavailable:
            raise
        except Exception as error:
            self._agenda.note_failure(asset, waiting)
            known[asset] = replace(record, revision=record.revision + 1, set_aside=True)
            self._commit(Work(assets=[known[asset]], incidents=set_aside.raised(self.store, {asset: error})))
            return
        with self.metrics.commit_seconds.time():
            commit_rejudged(self.store, work)
        known[asset] = work.asset
        log_alerts(work.incidents.live)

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

    def _load(self, names: Collection[str], known: dict[str, AssetRecord]) -> dict[str, Exception]:
        """Gives the faults of the models that cannot be loaded."""
        faults = {}
        for name in names:
            try:
                recovery = self._models.ready(name, known.get(name))
            except Unavailable:
                raise
            except Exception as error:
                self._models.forget([name])
                faults[name] = error
                continue
            if recovery and (recovery.rebuilt or recovery.differed):
                work = self._saving([known[name]])
                work.incidents = IncidentUpdates(live=recovery.changes)
                work.refits = recovery.as_refits(known[name])
                if recovery.rebuilt:
                    work.checkpoints = {name: recovery.checkpoints}
                    log.info(f"model {work.refits[0].cause}", extra={"asset": name})
                self._commit(work)
                known[name] = work.assets[0]
            if recovery and self.stopping.is_set():
                raise Stopping
        return faults

    def _saving(self, records: Sequence[AssetRecord]) -> Work:
        return Work(
            assets=[self._models.next_record(record) for record in records],
            snapshots=[self._models.snapshot(record.name) for record in records],
            lessons=self._models.lessons(record.name for record in records),
        )

    def _commit(self, work: Work) -> None:
        with self.metrics.commit_seconds.time():
            commit(self.store, work)
        self.metrics.count(work)
        log_alerts(work.incidents.live)

    def watch_silence(self, source: str, claims: Sequence[Claim], at: int, whole_source: bool) -> None:
        with self._lock:
            changes = silence.by_the_clock(
                self.store, source, at, [claim.name for claim in claims], whole_source
            )
            if changes:
                self._commit(Work(source, claims, incidents=IncidentUpdates(live=changes)))

    def catch_up(self, claim: Claim) -> Claim:
        """The partition has no more to give. If that ends its backfill, tell people of what is still open."""
        with self._lock:
            caught_up, raised = at_its_end(self.store, claim)
            if caught_up != claim:
                self._commit(Work(claim.source, [caught_up], incidents=IncidentUpdates(live=raised)))
        return caught_up

    def take_acceptances(self) -> None:
        """Each enters its asset's stream after the latest reading, where a rebuild will repeat it."""
        for request in self._requested():
            with self._all_or_nothing([request.asset]) as known:
                # Another worker may have taken it up meanwhile. From here on, the revision guards that.
                if request.asset not in known or request not in self._requested():
                    continue
                if request.kind == "silence":
                    record = known[request.asset]
                    changes = silence.accept(self.store, request.incident, now())
                    work = Work(assets=[replace(record, revision=record.revision + 1)])
                elif known[request.asset].set_aside or self._load([request.asset], known):
                    continue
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
                with self._still_current(unsaved[start : start + SNAPSHOTS_AT_ONCE]) as current:
                    self._commit(self._saving(current))

    def save_lessons(self) -> None:
        """Each snapshot has one, but a tank that is read seldom has a snapshot only every few weeks."""
        with self._lock, suppress(Outdated):
            # In a backlog a lesson is old again after each batch, and snapshots come often.
            if due := self._models.with_old_lessons(but_from=self.behind):
                with self._still_current(due) as current:
                    if lessons := self._models.lessons(record.name for record in current):
                        taught = [self._models.next_record(record) for record in current]
                        self._commit(Work(assets=taught, lessons=lessons))

    @contextmanager
    def _still_current(self, records: Sequence[AssetRecord]) -> Iterator[list[AssetRecord]]:
        """As stored, those that nobody has changed since. The models of the others are of no more use."""
        with self._all_or_nothing([record.name for record in records]) as known:
            stored = {record.name: record.revision for record in known.values()}
            changed = {one.name for one in records if one.revision != stored.get(one.name)}
            self._models.forget(changed)
            yield [known[one.name] for one in records if one.name not in changed]
