"""What is urgent, and would fall between the channels' filters."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress

from connectors.errors import Unavailable, UserError
from connectors.words import printable, some_of
from monitor.alerts.registry import KINDS, LOSSES
from monitor.config.site import Site
from monitor.daemon.checkup.result import CheckResult
from monitor.daemon.notifications.routing import carries
from monitor.ingest.probation import listed_assets
from monitor.store.database import Database
from monitor.store.format import stored_format
from monitor.store.register import names
from monitor.store.store import Store

# The kinds on an asset that can be of high priority.
_URGENT = [kind for kind in KINDS if kind in LOSSES or kind in ("limit", "sensor_fault")]
# Stands for the assets that the config does not name. No asset has an empty name.
_UNNAMED = ""
# The first format of the store that keeps former names.
_RENAMING = 7


def check_routes(site: Site) -> Iterator[CheckResult]:
    if not site.notifications:
        return
    stored, former = _stored_names(site)
    known = listed_assets(site).union(site.groups, stored, former)
    for channel in site.notifications:
        if unknown := [name for name in channel.assets or () if name not in known]:
            text = f"neither the config nor the store knows {some_of(unknown)}; correct it under assets"
            yield CheckResult(printable(f"notification {channel.name}"), "note", printable(text))
    for gap in _gaps(site, former):
        yield CheckResult("notifications", "note", printable(gap))


def _stored_names(site: Site) -> tuple[list[str], dict[str, str]]:
    """The present names and the former ones. The line on the store has said why it cannot be read."""
    with suppress(Unavailable, UserError), closing(Database(site.store.get_secret_value())) as database:
        if found := stored_format(database):
            with Store(database, site).reading() as connection:
                return names.stored(connection), names.former(connection) if found >= _RENAMING else {}
    return [], {}


def _gaps(site: Site, former: Mapping[str, str]) -> Iterator[str]:
    if not any("high" in one.priorities and not one.escalate_after for one in site.notifications):
        yield "no channel is told at once of high priority; give one that priority and no escalate_after"
    if not any("high" in one.priorities for one in site.notifications):
        return
    named = listed_assets(site).union(*(one.assets or () for one in site.notifications))
    assets = sorted({former.get(name, name) for name in named}) + (
        [] if site.daemon.only_listed_assets else [_UNNAMED]
    )
    by_kinds = defaultdict(list)
    for asset in assets:
        missed = (
            kind
            for kind in _URGENT
            if not any(carries(site, former, one, asset, kind, "high") for one in site.notifications)
        )
        by_kinds[", ".join(missed)].append(asset)
    for kinds, own in by_kinds.items():
        if kinds:
            where = "any asset" if len(by_kinds) == 1 and _UNNAMED in own else _listed(own)
            yield f"no channel carries {kinds} on {where}; widen a channel's kinds, assets or groups"


def _listed(assets: list[str]) -> str:
    unnamed = "assets that no channel names" if _UNNAMED in assets else ""
    return " or on ".join(filter(None, (some_of([name for name in assets if name]), unnamed)))
