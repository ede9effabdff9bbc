"""The transactions that store what has been judged, and the one way to change an incident."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from monitor.alerts.incident import Change
from monitor.clock import NEVER
from monitor.config.site import Site
from monitor.daemon import points
from monitor.daemon.config_doubts import with_doubts
from monitor.daemon.notifications.queuing import notify
from monitor.daemon.suppressing import hold_back
from monitor.daemon.work import Rejudged, Round, Work
from monitor.engine.snapshot import pack
from monitor.store import assets, incident_writer, incidents, models, outbox, partitions, quality, readings
from monitor.store.amending import amendments, checkpoints, versions
from monitor.store.assets import AssetRecord
from monitor.store.database import Connection
from monitor.store.feedback import assessments
from monitor.store.operators import handling
from monitor.store.settlement import ledgers, states
from monitor.store.store import Store
from monitor.store.updates import IncidentUpdates, Restatement


def commit(store: Store, work: Work) -> None:
    """All of it, or nothing. The first three steps refuse a worker that has been overtaken."""
    site = store.site
    # Formatted first, so that the store is locked for as short a time as can be.
    score_points = points.of_scores(site, work.series) if site.outputs.influxdb and work.series else []
    with store.transaction() as connection:
        advance_positions(connection, work)
        assets.advance(connection, work.assets)
        assets.hold(connection, {one.asset for one in work.amendments})
        add_readings(connection, store, work)
        update_incidents(site, connection, work.incidents, score_points)
        amendments.add(connection, work.amendments)
        for asset, own in work.checkpoints.items():
            checkpoints.replace_from(connection, asset, NEVER, own)
        checkpoints.make_way(connection, work.snapshots, _windows(site, work.assets))
        models.save(connection, work.snapshots, work.accepted)
        models.record_lessons(connection, work.lessons)
        models.record_refits(connection, work.refits)
        quality.set_aside(connection, work.source, work.rejected)
        quality.count_bad_cells(connection, work.source, work.bad_cells)


def commit_rejudged(store: Store, work: Rejudged) -> None:
    """All of it, or nothing. The first step refuses a model that has had another reading meanwhile."""
    site, asset, (*on_the_way, latest) = store.site, work.asset.name, work.snapshots
    rescored = work.series if site.outputs.influxdb else ()
    score_points = [point for series in rescored for point in points.of_scores(site, series)]
    with store.transaction() as connection:
        assets.advance(connection, [work.asset])
        for series in work.series:
            readings.rewrite(connection, store.shape, series)
        update_incidents(site, connection, work.incidents, score_points)
        amendments.move_on(connection, work.amendments, "judged" if site.pool_of(asset) else "done")
        checkpoints.replace_from(connection, asset, NEVER if work.rebuilt else work.since, on_the_way)
        checkpoints.make_way(connection, [latest], _windows(site, [work.asset]))
        models.save(connection, [latest], ())
        models.record_lessons(connection, work.lessons)
        models.forget_refits(connection, asset, work.since)
        models.record_refits(connection, work.refits)


def _windows(site: Site, records: Sequence[AssetRecord]) -> dict[str, int]:
    windows = {source: site.window_of(source) for source in {record.source for record in records}}
    return {record.name: windows[record.source] for record in records}


def commit_round(store: Store, work: Round) -> None:
    """All of it, or nothing. The first step refuses a worker that has been overtaken."""
    pool, settled = work.state.pool, work.settled
    packed = {at: pack(state) for at, state in settled.checkpoints.items() if at >= work.looks_back_to}
    with store.transaction() as connection:
        states.advance(connection, work.state)
        states.replace_checkpoints(connection, pool, (work.looks_back_to, settled.after), packed)
        ledgers.rewrite(connection, pool, settled.after, settled.times, settled.ledger)
        ledgers.leave_out(connection, pool, settled.after, settled.left_out)
        ledgers.forget(connection, pool, work.kept_since)
        for one in work.amendments:
            amendments.move_on(connection, [one], "left_out" if one.first < settled.amended_from else "done")
        update_incidents(store.site, connection, work.incidents)


def update_incidents(
    site: Site, connection: Connection, updates: IncidentUpdates, score_points: Sequence[str] = ()
) -> None:
    """Save, queue points, notify. Feedback and shelving call this in transactions of their own.

    A batch's `score_points` go out in the same messages as the points of its alerts.
    """
    updates = with_doubts(connection, updates)
    changes = with_lowered_priorities(connection, save_incidents(connection, updates))
    if site.outputs.influxdb:
        # A point that was written before is overwritten, and so takes the revised priority.
        revised = [change for restatement in updates.revised for change in restated(restatement)]
        queue_points(connection, [*points.of_alerts([*changes, *revised]), *score_points])
    queue_notifications(site, connection, updates, changes)


def advance_positions(connection: Connection, work: Work) -> None:
    for claim in sorted(work.claims, key=lambda claim: claim.name):
        partitions.advance(connection, claim)


def add_readings(connection: Connection, store: Store, work: Work) -> None:
    if work.series:
        readings.add(connection, store.shape, work.series)
    versions.add(connection, store.shape, work.versions)


def save_incidents(connection: Connection, updates: IncidentUpdates) -> list[Change]:
    """Gives the changes that took effect."""
    changes = [*updates.past, *updates.live]
    latest = [*(change.incident for change in changes), *updates.figures]
    saved = incident_writer.save(connection, latest, settled=updates.settled)
    changes = [change for change in changes if change.incident.id in saved]
    reinstated = [change.incident.id for change in changes if change.reinstated]
    incident_writer.reinstate(connection, reinstated)
    for key in reinstated:
        handling.forget_acknowledgement(connection, key)
    incident_writer.mark_withdrawn(connection, [change.incident.id for change in changes if change.withdrawn])
    incident_writer.mark_unresolved(connection, changes)
    for restatement in updates.revised:
        incident_writer.set_priority(connection, restatement.incident)
    return changes


def with_lowered_priorities(connection: Connection, changes: Sequence[Change]) -> list[Change]:
    """The models know nothing of what triage has lowered since an incident was raised."""
    lowered = assessments.lowered(connection, [c.incident.id for c in changes if c.state == "cleared"])
    return [
        replace(c, incident=replace(c.incident, priority=lowered.get(c.incident.id, c.incident.priority)))
        for c in changes
    ]


def restated(restatement: Restatement) -> Iterator[Change]:
    """The incident's raising, and its clearing if it has come to that."""
    stored = restatement.incident
    incident = replace(stored, message=f"{stored.message} {restatement.note}".rstrip())
    yield Change("raised", incident.raised, replace(incident, cleared=None))
    if incident.cleared is not None:
        yield Change("cleared", incident.cleared, incident, unresolved=restatement.unresolved)


