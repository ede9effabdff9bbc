"""Put the rule on silence to what the store holds. Nothing is kept in memory, so any worker can take over."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from monitor.alerts.incident import Change, Incident
from monitor.alerts.rules.silence import SILENCE, SOURCE_PRIORITY, SilenceRule, as_of
from monitor.alerts.timeline import Timeline, has_silence, patience, shortest_lull
from monitor.alerts.withdrawal import withdrawal
from monitor.arrays import Ints
from monitor.clock import MINUTE, in_words
from monitor.daemon.judging.amending import reason_of
from monitor.ingest.grouping import rows_by_asset
from monitor.ingest.probation import PROBATION
from monitor.ingest.readings import Readings
from monitor.store import incidents, silences
from monitor.store.amending.amendments import Amendment
from monitor.store.assets import AssetRecord
from monitor.store.database import Connection
from monitor.store.readings import between
from monitor.store.silences import LastHeard
from monitor.store.store import Store

# Outlasts a restart of the ticketing system.
TICKET_PATIENCE = 15 * MINUTE
_ACCEPTED = "Accepted: it counts as out of service until its next reading."
_MERGED = "Its later readings had come under another name, and have been merged."


def in_batch(
    store: Store, source: str, readings: Readings, known: Mapping[str, AssetRecord]
) -> tuple[list[Change], list[Change]]:
    """By the data's clock: the open silences that these readings end, and those that passed unseen."""
    every, arrived = store.site.spacing_of(source), dict(rows_by_asset(readings.assets))
    with store.reading() as connection:
        unlisted = [asset for asset in arrived if asset in known and asset not in store.listed]
        begun = silences.just_begun(connection, unlisted, every)

    def credit(asset: str) -> int:
        if asset not in arrived or asset in store.listed:
            return PROBATION
        if (record := known.get(asset)) is None:
            return 0
        return min(record.readings, PROBATION - 1) if record.on_probation or asset in begun else PROBATION

    assets = {asset: rows for asset, rows in arrived.items() if credit(asset) + len(rows) >= PROBATION}
    last_times = {asset: known[asset].last_time for asset in assets if asset in known}
    with store.reading() as connection:
        silent = [incident for incident in silences.of_assets(connection) if incident.asset in assets]
        first_gaps = _first_gaps(connection, (known[asset] for asset in last_times), every)
        is_plain = not silent and not first_gaps and all(credit(asset) == PROBATION for asset in assets)
        if not assets or (is_plain and _is_unbroken(readings.times, assets, last_times, every)):
            return [], []
        heard = silences.last_heard(connection, source, store.listed, every, int(readings.times.min()))
        resting = {item.asset for item in heard if item.out_of_service}
        timeline = Timeline(every, credit, partial(silences.recent_times, connection))
        timeline.begun(begun)
        _resume(timeline, heard, {asset: time for asset, time in last_times.items() if asset not in resting})
        since = min([int(readings.times.min()), *last_times.values()])
        for asset, times in first_gaps.items():
            if asset not in resting:
                timeline.reopen(asset, times)
                since = min(since, int(times[0]))
        timeline.add(readings.times, assets.items())
        outages = silences.outages(connection, source, since)
        changes = SilenceRule(source, outages=outages, silent=silent).changes(timeline)
    was_open = {incident.id for incident in silent}
    return (
        [change for change in changes if change.incident.id in was_open],
        [change for change in changes if change.incident.id not in was_open],
    )


def _first_gaps(connection: Connection, records: Iterable[AssetRecord], every: int) -> dict[str, Ints]:
    """The long ones that wait for the asset's third reading, unless the wall clock has shown them."""
    pairs = silences.recent_times(connection, [record.name for record in records if record.readings == 2])
    long = {asset: times for asset, times in pairs.items() if np.ptp(times) > patience(every)}
    recorded = silences.onsets(connection, list(long))
    return {asset: times for asset, times in long.items() if (asset, int(times[0])) not in recorded}


def _is_unbroken(times: Ints, assets: Mapping[str, Ints], last_times: Mapping[str, int], every: int) -> bool:
    """Nearly every batch is, and then the source's other assets need not be fetched."""
    if not last_times:
        return False
    heard = np.unique(np.append(times[np.concatenate(list(assets.values()))], max(last_times.values())))
    if np.diff(heard).max(initial=0) > shortest_lull(every):
        return False
    own = ((asset, times[rows]) for asset, rows in assets.items())
    return not any(has_silence(last_times.get(asset, int(new[0])), new, every) for asset, new in own)


