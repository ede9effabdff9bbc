"""The models in memory, and how each stands to the store."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field

from monitor.alerts.incident import Change
from monitor.arrays import Bools
from monitor.clock import DAY
from monitor.daemon.recovery import Recovery, recover
from monitor.engine.fleet import Fleet
from monitor.engine.lapses import LastDay, reasons_of
from monitor.engine.outcome import Outcome
from monitor.ingest.grouping import rows_by_asset
from monitor.ingest.readings import Readings
from monitor.records import Records
from monitor.store.assets import AssetRecord
from monitor.store.models import Lesson, Snapshot
from monitor.store.store import Store

# A snapshot is due after this many readings or up to twice as many, so that assets take turns.
SNAPSHOT_EVERY = 500
# Bounds a transaction when thousands of assets end their warm-up together.
SNAPSHOTS_AT_ONCE = 250


@dataclass
class _LoadedModel:
    # As it was last stored; None for a new asset.
    record: AssetRecord | None
    # The readings that its stored snapshot has seen.
    saved: int = 0
    # Added to its ledger's totals.
    carried: dict[str, float] = field(default_factory=dict)
    last_day: LastDay = field(default_factory=LastDay)
    # The time of the reading at which its lesson was last stored; None when a new one is due.
    taught: int | None = None


class Models:
    """A model is loaded when it is first needed, and forgotten whenever it may differ from the store."""

    def __init__(self, store: Store) -> None:
        self._store, self._fleet = store, Fleet(store.site)
        self._loaded: dict[str, _LoadedModel] = {}

    def __len__(self) -> int:
        return len(self._loaded)

    def records(self) -> list[AssetRecord]:
        return [loaded.record for loaded in self._loaded.values() if loaded.record]

    def forget(self, assets: Iterable[str]) -> None:
        for asset in assets:
            self._fleet.drop(asset)
            self._loaded.pop(asset, None)

    def ready(self, asset: str, stored: AssetRecord | None) -> Recovery | None:
        """Make the model match the store. Gives what was done, if it had to be loaded."""
        held = self._loaded[asset].record if asset in self._loaded else None
        if stored is None:
            self._fleet.drop(asset)
            self._loaded[asset] = _LoadedModel(None)
        elif held is None or held.revision != stored.revision:
            recovery = recover(self._store, self._fleet, stored)
            saved = self._fleet.status(asset).readings - recovery.replayed
            self._loaded[asset] = _LoadedModel(stored, saved, recovery.carried, stored.last_day)
            return recovery
        return None

    def process(self, readings: Readings, late: Bools) -> Outcome:
        outcome = self._fleet.process(readings)
        outcome.open = [incident for incident in outcome.open if incident.lost_m3 is not None]
        if any(self._loaded[asset].carried for asset in set(readings.assets.tolist())):
            carried = [self._loaded[asset].carried for asset in readings.assets.tolist()]
            for name in set().union(*carried):
                outcome.scores.ledger[name] += [totals.get(name, 0.0) for totals in carried]
        if self._store.site.inventory_fields:
            self._note_lapses(readings[~late], outcome.scores.ledger[~late])
        return outcome

    def _note_lapses(self, readings: Readings, ledger: Records) -> None:
        doubted, spotless = set(readings.assets[ledger["unjudged"] != 0].tolist()), LastDay()
        for asset, rows in rows_by_asset(readings.assets):
            loaded = self._loaded[asset]
            if (asset in doubted or loaded.last_day != spotless) and self._store.site.inventory_of(asset):
                status, times = self._fleet.status(asset), readings.times[rows]
                reasons = reasons_of(ledger[rows], status.warmup_among(len(rows)))
                since = loaded.record.last_time if loaded.record else int(times[0])
                loaded.last_day = loaded.last_day.after(since, times, reasons)

    def accept(self, asset: str, incident_id: str) -> list[Change]:
        return self._fleet.accept(asset, incident_id)

    def next_record(self, asset: str, source: str, partition: str) -> AssetRecord:
        """The asset's next revision. If that is not committed, the model must be forgotten."""
        loaded, status = self._loaded[asset], self._fleet.status(asset)
        revision = loaded.record.revision + 1 if loaded.record else 1
        loaded.record = AssetRecord(
            asset,
            source,
            partition,
            revision,
            status.readings,
            status.warmup,
            status.last_time,
            last_day=loaded.last_day,
        )
        return loaded.record

    def snapshot(self, asset: str) -> Snapshot:
        loaded, status = self._loaded[asset], self._fleet.status(asset)
        loaded.saved, loaded.taught = status.readings, None
        return Snapshot(asset, status.last_time, loaded.carried, self._fleet.snapshot(asset))

    def unsaved(self, record: AssetRecord) -> int:
        """Readings that a restart would replay. Those of a warm-up in progress cost nothing to replay."""
        return record.readings - self._loaded[record.name].saved if record.readings >= record.warmup else 0

    def due_snapshots(self, records: Iterable[AssetRecord]) -> list[Snapshot]:
        due = sorted(filter(self._is_due, records), key=self.unsaved, reverse=True)
        return [self.snapshot(record.name) for record in due[:SNAPSHOTS_AT_ONCE]]

    def due_lessons(self, records: Iterable[AssetRecord]) -> list[Lesson]:
        """With each snapshot, and daily, because a tank that is read seldom has one every few weeks."""
        lessons = []
        for record in records:
            loaded = self._loaded[record.name]
            if loaded.taught is None or record.last_time - loaded.taught >= DAY:
                loaded.taught = record.last_time
                if learned := self._fleet.learned(record.name):
                    lessons.append(Lesson(record.name, record.last_time, learned))
        return lessons

    def _is_due(self, record: AssetRecord) -> bool:
        just_fitted = self._loaded[record.name].saved < record.warmup <= record.readings
        return (
            just_fitted
            or self.unsaved(record) >= SNAPSHOT_EVERY + zlib.crc32(record.name.encode()) % SNAPSHOT_EVERY
        )