def queue_points(connection: Connection, lines: Sequence[str]) -> None:
    for start in range(0, len(lines), points.PER_MESSAGE):
        outbox.put(connection, outbox.INFLUXDB, "\n".join(lines[start : start + points.PER_MESSAGE]))


def queue_notifications(
    site: Site, connection: Connection, updates: IncidentUpdates, changes: Sequence[Change]
) -> None:
    """A live raising is told once, and a clearing only to those who were told of the raising."""
    live = {change.incident.id for change in updates.live if change.state == "raised"}
    live &= {change.incident.id for change in changes}
    suppressed = hold_back(site, connection, updates, changes)
    live -= suppressed
    if site.learning.learner != "off":
        live -= assessments.expect(connection, [c.incident for c in changes if c.state == "raised"], live)
    raised = incident_writer.mark_told(connection, sorted(live))
    cleared = incidents.told(connection, [c.incident.id for c in changes if c.state == "cleared"])
    # What is still open at the end of a history is raised in it, and again as it now stands.
    latest = {(c.incident.id, c.state, c.withdrawn): c for c in changes}.values()
    due = [c for c in latest if c.incident.id in (raised if c.state == "raised" else cleared)]
    # These are told whether or not they have been before.
    paged = (one for one in updates.revised if one.page and one.incident.id not in suppressed)
    revised = [change for restatement in paged for change in restated(restatement)]
    incident_writer.mark_told(connection, sorted({c.incident.id for c in (*revised, *updates.unshelved)}))
    unshelved = with_links(site, connection, updates.unshelved)
    notify(site, connection, with_links(site, connection, [*due, *revised]), unshelved)


def with_links(site: Site, connection: Connection, changes: Sequence[Change]) -> list[Change]:
    linked = incidents.with_links(site, connection, [change.incident for change in changes])
    return [replace(change, incident=incident) for change, incident in zip(changes, linked, strict=True)]
