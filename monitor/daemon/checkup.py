"""Try each source and output of a config, consuming nothing and paging nobody."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from connectors.errors import Unavailable, UserError
from connectors.sinks.influxdb import InfluxSettings
from connectors.sources.registry import AnySource
from monitor.config.notifications import AnyNotification
from monitor.config.site import Site
from monitor.notify.wording import test_notice
from monitor.store.database import Database
from monitor.store.format import FORMAT, stored_format


@dataclass(frozen=True)
class Finding:
    part: str
    ok: bool
    text: str


def check_all(site: Site, send_test: bool = False) -> Iterator[Finding]:
    checks: dict[str, Callable[[], str]] = {"store": partial(_store, site)}
    checks |= {f"source {source.name}": partial(_source, site, source) for source in site.sources}
    if site.outputs.influxdb:
        checks["output influxdb"] = partial(_influxdb, site.outputs.influxdb)
    for entry in site.notifications:
        checks[f"notification {entry.name}"] = partial(_send_test, entry) if send_test else entry.check
    for part, check in checks.items():
        try:
            yield Finding(part, True, check())
        except (Unavailable, UserError) as error:
            yield Finding(part, False, str(error))


def _store(site: Site) -> str:
    with closing(Database(site.store.get_secret_value())) as database:
        found = stored_format(database)
    if database.file and not database.file.parent.is_dir():
        raise UserError(f"the folder {database.file.parent} does not exist; create it, or change `store`")
    if found is None:
        return f"{database.name} will be made at the first run"
    return f"{database.name}, format {found}" + (f", will be migrated to {FORMAT}" if found < FORMAT else "")


def _source(site: Site, settings: AnySource) -> str:
    layout = site.readings_of(settings)
    if not layout.time:
        raise UserError("the daemon needs each reading's time; name its column in readings.time")
    with closing(settings.open(layout)) as source:
        return source.check()


def _influxdb(settings: InfluxSettings) -> str:
    with closing(settings.open()) as sink:
        return sink.check()


def _send_test(entry: AnyNotification) -> str:
    entry.send(test_notice())
    return "a test message was sent"
