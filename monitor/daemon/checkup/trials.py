"""Try each source and output of a config, consuming nothing and paging nobody."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial

from connectors.errors import Unavailable, UserError
from connectors.formats.names import Columns
from connectors.sinks.influxdb.settings import InfluxSettings
from connectors.sources.base import Checked
from connectors.sources.registry import AnySource, open_source
from connectors.words import counted, printable
from monitor.config.notifications import AnyNotification
from monitor.config.site import Site
from monitor.daemon.checkup.config import check_changes
from monitor.daemon.checkup.result import CheckResult
from monitor.daemon.checkup.routes import check_routes
from monitor.daemon.checkup.sample import understood
from monitor.daemon.checkup.tickets import check_tickets
from monitor.daemon.notifications.wording import test_notice
from monitor.ingest.capacity_tables import assets_with_tables
from monitor.ingest.intake import Intake
from monitor.inventory.stock import Gauging
from monitor.store.database import Database
from monitor.store.format import FORMAT, stored_format
from monitor.store.room import room_of, try_writing


def check_layouts(site: Site) -> None:
    """Some keys prove wrong only when the readers of fields and tags are made of them."""
    for layout in [site.readings_of(source) for source in site.reading_sources] or [site.readings]:
        Intake(site, layout)


def check_all(site: Site, send_test: bool = False) -> Iterator[CheckResult]:
    yield from _capacity_tables(site)
    seen: list[Checked] = []
    try:
        yield from _store(site)
    except (Unavailable, UserError) as error:
        yield CheckResult("store", "FAILED", str(error))
    for source in site.reading_sources:
        try:
            yield _source(site, source, seen)
        except (Unavailable, UserError) as error:
            yield CheckResult(f"source {source.name}", "FAILED", str(error))
    checks: dict[str, Callable[[], str]] = {}
    if site.outputs.influxdb:
        checks["output influxdb"] = partial(_influxdb, site.outputs.influxdb)
    for entry in site.notifications:
        checks[f"notification {entry.name}"] = partial(_send_test, entry) if send_test else entry.check
    for part, check in checks.items():
        try:
            yield CheckResult(part, "ok", check())
        except (Unavailable, UserError) as error:
            yield CheckResult(part, "FAILED", str(error))
    yield from check_routes(site)
    if not site.sources:
        yield CheckResult("no sources", "note", "enough for replay and scan, but `tankwatch run` needs one")
    yield from _absent_columns(site, seen)
    yield from check_tickets(site)
    yield from check_changes(site)


def _capacity_tables(site: Site) -> Iterator[CheckResult]:
    try:
        assets = assets_with_tables(site)
    except UserError as error:
        yield CheckResult("table", "FAILED", str(error))
        return
    for asset in assets:
        part = printable(f"table {asset or ''}".strip())
        try:
            if table := Gauging.of(site, asset).table:
                low, high = map(site.units.level, table.levels[[0, -1]])
                yield CheckResult(
                    part, "ok", f"from {low} to {high}, holding {site.units.volume(table.capacity)}"
                )
        except UserError as error:
            yield CheckResult(part, "FAILED", str(error))


def _absent_columns(site: Site, seen: Sequence[Checked]) -> Iterator[CheckResult]:
    """A field may come from any one source, so it is surely wrong only when each has shown all it has."""
    columns = Columns(list(dict.fromkeys(name for found in seen for name in found.columns)))
    sure = sum(found.complete for found in seen) == len(site.reading_sources)
    for name in site.field_names if columns.names else ():
        field = site.field(name)
        own = (asset.fields[name].column for asset in site.assets.values() if name in asset.fields)
        if not any(map(columns.called, filter(None, (name, field.column, *own)))):
            column = field.column or name
        elif field.quality and not columns.called(field.quality):
            column = field.quality
        else:
            continue
        lack = "no source has a column" if sure else "the rows that were tried have no column"
        text = f"{lack} {column}; {columns.hint(column)}"
        yield CheckResult(f"field {name}", "FAILED" if sure else "note", text)


def _store(site: Site) -> Iterator[CheckResult]:
    with closing(Database(site.store.get_secret_value())) as database:
        if database.file and not database.file.parent.is_dir():
            raise UserError(f"the folder {database.file.parent} does not exist; create it, or change `store`")
        room = room_of(database)
        if room.is_full:
            raise Unavailable(room.problem)
        if (found := stored_format(database)) == FORMAT:
            try_writing(database)
    if found is None:
        text = f"{database.name} will be made at the first run"
    else:
        text = f"{database.name}, format {found}" + (
            f", will be migrated to {FORMAT}" if found < FORMAT else ""
        )
    yield CheckResult("store", "ok", text)
    if room.problem:
        yield CheckResult("store", "note", room.problem)


def _source(site: Site, settings: AnySource, seen: list[Checked]) -> CheckResult:
    layout = site.readings_of(settings)
    if not layout.time:
        raise UserError("the daemon needs each reading's time; name its column in readings.time")
    with closing(open_source(settings, layout)) as source:
        found = source.check()
    # Where tags lead to the fields, the columns say nothing about them.
    if not layout.tagged:
        seen.append(found)
    said = [found.summary, *filter(None, [found.outage])]
    if found.sample is not None:
        readings, notes = understood(site, layout, found.sample)
        said += [counted(len(readings), "reading"), *notes]
    return CheckResult(f"source {settings.name}", "note" if found.outage else "ok", "; ".join(said))


def _influxdb(settings: InfluxSettings) -> str:
    from connectors.sinks.influxdb.writer import InfluxWriter

    with closing(InfluxWriter(settings)) as sink:
        return sink.check()


def _send_test(entry: AnyNotification) -> str:
    if missed := entry.send(test_notice()):
        raise Unavailable(missed)
    return "a test message was sent"
