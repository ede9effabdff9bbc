"""Judge an asset anew, from a checkpoint before its late or corrected readings."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from connectors.errors import Unavailable
from monitor.alerts.comparison import Comparison
from monitor.alerts.incident import Change, Incident
from monitor.alerts.withdrawal import withdrawal
from monitor.clock import DAY
from monitor.daemon.judging import set_aside, silence
from monitor.daemon.judging.amending import reason_of
from monitor.daemon.judging.coverage import coverage_after
from monitor.daemon.judging.recovery import READINGS_AT_ONCE, Rerun, hand_over
from monitor.daemon.work import Rejudged
from monitor.engine.coverage import Coverage
from monitor.engine.fleet import Fleet
from monitor.engine.lapses import LastDay
from monitor.engine.outcome import Refit
from monitor.ingest.readings import Readings
from monitor.store import incidents, models, readings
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
    asset, since, fleet = record.name, min(one.first for one in waiting), Fleet(store.site)
    with store.reading() as connection:
        rerun = Rerun(store, fleet, asset, checkpoints.last_before(connection, asset, since))
    rerun.run_up(record, since)
    start, on_the_way = rerun.snapshot() if asset in fleet else None, rerun.recovery.checkpoints
    rerun.recovery.ended.clear()

    parts: list[Series] = []
    refits: list[Refit] = []
    for stored, outcome in rerun.through(record.last_time, partial(_amended, store, asset)):
        for name, carried in rerun.recovery.carried.items():
            outcome.scores.ledger[name] += carried
        parts.append(Series(stored.readings, outcome.scores, np.zeros(len(stored), bool)))
        refits += outcome.refits

    changes, figures = _incidents_after(store, record, waiting, rerun, start)
    filled = list(silence.filled(store, record, waiting, [part.readings.times for part in parts]))
    told, untold = (changes, filled) if live else ([], [*changes, *filled])
    learned = fleet.learned(asset)
    return Rejudged(
        _next_record(store, record, fleet, since, parts),
        since,
        waiting,
        parts,
        IncidentUpdates(told, untold, figures),
        [*on_the_way, rerun.snapshot()],
        [*refits, *rerun.recovery.as_refits(record)],
        [Lesson(asset, record.last_time, learned)] if learned else [],
        rebuilt=bool(rerun.recovery.rebuilt),
    )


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


def _incidents_after(
    store: Store, record: AssetRecord, waiting: Sequence[Amendment], rerun: Rerun, start: Snapshot | None
) -> tuple[list[Change], list[Incident]]:
    """The changes and the new figures. The model goes on with the incidents as people know them."""
    asset, since, found = record.name, min(one.first for one in waiting), rerun.found()
    with store.reading() as connection:
        known = origins.prompt_since(connection, [asset], since, also=[one.id for one in found])
        withdrawn = incidents.withdrawn(connection, [one.id for one in known])
        replaced = models.load(connection, asset)
    # No model has judged what came while the asset was set aside.
    until = min([record.last_time, *(one.first - 1 for one in waiting if one.cause == "set_aside")])
    control = partial(_control, store, asset, start, until)
    result = Comparison(known, withdrawn, found, control, record.last_time).differences()

    reason = reason_of(store.site, waiting)
    gone = [withdrawal(store.site, one, one.lost_m3, reason, record.last_time) for one in result.gone]
    changes = [*result.changes, *gone]
    unsaved = {one.id: one for one in (*result.figures, *(change.incident for change in changes))}
    changes += hand_over(store, rerun.fleet, asset, (), unsaved)[1]
    if replaced:
        rerun.fleet.keep_deadlines(asset, replaced.snapshot)
    changes += set_aside.cleared(store, asset).live if record.set_aside else ()
    return changes, [
        *result.figures,
        *(one for one in rerun.fleet.status(asset).open if one.lost_m3 is not None),
    ]


def _control(store: Store, asset: str, start: Snapshot | None, until: int) -> list[Incident]:
    rerun = Rerun(store, Fleet(store.site), asset, start)
    try:
        rerun.catch_up(until)
    except Unavailable:
        raise
    except Exception:
        # The model fails on the very value that has been corrected. Then nothing can be withdrawn.
        return []
    return rerun.found()


def _next_record(
    store: Store, record: AssetRecord, fleet: Fleet, since: int, parts: Sequence[Series]
) -> AssetRecord:
    """Its last day is gone through again, with a few readings before it to go on from."""
    status, begin = fleet.status(record.name), min(since, record.last_time - DAY)
    with store.reading() as connection:
        lead = readings.before(connection, store.shape, record.name, begin, 3)
        stored = readings.between(connection, store.shape, record.name, begin, since, with_late=False)
    day = (lead, stored, *parts)
    times = np.concatenate([part.readings.times for part in day])
    score = np.concatenate([part.scores.score for part in day])
    ledger = np.concatenate([part.scores.ledger for part in day])
    blank = replace(record, last_day=LastDay(), coverage=Coverage())
    last_day, coverage = coverage_after(store.site, blank, None, status, times, score, ledger)
    record = replace(record, revision=record.revision + 1, readings=status.readings, warmup=status.warmup)
    return replace(record, last_day=last_day, coverage=coverage, set_aside=False)
