"""Silence: gaps that the readings themselves show, and assets or sources that are overdue now."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from sqlalchemy import ColumnElement, func, select

from monitor.alerts.incident import Change, Incident
from monitor.alerts.silence import SOURCE_PRIORITY, asset_silence, patience, source_silence
from monitor.arrays import Ints
from monitor.ingest.grouping import rows_by_asset
from monitor.ingest.readings import Readings
from monitor.store import incidents, schema
from monitor.store.assets import IS_OUT_OF_SERVICE, AssetRecord
from monitor.store.store import Store

# An asset that reports less often than `readings.every` shows it in this many readings.
_PACE_READINGS = 16
_ACCEPTED = "Accepted: it counts as out of service until its next reading."
_INCIDENT, _ASSET = schema.incidents.c, schema.assets.c
_OF_A_SOURCE = _INCIDENT.priority == SOURCE_PRIORITY


def _raised(incident: Incident) -> Change:
    return Change("raised", incident.raised, incident)


def _cleared(incident: Incident, time: int) -> Change:
    time = max(time, incident.raised)
    return Change("cleared", time, replace(incident, cleared=time))


class Silence:
    """Of one source and its assets. It keeps nothing in memory, so any worker can take it over."""

    def __init__(self, store: Store, source: str) -> None:
        self._store, self._source, self._every = store, source, store.site.spacing_of(source)
        self._is_outage = _OF_A_SOURCE & (_INCIDENT.asset == source)

    def ended_by(
        self, readings: Readings, known: Mapping[str, AssetRecord]
    ) -> tuple[list[Change], list[Change]]:
        """By the data's clock: open silences that these readings end, and gaps that passed unseen."""
        silent = self._find(incidents.IS_OPEN, ~_OF_A_SOURCE)
        waiting = {item.asset: item for item in silent if item.asset in known}
        gaps: list[Incident] = []
        ended, unseen = [], []
        for asset, rows in rows_by_asset(readings.assets):
            times = readings.times[rows]
            if asset in waiting:
                ended.append(_cleared(waiting[asset], int(times[0])))
            elif asset in known:
                times = np.concatenate([[known[asset].last_time], times])
            if times[-1] - times[0] > patience(self._every):
                gaps += self._gaps(asset, times)
        gaps = self._without_accepted(gaps, known) if gaps else []
        for past in self._one_for_the_source(gaps, readings) if gaps else ():
            unseen += [_raised(replace(past, cleared=None)), _cleared(past, past.cleared or 0)]
        return ended, unseen

    def _gaps(self, asset: str, times: Ints) -> Iterator[Incident]:
        lengths = np.diff(times)
        if lengths.max() <= patience(self._every):
            return
        earlier = np.diff(self._store.before(asset, int(times[0]) + 1, _PACE_READINGS).readings.times)
        limit = self._patience(np.concatenate([earlier, lengths]))
        for index in np.flatnonzero(lengths > limit).tolist():
            last, resumed = times[index : index + 2].tolist()
            yield replace(asset_silence(asset, last, last + limit), cleared=resumed)

    def _without_accepted(self, gaps: list[Incident], known: Mapping[str, AssetRecord]) -> list[Incident]:
        resting = self._store.out_of_service() & known.keys()
        return [gap for gap in gaps if gap.asset not in resting or gap.onset > known[gap.asset].last_time]

    def _patience(self, lengths: Ints) -> int:
        usual = int(np.quantile(lengths, 0.5, method="lower")) if len(lengths) else 0
        return patience(max(self._every, usual))

    def _one_for_the_source(self, gaps: list[Incident], readings: Readings) -> Iterator[Incident]:
        assets, latest = self._extent()
        assets = max(assets, len(set(readings.assets.tolist())))
        since = min(gap.onset for gap in gaps)
        outages = self._find(self._is_outage, incidents.IS_OPEN | (_INCIDENT.cleared > since))
        heard = np.unique(readings.times if latest is None else np.maximum([*readings.times, latest], latest))
        for gap in gaps:
            limit, resumed = gap.raised - gap.onset, gap.cleared or 0
            outage = next(
                (o for o in outages if o.onset < resumed and (o.cleared or resumed) > gap.onset), None
            )
            lull = _longest_lull(heard, gap.onset, resumed)
            if outage is None and assets > 1 and lull[1] - lull[0] > limit // 2:
                raised = min(lull[0] + limit, lull[1])
                outage = replace(source_silence(self._source, assets, lull[0], raised), cleared=lull[1])
                outages.append(outage)
                yield outage
            if outage is None or max(outage.onset - gap.onset, resumed - (outage.cleared or resumed)) > limit:
                yield gap

    def overdue(self, now: int, partitions: list[str], whole_source: bool) -> list[Change]:
        """By the wall clock: the assets of `partitions`, which have no more to give, and their source."""
        assets, latest = self._extent()
        if latest is None:
            return []
        last = next(iter(self._find(self._is_outage, newest=1)), None)
        if last and last.cleared is None:
            return [_cleared(last, now)] if whole_source and not self._is_silent(latest, now) else []
        # A source that fails tells nothing of its assets, so its only one cannot be named in its place.
        as_a_whole = assets > 1 or (assets == 1 and self._is_failing())
        # An asset is silent only while others report, and is given time to return after its source has.
        clock = min(latest, now) if as_a_whole else now
        changes = list(self._overdue_assets(clock, last.cleared if last else None, partitions))
        if whole_source and as_a_whole and self._is_silent(latest, now):
            changes.append(_raised(source_silence(self._source, assets, latest, now)))
        return changes

    def accept(self, incident_id: str, now: int) -> list[Change]:
        """Nothing comes of it if a reading has arrived meanwhile."""
        still_open = self._find(_INCIDENT.id == incident_id, incidents.IS_OPEN)
        return [_cleared(replace(item, message=f"{item.message} {_ACCEPTED}"), now) for item in still_open]

    def _is_failing(self) -> bool:
        return any(one.name == self._source and one.error is not None for one in self._store.sources())

    def _is_silent(self, latest: int, now: int) -> bool:
        if now - latest <= patience(self._every):
            return False
        query = select(_ASSET.name).where(_ASSET.source == self._source).order_by(_ASSET.last_time.desc())
        with self._store.reading() as connection:
            newest = connection.execute(query.limit(1)).scalar_one()
        return now - latest > self._patience_with(newest, latest)

    def _overdue_assets(self, clock: int, resumed: int | None, partitions: list[str]) -> Iterator[Change]:
        silent = select(_INCIDENT.asset).where(_INCIDENT.kind == "silence", ~_OF_A_SOURCE, incidents.IS_OPEN)
        query = select(_ASSET.name, _ASSET.last_time).where(
            _ASSET.source == self._source,
            _ASSET.partition.in_(partitions),
            _ASSET.last_time < clock - patience(self._every),
            _ASSET.name.not_in(silent),
            ~IS_OUT_OF_SERVICE,
        )
        with self._store.reading() as connection:
            overdue = connection.execute(query).all()
        for asset, last_time in overdue:
            due = max(last_time, resumed or last_time) + self._patience_with(asset, last_time)
            if due < clock:
                yield _raised(asset_silence(asset, last_time, due))

    def _patience_with(self, asset: str, last_time: int) -> int:
        return self._patience(
            np.diff(self._store.before(asset, last_time + 1, _PACE_READINGS).readings.times)
        )

    def _extent(self) -> tuple[int, int | None]:
        """The source's assets that are in service, and the time of its latest reading."""
        in_service = func.count().filter(~IS_OUT_OF_SERVICE)
        query = select(in_service, func.max(_ASSET.last_time)).where(_ASSET.source == self._source)
        with self._store.reading() as connection:
            assets, latest = connection.execute(query).one()
        return assets, latest

    def _find(self, *conditions: ColumnElement[bool], newest: int | None = None) -> list[Incident]:
        with self._store.reading() as connection:
            return incidents.find(connection, _INCIDENT.kind == "silence", *conditions, newest=newest)


def _longest_lull(heard: Ints, start: int, end: int) -> tuple[int, int]:
    """The longest stretch between the two times in which the source gave nothing."""
    within = heard[np.searchsorted(heard, start) : np.searchsorted(heard, end, "right")]
    if len(within) < 2:
        return start, start
    longest = int(np.diff(within).argmax())
    return int(within[longest]), int(within[longest + 1])


def of_removed_sources(store: Store, now: int) -> list[Change]:
    """A source that has left the config will never end its own silence."""
    column = schema.sources.c
    removed = select(column.name).where(column.name.not_in([source.name for source in store.site.sources]))
    with store.reading() as connection:
        silent = incidents.find(
            connection,
            incidents.IS_OPEN,
            _INCIDENT.kind == "silence",
            _OF_A_SOURCE,
            _INCIDENT.asset.in_(removed),
        )
    return [_cleared(incident, now) for incident in silent]
