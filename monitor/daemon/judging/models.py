"""The models in memory, and how each stands to the store."""

import zlib
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from monitor.alerts.incident import Change
from monitor.arrays import Floats, Ints
from monitor.clock import DAY, NEVER
from monitor.daemon.judging.coverage import coverage_after
from monitor.daemon.judging.recovery import Recovery, recover
from monitor.engine.fleet import Fleet
from monitor.engine.outcome import Outcome
from monitor.ingest.grouping import rows_by_asset
from monitor.ingest.readings import Readings
from monitor.inventory.absences import NEVER_ABSENT, Absences
from monitor.records import Records
from monitor.store.assets import AssetRecord
from monitor.store.away import absences_by_asset
from monitor.store.models import Lesson, Snapshot
from monitor.store.store import Store

# A snapshot is due after this many readings or up to twice as many, so that assets take turns.
SNAPSHOT_EVERY = 500
# Bounds a transaction when thousands of assets end their warm-up together.
SNAPSHOTS_AT_ONCE = 250
# So few keep a batch waiting for some 30 ms.
_LESSONS_AT_ONCE = 50


@dataclass
class _LoadedModel:
    # As it was last stored; None for a new asset.
    record: AssetRecord | None
    # The readings that its stored snapshot has seen.
    saved: int = 0
    # Added to its ledger's totals.
    carried: dict[str, float] = field(default_factory=dict)
    # The time of the reading at which its lesson was last stored.
    taught: int = NEVER
    # None until they are read. A change to them gives the asset a new revision, and so loads it anew.
    absences: Absences | None = None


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
            self._loaded[asset] = _LoadedModel(stored, saved, recovery.carried)
            return recovery
        return None

    def process(self, readings: Readings, spared: Container[str]) -> Outcome:
        shares = {asset: rows for asset, rows in rows_by_asset(readings.assets) if asset not in spared}
        outcome = self._fleet.process(readings, spared, self._absences(shares))
        self.forget(outcome.faults)
        outcome.open = [incident for incident in outcome.open if incident.lost_m3 is not None]
        for asset, rows in shares.items():
            if asset in self._loaded:
                for name, carried in self._loaded[asset].carried.items():
                    outcome.scores.ledger[name][rows] += carried
        return outcome

    def _absences(self, assets: Iterable[str]) -> dict[str, Absences]:
        loaded = {asset: self._loaded[asset] for asset in assets}
        if unread := [asset for asset, model in loaded.items() if model.absences is None]:
            with self._store.reading() as connection:
                found = absences_by_asset(connection, unread)
            for asset in unread:
                loaded[asset].absences = found.get(asset, NEVER_ABSENT)
        return {asset: model.absences for asset, model in loaded.items() if model.absences}

    def accept(self, asset: str, incident_id: str) -> list[Change]:
        return self._fleet.accept(asset, incident_id)

    def next_record(self, record: AssetRecord, **changes: Any) -> AssetRecord:
        """The asset's next revision. If that is not committed, the model must be forgotten."""
        status = self._fleet.status(record.name)
        changes |= {"readings": status.readings, "warmup": status.warmup, "last_time": status.last_time}
        self._loaded[record.name].record = record = replace(record, revision=record.revision + 1, **changes)
        return record

    def record_after(self, record: AssetRecord, times: Ints, score: Floats, ledger: Records) -> AssetRecord:
        """The same, once it has judged these readings."""
        since, status = record.last_time if record.revision else None, self._fleet.status(record.name)
        last_day, coverage = coverage_after(self._store.site, record, since, status, times, score, ledger)
        return self.next_record(record, last_day=last_day, coverage=coverage)

    def snapshot(self, asset: str) -> Snapshot:
        loaded, status = self._loaded[asset], self._fleet.status(asset)
        loaded.saved = status.readings
        return Snapshot(asset, status.last_time, loaded.carried, self._fleet.snapshot(asset))

    def unsaved(self, record: AssetRecord) -> int:
        """Readings that a restart would replay. Those of a warm-up in progress cost nothing to replay."""
        return record.readings - self._loaded[record.name].saved if record.readings >= record.warmup else 0

    def due_snapshots(self, records: Iterable[AssetRecord]) -> list[Snapshot]:
        due = sorted(filter(self._is_due, records), key=self.unsaved, reverse=True)
        return [self.snapshot(record.name) for record in due[:SNAPSHOTS_AT_ONCE]]

    def lessons(self, assets: Iterable[str]) -> list[Lesson]:
        lessons = []
        for asset in assets:
            self._loaded[asset].taught = time = self._fleet.status(asset).last_time
            if learned := self._fleet.learned(asset):
                lessons.append(Lesson(asset, time, learned))
        return lessons

    def with_old_lessons(self, but_from: Container[str]) -> list[AssetRecord]:
        """Some of those whose lesson is a day or more behind their readings, the oldest first."""
        records = (one for one in self.records() if one.source not in but_from)
        due = [one for one in records if one.last_time >= self._loaded[one.name].taught + DAY]
        return sorted(due, key=lambda one: self._loaded[one.name].taught)[:_LESSONS_AT_ONCE]

    def _is_due(self, record: AssetRecord) -> bool:
        just_fitted = self._loaded[record.name].saved < record.warmup <= record.readings
        return (
            just_fitted
            or self.unsaved(record) >= SNAPSHOT_EVERY + zlib.crc32(record.name.encode()) % SNAPSHOT_EVERY
        )
