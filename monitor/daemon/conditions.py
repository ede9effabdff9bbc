"""Keep an incident open for as long as a condition of tankwatch's own watch holds."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from monitor.alerts.incident import Change, Incident
from monitor.alerts.rule import AlertKind
from monitor.daemon.commit import commit
from monitor.daemon.logs import log_alerts
from monitor.daemon.work import Work
from monitor.store import incidents
from monitor.store.database import now
from monitor.store.store import Store
from monitor.store.updates import IncidentUpdates


def updates_for(
    store: Store, kind: AlertKind, holding: Mapping[str, str], among: Collection[str] | None = None
) -> IncidentUpdates:
    """`holding` has a message for each asset or source that it holds for. It has ended for the rest `among`.

    A message says what is not being watched, why, and what to do.
    """
    with store.reading() as connection:
        standing, time = {one.asset: one for one in incidents.open_of_kind(connection, kind.name)}, now()
    raised = [
        Change("raised", time, Incident(name, kind.name, "high", time, time, message))
        for name, message in holding.items()
        if name not in standing
    ]
    cleared = [
        Change("cleared", time, replace(one, cleared=time))
        for name, one in standing.items()
        if name not in holding and (among is None or name in among)
    ]
    reworded = [
        replace(one, message=holding[name])
        for name, one in standing.items()
        if holding.get(name, one.message) != one.message
    ]
    return IncidentUpdates(live=[*raised, *cleared], figures=reworded)


def stand(
    store: Store, kind: AlertKind, holding: Mapping[str, str], among: Collection[str] | None = None
) -> None:
    """Store `updates_for` those, if there are any."""
    updates = updates_for(store, kind, holding, among)
    if updates.live or updates.figures:
        commit(store, Work(incidents=updates))
        log_alerts(updates.live)