def _resume(timeline: Timeline, heard: Sequence[LastHeard], others: Mapping[str, int]) -> None:
    in_service = {item.asset: item.time for item in heard if not item.out_of_service}
    timeline.resume(in_service | dict(others), max((item.time for item in heard), default=None))


def by_the_clock(
    store: Store, source: str, now: int, partitions: Collection[str], leads: bool
) -> list[Change]:
    """Of the assets of `partitions`, which have no more to give, and with `leads` of their source."""
    every = store.site.spacing_of(source)
    failing = any(health.name == source and health.error is not None for health in store.sources())
    with store.reading() as connection:
        heard = silences.last_heard(connection, source, store.listed, every, now)
        recall = partial(silences.recent_times, connection)
        _resume(timeline := Timeline(every, lambda _: PROBATION, recall), heard, {})
        none_in_service = all(item.out_of_service for item in heard)
        if none_in_service and (time := silences.last_of_any_name(connection, source)) is not None:
            timeline.hear(time)
        outages = silences.outages(connection, source, min((item.time for item in heard), default=now))
        own = {item.asset for item in heard if item.partition in partitions}
        rule = SilenceRule(source, now, outages, silences.of_assets(connection), own, leads, failing)
        changes = rule.changes(timeline)
        # A silence that was closed as its asset went out of service comes back as the same incident.
        closed = incidents.cleared(connection, [one.incident.id for one in changes if one.state == "raised"])
    return [replace(one, reinstated=one.state == "raised" and one.incident.id in closed) for one in changes]


def of_ticket_source(store: Store, source: str, failing_since: int | None, now: int) -> list[Change]:
    """Days may pass without a ticket, so only failure counts."""
    with store.reading() as connection:
        raised = [outage for outage in silences.outages(connection, source, now) if outage.cleared is None]
    if failing_since is None:
        return [_cleared(outage, now) for outage in raised]
    if raised or now - failing_since < TICKET_PATIENCE:
        return []
    message = (
        f"This source of tickets has been failing for {in_words(now - failing_since)}, so no tank is being"
        " judged against its tickets. `tankwatch check` gives the cause. Once it works, they catch up."
    )
    return [
        Change("raised", now, Incident(source, SILENCE.name, SOURCE_PRIORITY, failing_since, now, message))
    ]


def accept(store: Store, incident_id: str, now: int) -> list[Change]:
    """Nothing comes of it if a reading has arrived meanwhile."""
    with store.reading() as connection:
        still_open = [item for item in silences.of_assets(connection) if item.id == incident_id]
    return [out_of_service(item, _ACCEPTED, now) for item in still_open]


def out_of_service(incident: Incident, note: str, now: int) -> Change:
    return replace(
        _cleared(replace(incident, message=f"{incident.message} {note}"), now), out_of_service=True
    )


def of_merged_assets(store: Store, now: int) -> list[Change]:
    """An asset that seemed silent had only gone on under another name."""
    with store.reading() as connection:
        outlived = silences.outlived(connection)
    return [_cleared(replace(item, message=f"{item.message} {_MERGED}"), now) for item in outlived]


def filled(
    store: Store, record: AssetRecord, waiting: Sequence[Amendment], judged: Sequence[Ints]
) -> Iterator[Change]:
    """Withdraw the gaps that late readings have filled. One that people were told of did happen."""
    if not (late := [one for one in waiting if one.cause == "late"]):
        return
    since = min(one.first for one in waiting)
    with store.reading() as connection:
        for gap in incidents.untold_silences(connection, [record.name, record.source], since):
            assert gap.cleared is not None
            earlier = between(connection, store.shape, record.name, gap.onset, since, with_late=False)
            times = np.concatenate([earlier.readings.times, *judged])
            within = times[(times > gap.onset) & (times < gap.cleared)]
            steps = np.diff(within, prepend=gap.onset, append=gap.cleared)
            if len(within) and steps.max() <= gap.raised - gap.onset:
                yield withdrawal(store.site, gap, None, reason_of(store.site, late), gap.cleared)


def _cleared(incident: Incident, time: int) -> Change:
    time = max(time, incident.raised)
    return Change("cleared", time, as_of(replace(incident, cleared=time), time))
