"""What a config will do to each open incident, found by rebuilding its model in memory."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from connectors.words import some_of
from monitor.alerts.handover import stands_still
from monitor.alerts.incident import Incident
from monitor.alerts.registry import is_about_asset
from monitor.alerts.rules.limit import is_removed
from monitor.alerts.wording import KIND_NAMES, severity
from monitor.config.changes import Changes
from monitor.daemon.config_doubts import bearing_on
from monitor.daemon.judging.recovery import recover
from monitor.daemon.reconfiguring import of_removed_sources
from monitor.engine.fleet import Fleet
from monitor.engine.settlement.register import abandoned
from monitor.engine.snapshot import unpack
from monitor.store import incidents
from monitor.store.feedback import origins
from monitor.store.settlement import states
from monitor.store.store import Store

# The worst assets are tried until they have taken this many readings, which is a few seconds' work.
_MOST_REPLAYED, _MOST_TRIED = 200_000, 25

_CLOSED = "will be closed as unresolved, and whoever was paged is told"
_STILL = "will stand still, and be closed as unresolved unless the rebuilt model finds it within a week"
_STRANDED = "will stand still until a source gives readings again"
_UNLISTED = "will stand still until its asset is listed"
_UNTRIED = "will go on if it is found again, and otherwise be closed as unresolved"
_DOUBTED = "will stay open; if it stops showing soon after this change, it is closed as unresolved"
_STAYS = "will stay open"
_RAISED = "will be raised by the rebuilt model"
_FATES = (_CLOSED, _STILL, _STRANDED, _UNLISTED, _UNTRIED, _DOUBTED, _STAYS, _RAISED)


@dataclass(frozen=True)
class Upheaval:
    # Assets.
    rebuilt: Collection[str]
    stranded: Collection[str]
    unlisted: Collection[str]
    # Pools that leave the config, and those that are judged anew.
    abandoned: Sequence[str]
    resettled: Sequence[str]
    changes: Changes | None


def check_incidents(store: Store, upheaval: Upheaval) -> Iterator[tuple[str, str]]:
    """A line for each fate. Incidents that nothing happens to are left out."""
    fates: dict[str, tuple[Incident, str]] = {}
    for incident, fate in _fates(store, upheaval):
        fates.setdefault(incident.id, (incident, fate))
    named = defaultdict(list)
    for incident, fate in sorted(fates.values(), key=lambda pair: severity(pair[0])):
        named[fate].append(f"{KIND_NAMES[incident.kind].lower()} on {incident.asset}")
    for fate in filter(named.get, _FATES):
        yield "incidents", f"{some_of(named[fate], 5)}{':' if len(named[fate]) == 1 else ': each'} {fate}"


def _fates(store: Store, upheaval: Upheaval) -> Iterator[tuple[Incident, str]]:
    """The first that is given for an incident holds."""
    site, changes = store.site, upheaval.changes
    with store.reading() as connection:
        still_open = sorted(incidents.find(connection, incidents.IS_OPEN), key=severity)
        yield from ((one, _CLOSED) for one in of_removed_sources(connection, site))
        yield from ((one, _CLOSED) for one in still_open if is_removed(site, one))
        for pools, fate in ((upheaval.abandoned, _CLOSED), (upheaval.resettled, _UNTRIED)):
            for state in filter(None, (states.load(connection, pool) for pool in pools if still_open)):
                yield from ((one.incident, fate) for one in abandoned(unpack(state.snapshot)["register"], 0))
    of_assets = [one for one in still_open if is_about_asset(one.kind, one.priority)]
    doubted = {one.id for one in of_assets if changes and bearing_on(site, one, changes.of(one.asset))}
    names = dict.fromkeys(one.asset for one in of_assets if one.asset in upheaval.rebuilt)
    yield from ((one, _UNLISTED) for one in of_assets if one.asset in upheaval.unlisted)
    yield from ((one, _STRANDED) for one in of_assets if one.asset in upheaval.stranded)
    for incident, fate in _after_rebuilding(store, list(names)):
        yield incident, _DOUBTED if fate == _STAYS and incident.id in doubted else fate
    yield from ((one, _DOUBTED) for one in of_assets if one.id in doubted)


def _after_rebuilding(store: Store, names: Sequence[str]) -> Iterator[tuple[Incident, str]]:
    replayed = 0
    for tried, name in enumerate(names):
        if tried < _MOST_TRIED and replayed < _MOST_REPLAYED and (record := store.asset(name)):
            fleet = Fleet(store.site)
            recovery = recover(store, fleet, record)
            replayed += recovery.replayed
            yield from ((c.incident, _RAISED if c.state == "raised" else _CLOSED) for c in recovery.changes)
            yield from ((one, _STILL if stands_still(one) else _STAYS) for one in fleet.status(name).open)
        else:
            with store.reading() as connection:
                untried = origins.open_detected(connection, name)
            has_balance = bool(store.site.inventory_of(name))
            yield from ((one, _UNTRIED if has_balance or one.lost_m3 is None else _CLOSED) for one in untried)
