"""The models in memory, and how each stands to the store."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from monitor.alerts.incident import Change
from monitor.daemon.recovery import Continuity, Recovery, recover
from monitor.engine.fleet import Fleet
from monitor.engine.outcome import Outcome
from monitor.ingest.readings import Readings
from monitor.store.assets import AssetRecord
from monitor.store.models import Snapshot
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
    continuity: Continuity = field(default_factory=Continuity)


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
            self._loaded[asset] = _LoadedModel(stored, saved, recovery.continuity)
            return recovery
        return None

    def process(self, readings: Readings) -> Outcome:
        outcome = self._fleet.process(readings)
        outcome.changes = self._as_stored(outcome.changes)
        figures = (self._loaded[item.asset].continuity.as_stored(item) for item in outcome.open)
        outcome.open = [incident for incident in figures if incident and incident.lost_m3 is not None]
        if any(self._loaded[asset].continuity.carried for asset in set(readings.assets.tolist())):
            carried = [self._loaded[asset].continuity.carried for asset in readings.assets.tolist()]
            for name in set().union(*carried):
                outcome.scores.ledger[name] += [totals.get(name, 0.0) for totals in carried]
        return outcome

    def accept(self, asset: str, incident_id: str) -> list[Change]:
        aliases = self._loaded[asset].continuity.aliases
        own_id = next(
            (key for key, stored in aliases.items() if stored and stored.id == incident_id), incident_id
        )
        return self._as_stored(self._fleet.accept(asset, own_id))

    def _as_stored(self, changes: list[Change]) -> list[Change]:
        stored = (
            self._loaded[change.incident.asset].continuity.as_stored(change.incident) for change in changes
        )
        return [replace(change, incident=item) for change, item in zip(changes, stored, strict=True) if item]

    def next_record(self, asset: str, source: str, partition: str) -> AssetRecord:
        """The asset's next revision. If that is not committed, the model must be forgotten."""
        loaded, status = self._loaded[asset], self._fleet.status(asset)
        revision = loaded.record.revision + 1 if loaded.record else 1
        loaded.record = AssetRecord(
            asset, source, partition, revision, status.readings, status.warmup, status.last_time
        )
        return loaded.record

    def snapshot(self, asset: str) -> Snapshot:
        loaded, status = self._loaded[asset], self._fleet.status(asset)
        loaded.saved = status.readings
        return Snapshot(asset, status.last_time, loaded.continuity.carried, self._fleet.snapshot(asset))

    def unsaved(self, record: AssetRecord) -> int:
        """Readings that a restart would replay. Those of a warm-up in progress cost nothing to replay."""
        return record.readings - self._loaded[record.name].saved if record.readings >= record.warmup else 0

    def due_snapshots(self, records: Iterable[AssetRecord]) -> list[Snapshot]:
        due = sorted(filter(self._is_due, records), key=self.unsaved, reverse=True)
        return [self.snapshot(record.name) for record in due[:SNAPSHOTS_AT_ONCE]]

    def _is_due(self, record: AssetRecord) -> bool:
        just_fitted = self._loaded[record.name].saved < record.warmup <= record.readings
        return (
            just_fitted
            or self.unsaved(record) >= SNAPSHOT_EVERY + zlib.crc32(record.name.encode()) % SNAPSHOT_EVERY
        )
