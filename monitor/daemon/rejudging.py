"""Judge an asset anew, from a checkpoint before its late or corrected readings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from connectors.words import counted, some_of
from monitor.alerts.incident import Change, Incident
from monitor.alerts.revision import Rehearing, Revised, withdrawal
from monitor.alerts.subject import dated
from monitor.clock import DAY
from monitor.config.site import Site
from monitor.daemon import models, set_aside
from monitor.daemon.recovery import READINGS_AT_ONCE, Rerun, hand_over
from monitor.daemon.watch import watched
from monitor.daemon.work import Rejudged
from monitor.engine.coverage import Coverage
from monitor.engine.fleet import Fleet
from monitor.engine.lapses import LastDay
from monitor.engine.outcome import Refit
from monitor.ingest.readings import Readings
from monitor.store import incidents, readings
from monitor.store.amending import checkpoints, versions
from monitor.store.amending.amendments import Amendment
from monitor.store.assets import AssetRecord
from monitor.store.feedback import origins
from monitor.store.models import Lesson, Snapshot
from monitor.store.readings import Series
from monitor.store.store import Store
from monitor.store.updates import IncidentUpdates


def rejudge(store: Store, record: AssetRecord, waiting: Sequence[Amendment], *, live: bool) -> Rejudged:
    """Stores nothing. The asset's readings from the first amendment on are judged as they now stand."""
    asset, since = record.name, min(one.first for one in waiting)
    with store.reading() as connection:
        rerun = Rerun(store, Fleet(store.site), asset, checkpoints.last_before(connection, asset, since))
    on_the_way = list(_run_up(rerun, record.last_time - store.site.window_of(record.source), since))
    start, earlier = rerun.snapshot() if asset in rerun.fleet else None, len(rerun.recovery.ended)

    parts: list[Series] = []
    refits: list[Refit] = []
    for stored, outcome in rerun.through(record.last_time, partial(_amended, store, asset)):
        for name, carried in rerun.recovery.carried.items():
            outcome.scores.ledger[name] += carried
        parts.append(Series(stored.readings, outcome.scores, np.zeros(len(stored), bool)))
        refits += outcome.refits

    status, ended = rerun.fleet.status(asset), rerun.recovery.ended
    revised = _revise(store, record, waiting, [*ended[earlier:], *status.open], start)
    unsaved = {one.id: one for one in (*revised.figures, *(change.incident for change in revised.changes))}
    unplaced = [one for one in ended if one.id not in revised.placed]
    changes = [*revised.changes, *hand_over(store, rerun.fleet, asset, unplaced, unsaved)[1]]
    filled = list(_filled_silences(store, record, waiting, parts))

    changes += set_aside.cleared(store, asset).live if record.set_aside else ()
    figures = [*revised.figures, *(one for one in rerun.fleet.status(asset).open if one.lost_m3 is not None)]
    told, untold = (changes, filled) if live else ([], [*changes, *filled])
    learned = rerun.fleet.learned(asset)
    return Rejudged(
        _next_record(store, record, rerun.fleet, since, parts),
        since,
        waiting,
        parts,
        IncidentUpdates(told, untold, figures),
        [*on_the_way, rerun.snapshot()],
        refits,
        [Lesson(asset, record.last_time, learned)] if learned else [],
    )


def _run_up(rerun: Rerun, edge: int, since: int) -> Iterator[Snapshot]:
    """To just before `since`. Where that is far, checkpoints shorten the way for the next amendment."""
    for stop in sorted({min(edge, since), since}):
        before = rerun.recovery.replayed
        rerun.catch_up(stop - 1)
        if rerun.recovery.replayed - before >= models.SNAPSHOT_EVERY:
            yield rerun.snapshot()


