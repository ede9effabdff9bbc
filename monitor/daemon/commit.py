"""The one transaction that stores a batch, and the order of its steps."""

from collections.abc import Sequence
from dataclasses import replace

from monitor.alerts.incident import Change
from monitor.daemon import points
from monitor.daemon.notifications.routing import route
from monitor.daemon.work import Work
from monitor.store import assets, incidents, models, outbox, partitions, quality, readings
from monitor.store.database import Connection
from monitor.store.feedback import assessments
from monitor.store.store import Store


def commit(store: Store, work: Work) -> None:
    """All of it, or nothing. The first two steps refuse a worker that has been overtaken."""
    work = with_lowered_priorities(store, work)
    # Formatted first, so that the store is locked for as short a time as can be.
    lines = points.of_work(store.site, work) if store.site.outputs.influxdb else []
    with store.transaction() as connection:
        advance_positions(connection, work)
        assets.advance(connection, work.assets)
        add_readings(connection, store, work)
        save_incidents(connection, work)
        models.save(connection, work.snapshots, work.accepted)
        models.record_refits(connection, work.refits)
        queue_points(connection, lines)
        queue_notifications(connection, store, work)
        quality.set_aside(connection, work.source, work.rejected)
        quality.count_bad_cells(connection, work.source, work.bad_cells)


def with_lowered_priorities(store: Store, work: Work) -> Work:
    """The models know nothing of what the learner has lowered since an incident was raised."""
    cleared = [change.incident.id for change in work.changes if change.state == "cleared"]
    if not cleared:
        return work
    with store.reading() as connection:
        lowered = assessments.lowered(connection, cleared)

    def as_stored(change: Change) -> Change:
        priority = lowered.get(change.incident.id, change.incident.priority)
        return replace(change, incident=replace(change.incident, priority=priority))

    return replace(work, news=list(map(as_stored, work.news)), history=list(map(as_stored, work.history)))


def advance_positions(connection: Connection, work: Work) -> None:
    for claim in sorted(work.claims, key=lambda claim: claim.name):
        partitions.advance(connection, claim)


def add_readings(connection: Connection, store: Store, work: Work) -> None:
    if work.series:
        readings.add(connection, store.shape, work.series)


def save_incidents(connection: Connection, work: Work) -> None:
    incidents.save(connection, [*(change.incident for change in work.changes), *work.figures])


def queue_points(connection: Connection, lines: list[str]) -> None:
    for start in range(0, len(lines), points.PER_MESSAGE):
        outbox.put(connection, outbox.INFLUXDB, "\n".join(lines[start : start + points.PER_MESSAGE]))


def queue_notifications(connection: Connection, store: Store, work: Work) -> None:
    """Each raising is told once, and a clearing only to those who were told of the raising."""
    news = {change.incident.id for change in work.news if change.state == "raised"}
    if store.site.learning.learner != "off":
        news -= assessments.expect(
            connection, [c.incident for c in work.changes if c.state == "raised"], news
        )
    raised = incidents.mark_told(connection, sorted(news))
    cleared = incidents.told(connection, [c.incident.id for c in work.changes if c.state == "cleared"])
    due = [c for c in work.changes if c.incident.id in (raised if c.state == "raised" else cleared)]
    tell(connection, store, due)


def tell(connection: Connection, store: Store, due: Sequence[Change]) -> None:
    linked = incidents.with_links(connection, [change.incident for change in due])
    changes = [replace(change, incident=incident) for change, incident in zip(due, linked, strict=True)]
    for channel, body in route(store.site, changes):
        outbox.put(connection, channel, body)
