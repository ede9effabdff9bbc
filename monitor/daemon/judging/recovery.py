"""Bring an asset's model back: its snapshot, then the stored readings that came after it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from monitor.alerts.handover import Known
from monitor.alerts.incident import Change, Incident
from monitor.clock import NEVER
from monitor.engine.fleet import Fleet
from monitor.engine.outcome import Outcome, Refit
from monitor.engine.snapshot import Incompatible
from monitor.inventory.ledger import TOTALS
from monitor.records import Records
from monitor.store import models, readings
from monitor.store.assets import AssetRecord
from monitor.store.away import absences_by_asset
from monitor.store.feedback import origins
from monitor.store.models import Acceptance, Snapshot
from monitor.store.readings import Series
from monitor.store.store import Store

READINGS_AT_ONCE = 20_000
_WORTH_A_CHECKPOINT = 500


@dataclass
class Recovery:
    # Added to the ledger's totals, so that a rebuilt model's follow on from those already stored.
    carried: dict[str, float] = field(default_factory=dict)
    replayed: int = 0
    # Why the snapshot was of no use, if there was one.
    rebuilt: str | None = None
    # The incidents that the model saw clear during the replay.
    ended: list[Incident] = field(default_factory=list)
    # Taken on the way, where that was far.
    checkpoints: list[Snapshot] = field(default_factory=list)
    # The model and the store differed on what is open, so the outcome has to be stored.
    differed: bool = False
    # What it takes for the stored incidents to agree with the model.
    changes: list[Change] = field(default_factory=list)

    def as_refits(self, asset: AssetRecord) -> list[Refit]:
        """The record of a rebuild, if it was one."""
        cause = f"rebuilt from {self.replayed:,} stored readings: {self.rebuilt}"
        return [Refit(asset.name, asset.last_time, "all", cause)] if self.rebuilt else []


def recover(store: Store, fleet: Fleet, asset: AssetRecord) -> Recovery:
    with store.reading() as connection:
        snapshot = models.load(connection, asset.name)
    rerun = Rerun(store, fleet, asset.name, snapshot)
    if rerun.recovery.rebuilt:
        rerun.run_up(asset)
    rerun.catch_up(asset.last_time)
    recovery = rerun.recovery
    recovery.differed, recovery.changes = hand_over(store, fleet, asset.name, recovery.ended)
    return recovery


class Rerun:
    """Takes a model from a snapshot, or from nothing, through stored readings and operators' acceptances."""

    def __init__(self, store: Store, fleet: Fleet, asset: str, snapshot: Snapshot | None) -> None:
        self._store, self.fleet, self.asset = store, fleet, asset
        # The model has had all up to this time.
        self.time, self.recovery = NEVER, Recovery()
        fleet.drop(asset)
        if snapshot:
            try:
                fleet.restore(asset, snapshot.snapshot)
                self.time, self.recovery.carried = snapshot.time, dict(snapshot.carried)
            except Incompatible as reason:
                self.recovery.rebuilt = str(reason)

    def snapshot(self) -> Snapshot:
        time = self.fleet.status(self.asset).last_time
        return Snapshot(self.asset, time, dict(self.recovery.carried), self.fleet.snapshot(self.asset))

    def found(self) -> list[Incident]:
        return [
            *self.recovery.ended,
            *(self.fleet.status(self.asset).open if self.asset in self.fleet else ()),
        ]

    def run_up(self, record: AssetRecord, since: int | None = None) -> None:
        """To the edge of the window, and to just before `since`, with checkpoints there for next time."""
        edge = record.last_time - self._store.site.window_of(record.source)
        for stop in [edge] if since is None else sorted({min(edge, since), since}):
            before, is_new = self.recovery.replayed, self.asset not in self.fleet
            self.catch_up(stop - 1)
            if self.recovery.replayed - before >= (1 if is_new else _WORTH_A_CHECKPOINT):
                self.recovery.checkpoints.append(self.snapshot())

    def catch_up(self, until: int) -> None:
        """Through the readings as they were judged, so that its totals go on from theirs."""
        stored: dict[str, float] = {}
        replayed = {} if self.asset in self.fleet else dict.fromkeys(TOTALS, 0.0)
        for series, outcome in self.through(until, self._judged):
            replayed |= _last_totals(outcome.scores.ledger)
            stored |= _last_totals(series.scores.ledger)
        carried = self.recovery.carried
        for name in stored.keys() & replayed.keys():
            if replayed[name] + carried.get(name, 0.0) != stored[name]:
                carried[name] = stored[name] - replayed[name]

    def _judged(self, start: int, end: int) -> Series:
        with self._store.reading() as connection:
            return readings.between(
                connection, self._store.shape, self.asset, start, end, limit=READINGS_AT_ONCE, with_late=False
            )

    def through(self, until: int, read: Callable[[int, int], Series]) -> Iterator[tuple[Series, Outcome]]:
        """`read` gives the first readings of a range."""
        if self.time >= until:
            return
        with self._store.reading() as connection:
            accepted = models.accepted_between(connection, self.asset, self.time, until)
            absences = absences_by_asset(connection, [self.asset])
        for acceptance in [*accepted, None]:
            stop = (acceptance.after or NEVER) if acceptance else until
            while self.time < stop and (series := read(self.time + 1, stop + 1)):
                outcome = self.fleet.process(series.readings, absences=absences)
                self.time = int(series.readings.times[-1])
                self.recovery.replayed += len(series)
                self._note(outcome.changes)
                yield series, outcome
            self.time = stop
            if acceptance and self.asset in self.fleet:
                self._note(_accept_again(self.fleet, acceptance))

    def _note(self, changes: Sequence[Change]) -> None:
        self.recovery.ended += [change.incident for change in changes if change.state == "cleared"]


def _last_totals(ledger: Records) -> dict[str, float]:
    known = {name: ledger[name][~np.isnan(ledger[name])] for name in TOTALS}
    return {name: float(totals[-1]) for name, totals in known.items() if len(totals)}


def _accept_again(fleet: Fleet, acceptance: Acceptance) -> list[Change]:
    """A rebuilt model may have raised it at another reading, and so under another id."""
    alike = [
        incident.id for incident in fleet.status(acceptance.asset).open if incident.kind == acceptance.kind
    ]
    if not alike:
        return []
    return fleet.accept(acceptance.asset, acceptance.incident if acceptance.incident in alike else alike[0])


def hand_over(
    store: Store,
    fleet: Fleet,
    asset: str,
    ended: Sequence[Incident],
    unsaved: Mapping[str, Incident] | None = None,
) -> tuple[bool, list[Change]]:
    """After a plain restart model and store agree. After a rebuild, one cause must still be one incident.

    Gives whether they differed, and what the store must change. `unsaved` stand in for stored ones, by id.
    """
    modelled, unsaved = fleet.status(asset).open, unsaved or {}
    with store.reading() as connection:
        stored = {item.id: item for item in origins.open_detected(connection, asset)} | dict(unsaved)
        still_open = [item for item in stored.values() if item.cleared is None]
        if {item.id for item in still_open} == {item.id for item in modelled}:
            return False, []
        closed = origins.closed_during(connection, asset, [*modelled, *ended])
    known = Known(still_open, [item for item in closed if item.id not in unsaved])
    return True, fleet.take_over(asset, known, ended)