def _amended(store: Store, asset: str, start: int, end: int) -> Series:
    """With the late readings, and with each corrected one in its last version."""
    with store.reading() as connection:
        series = readings.between(connection, store.shape, asset, start, end, limit=READINGS_AT_ONCE)
        end = int(series.readings.times.max(initial=start - 1)) + 1
        last = {one.time: one for one in versions.between(connection, store.shape, asset, start, end)}
    if not last:
        return series
    unchanged = series.readings[~np.isin(series.readings.times, list(last))]
    merged = Readings.join([unchanged, versions.as_readings(store.shape, list(last.values()))])
    return replace(series, readings=merged[np.argsort(merged.times)])


def _revise(
    store: Store,
    record: AssetRecord,
    waiting: Sequence[Amendment],
    found: Sequence[Incident],
    start: Snapshot | None,
) -> Revised:
    since = min(one.first for one in waiting)
    with store.reading() as connection:
        known = origins.prompt_since(connection, [record.name], since, also=[one.id for one in found])
        withdrawn = incidents.withdrawn(connection, [one.id for one in known])

    def control() -> list[Incident]:
        rerun = Rerun(store, Fleet(store.site), record.name, start)
        # No model has judged what came while the asset was set aside.
        rerun.catch_up(
            min([record.last_time, *(one.first - 1 for one in waiting if one.cause == "set_aside")])
        )
        still_open = rerun.fleet.status(record.name).open if record.name in rerun.fleet else ()
        return [*rerun.recovery.ended, *still_open]

    rehearing = Rehearing(store.site, reason_of(store.site, waiting), record.last_time)
    return rehearing.revise(known, withdrawn, found, control)


def reason_of(site: Site, amended: Sequence[Amendment]) -> str:
    """Why an incident that they explain is withdrawn."""

    def named(one: Amendment) -> str:
        what = counted(
            one.readings, f"{one.cause if one.cause in ('late', 'corrected') else 'newly judged'} reading"
        )
        return f"{what} of {one.asset} {'at' if one.readings == 1 else 'from'} {dated(one.first, site.zone)}"

    return f"Explained by {some_of([named(one) for one in sorted(amended, key=lambda one: one.cause)])}"


def _filled_silences(
    store: Store, record: AssetRecord, waiting: Sequence[Amendment], parts: Sequence[Series]
) -> Iterator[Change]:
    """Gaps that only the readings' times showed. One that people were told of did happen."""
    if not (late := [one for one in waiting if one.cause == "late"]):
        return
    with store.reading() as connection:
        since = min(one.first for one in late)
        gaps = incidents.untold_silences(connection, [record.name, record.source], since)
        for gap in gaps:
            assert gap.cleared is not None
            earlier = readings.between(
                connection, store.shape, record.name, gap.onset, since, with_late=False
            )
            times = np.concatenate([part.readings.times for part in (earlier, *parts)])
            within = np.sort(times[(times > gap.onset) & (times < gap.cleared)])
            if (
                len(within)
                and np.diff(within, prepend=gap.onset, append=gap.cleared).max() <= gap.raised - gap.onset
            ):
                yield withdrawal(store.site, gap, None, reason_of(store.site, late), gap.cleared)


def _next_record(
    store: Store, record: AssetRecord, fleet: Fleet, since: int, parts: Sequence[Series]
) -> AssetRecord:
    """Its last day is gone through again, with a few readings before it to go on from."""
    status, begin = fleet.status(record.name), min(since, record.last_time - DAY)
    with store.reading() as connection:
        lead = readings.before(connection, store.shape, record.name, begin, 3)
        stored = readings.between(connection, store.shape, record.name, begin, since, with_late=False)
    times, score, ledger = (
        np.concatenate(column)
        for column in zip(
            *(
                (part.readings.times, part.scores.score, part.scores.ledger)
                for part in (lead, stored, *parts)
            ),
            strict=True,
        )
    )
    blank = replace(record, last_day=LastDay(), coverage=Coverage())
    last_day, coverage = watched(store.site, blank, None, status, times, score, ledger)
    record = replace(record, revision=record.revision + 1, readings=status.readings, warmup=status.warmup)
    return replace(record, last_day=last_day, coverage=coverage, set_aside=False)
