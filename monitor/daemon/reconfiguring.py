"""What a new config means for the store."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial

from connectors.words import counted
from monitor.alerts.conditions import ASSET_LIMIT, SOURCE_REMOVED, UNKEYED
from monitor.alerts.incident import Incident, closed_unresolved
from monitor.alerts.rules.limit import LIMIT, REMOVED, is_removed
from monitor.alerts.timeline import OPEN, Timeline
from monitor.clock import HOUR
from monitor.config.site import Site
from monitor.daemon.commit import commit
from monitor.daemon.conditions import stand
from monitor.daemon.config_doubts import changes_since_last_run, note_config
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.work import Work
from monitor.ingest.probation import PROBATION
from monitor.store import incidents, memos, partitions, quality, silences, stranded
from monitor.store.database import Connection, now
from monitor.store.store import Store
from monitor.store.updates import IncidentUpdates

_MEMO = "config:source_change"
# A renamed source reads its history again before it gives anything new. It is waited for this long at most.
_REREADING = HOUR
_NAMED = 10


@dataclass
class _SourceChange:
    """Sources that went as others came. Those may be the same under new names."""

    gone: list[str]
    added: list[str]
    since: int
    # No asset of those that went is overdue before this time.
    due: int = 0


def start_afresh(store: Store) -> None:
    """Drop what was said of the sources under an earlier config. A warning that still applies comes again."""
    with store.transaction() as connection:
        quality.clear_warnings(connection)
        _note_source_change(connection, store)
        note_config(connection, store.site)
    # Before any other chore can find that their conditions no longer hold.
    _close_orphans(store)


def _note_source_change(connection: Connection, store: Store) -> None:
    names, changes = _names(store.site), changes_since_last_run(connection, store.site)
    added = sorted(
        set(names) - set(changes.earlier["sources"] if changes else stranded.ever_read(connection))
    )
    reported = {incident.asset for incident in incidents.open_of_kind(connection, SOURCE_REMOVED.name)}
    gone = stranded.counts(connection, names, store.listed).keys() - reported
    if not added and (memo := memos.recall(connection, _MEMO)):
        # A restart before all have moved.
        gone, added = gone & set(memo["gone"]), memo["added"]
    memos.remember(connection, _MEMO, asdict(_SourceChange(sorted(gone), added, now())) if gone else None)


def watch_removed_sources(pipeline: Pipeline) -> None:
    """A chore. Nothing else watches the assets of a source that has gone, or ends its own incidents."""
    store, time = pipeline.store, now()
    # A worker that still had the old config may have raised one since the start.
    _close_orphans(store)
    with store.reading() as connection:
        counts = stranded.counts(connection, _names(store.site), store.listed)
    moving = _moving(store, time) if counts else ()
    messages = {name: _message(store, name, count) for name, count in counts.items() if name not in moving}
    stand(store, SOURCE_REMOVED, messages)


def _close_orphans(store: Store) -> None:
    with store.reading() as connection:
        orphans = of_removed_sources(connection, store.site)
        crossed = incidents.open_of_kind(connection, LIMIT.name)
    closed = [closed_unresolved(one, now(), "its source has left the config") for one in orphans]
    closed += [closed_unresolved(one, now(), REMOVED) for one in crossed if is_removed(store.site, one)]
    if closed:
        commit(store, Work(incidents=IncidentUpdates(live=closed)))


def _names(site: Site) -> list[str]:
    return [source.name for source in site.reading_sources]


def of_removed_sources(connection: Connection, site: Site) -> list[Incident]:
    """Their own open incidents."""
    names = [source.name for source in site.sources]
    conditions = [
        one for kind in (UNKEYED, ASSET_LIMIT) for one in incidents.open_of_kind(connection, kind.name)
    ]
    return [
        *silences.outages_but_of(connection, names),
        *(one for one in conditions if one.asset not in names),
    ]


def _moving(store: Store, time: int) -> Sequence[str]:
    """The sources whose assets may yet come under a new name, as none of them is overdue."""
    with store.reading() as connection:
        if not (memo := memos.recall(connection, _MEMO)):
            return ()
        change = _SourceChange(**memo)
        if not (added := set(change.added).intersection(_names(store.site))):
            return ()
        caught_up = stranded.ever_read(connection) - partitions.catching_up(connection)
        if time < change.due or (added - caught_up and time < change.since + _REREADING):
            return change.gone
        every = max(map(store.site.spacing_of, added))
        dues = {
            name: _first_due(connection, stranded.last_times(connection, name, store.listed), every)
            for name in change.gone
        }
    # One that is overdue is reported until its last asset has moved.
    change.gone = [name for name, due in dues.items() if due > time]
    change.due = min((dues[name] for name in change.gone), default=OPEN)
    with store.transaction() as connection:
        memos.remember(connection, _MEMO, asdict(change))
    return change.gone


def _first_due(connection: Connection, last_times: Mapping[str, int], every: int) -> int:
    """When the first of these assets counts as silent, but for those that people know to be."""
    timeline = Timeline(every, lambda _: PROBATION, partial(silences.recent_times, connection))
    timeline.resume(last_times, None)
    silent = {incident.asset for incident in silences.of_assets(connection)}
    return min((gap.due for gap in timeline.open_gaps(list(last_times.keys() - silent))), default=OPEN)


def _message(store: Store, source: str, count: int) -> str:
    with store.reading() as connection:
        names = list(stranded.last_times(connection, source, store.listed, _NAMED))
    more = f" and {count - len(names):,} more" if count > len(names) else ""
    return (
        f"This source has left the config, and no other gives new readings of its {counted(count, 'asset')}:"
        f" {', '.join(names)}{more}. They are not being watched, and their open incidents stand still."
        " Bring the source back, or retire them with `tankwatch asset retire NAME...`."
    )
