"""Bring an asset's model back: its snapshot, then the stored readings that came after it."""

from dataclasses import dataclass, field

import numpy as np

from monitor.alerts.handover import Known
from monitor.alerts.incident import Change, Incident
from monitor.daemon.sifting import NEVER
from monitor.engine.fleet import Fleet
from monitor.engine.snapshot import Incompatible
from monitor.inventory.ledger import TOTALS
from monitor.records import Records
from monitor.store import models, readings
from monitor.store.assets import AssetRecord
from monitor.store.feedback import origins
from monitor.store.models import Acceptance
from monitor.store.store import Store

_READINGS_AT_ONCE = 20_000


@dataclass
class Recovery:
    # Added to the ledger's totals, so that a rebuilt model's follow on from those already stored.
    carried: dict[str, float] = field(default_factory=dict)
    replayed: int = 0
    # Why the snapshot was of no use, if there was one.
    rebuilt: str | None = None
    # The incidents that the model saw clear during the replay.
    ended: list[Incident] = field(default_factory=list)
    # The model and the store differed on what is open, so the outcome has to be stored.
    differed: bool = False
    # What it takes for the stored incidents to agree with the model.
    changes: list[Change] = field(default_factory=list)


def recover(store: Store, fleet: Fleet, asset: AssetRecord) -> Recovery:
    recovery, since = Recovery(), NEVER
    fleet.drop(asset.name)
    with store.reading() as connection:
        snapshot = models.load(connection, asset.name)
    if snapshot:
        try:
            fleet.restore(asset.name, snapshot.snapshot)
            since, recovery.carried = snapshot.time, snapshot.carried
        except Incompatible as reason:
            recovery.rebuilt = str(reason)
    if since < asset.last_time:
        _replay(store, fleet, asset, since, recovery)
    _reconcile(store, fleet, asset, recovery)
    return recovery


def _replay(store: Store, fleet: Fleet, asset: AssetRecord, since: int, recovery: Recovery) -> None:
    with store.reading() as connection:
        accepted = models.accepted_after(connection, asset.name, since)
    stored: dict[str, float] = {}
    replayed = dict.fromkeys(TOTALS, 0.0) if since == NEVER else {}
    for acceptance in [*accepted, None]:
        until = min(acceptance.after or NEVER, asset.last_time) if acceptance else asset.last_time
        while since < until:
            with store.reading() as connection:
                series = readings.between(
                    connection,
                    store.shape,
                    asset.name,
                    since + 1,
                    until + 1,
                    limit=_READINGS_AT_ONCE,
                    with_late=False,
                )
            if not series:
                break
            outcome = fleet.process(series.readings)
            recovery.ended += [change.incident for change in outcome.changes if change.state == "cleared"]
            replayed |= _last_totals(outcome.scores.ledger)
            stored |= _last_totals(series.scores.ledger)
            since, recovery.replayed = int(series.readings.times[-1]), recovery.replayed + len(series)
        if acceptance and asset.name in fleet:
            _accept_again(fleet, acceptance)
    carried = recovery.carried
    for name in stored.keys() & replayed.keys():
        if replayed[name] + carried.get(name, 0.0) != stored[name]:
            carried[name] = stored[name] - replayed[name]


def _last_totals(ledger: Records) -> dict[str, float]:
    known = {name: ledger[name][~np.isnan(ledger[name])] for name in TOTALS}
    return {name: float(totals[-1]) for name, totals in known.items() if len(totals)}


def _accept_again(fleet: Fleet, acceptance: Acceptance) -> None:
    """A rebuilt model may have raised it at another reading, and so under another id."""
    alike = [
        incident.id for incident in fleet.status(acceptance.asset).open if incident.kind == acceptance.kind
    ]
    if alike:
        fleet.accept(acceptance.asset, acceptance.incident if acceptance.incident in alike else alike[0])


def _reconcile(store: Store, fleet: Fleet, asset: AssetRecord, recovery: Recovery) -> None:
    """After a plain restart the two agree already. After a rebuild, one cause must still be one incident."""
    modelled = fleet.status(asset.name).open
    with store.reading() as connection:
        stored = origins.open_detected(connection, asset.name)
        recovery.differed = {item.id for item in stored} != {item.id for item in modelled}
        if recovery.differed:
            known = Known(stored, origins.closed_during(connection, asset.name, [*modelled, *recovery.ended]))
            recovery.changes = fleet.take_over(asset.name, known, recovery.ended)
