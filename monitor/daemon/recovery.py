"""Bring an asset's model back: its snapshot, then the stored readings that came after it."""

from dataclasses import dataclass, field, replace

import numpy as np

from monitor.alerts.incident import Change, Incident
from monitor.daemon.sifting import NEVER
from monitor.engine.fleet import Fleet
from monitor.engine.snapshot import Incompatible
from monitor.inventory.ledger import TOTALS
from monitor.records import Records
from monitor.store import incidents, models, readings
from monitor.store.assets import AssetRecord
from monitor.store.feedback import origins
from monitor.store.models import Acceptance
from monitor.store.store import Store

_READINGS_AT_ONCE = 20_000
_NO_LONGER_SEEN = "Closed when the model was rebuilt, which no longer shows it."


@dataclass
class Continuity:
    """What makes a rebuilt model's results follow on from those already stored."""

    # Added to the ledger's totals.
    carried: dict[str, float] = field(default_factory=dict)
    # By the model's id for an open incident: the stored incident that it is, or None if that has been closed.
    aliases: dict[str, Incident | None] = field(default_factory=dict)

    def as_stored(self, incident: Incident) -> Incident | None:
        if incident.id not in self.aliases:
            return incident
        stored = self.aliases[incident.id]
        return stored and replace(
            incident, onset=stored.onset, raised=stored.raised, priority=stored.priority
        )


@dataclass
class Recovery:
    continuity: Continuity = field(default_factory=Continuity)
    replayed: int = 0
    # Why the snapshot was of no use, if there was one.
    rebuilt: str | None = None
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
            since, recovery.continuity.carried = snapshot.time, snapshot.carried
        except Incompatible as reason:
            recovery.rebuilt = str(reason)
    if since < asset.last_time:
        _replay(store, fleet, asset, since, recovery)
    _reconcile(store, fleet.status(asset.name).open, asset, recovery)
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
            replayed |= _last_totals(fleet.process(series.readings).scores.ledger)
            stored |= _last_totals(series.scores.ledger)
            since, recovery.replayed = int(series.readings.times[-1]), recovery.replayed + len(series)
        if acceptance and asset.name in fleet:
            _accept_again(fleet, acceptance)
    carried = recovery.continuity.carried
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


def _reconcile(store: Store, modelled: tuple[Incident, ...], asset: AssetRecord, recovery: Recovery) -> None:
    """After a plain restart the two agree already. After a rebuild, one cause must still be one incident."""
    with store.reading() as connection:
        stored = {item.id: item for item in origins.open_detected(connection, asset.name)}
        unknown = [incident for incident in modelled if stored.pop(incident.id, None) is None]
        closed = incidents.existing(connection, [incident.id for incident in unknown])
    for incident in unknown:
        if same := next((item for item in stored.values() if item.kind == incident.kind), None):
            recovery.continuity.aliases[incident.id] = stored.pop(same.id)
        elif incident.id in closed:
            recovery.continuity.aliases[incident.id] = None
        else:
            recovery.changes.append(Change("raised", incident.raised, incident))
    for incident in stored.values():
        ended = replace(incident, cleared=asset.last_time, message=f"{incident.message} {_NO_LONGER_SEEN}")
        recovery.changes.append(Change("cleared", asset.last_time, ended))
