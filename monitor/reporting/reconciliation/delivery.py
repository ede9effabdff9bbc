"""Where a statement goes: three files, and InfluxDB by way of the outbox."""

from pathlib import Path
from tempfile import TemporaryDirectory

from connectors.errors import Unavailable
from monitor.config.site import Site
from monitor.reporting.reconciliation.formats import as_csv, as_html, as_points
from monitor.reporting.reconciliation.periods import Period
from monitor.reporting.reconciliation.statement import Statement
from monitor.reporting.reconciliation.workbook import as_xlsx
from monitor.store import outbox
from monitor.store.books.revisions import Revision
from monitor.store.database import Connection


def file_stem(period: Period, revision: Revision | None = None) -> str:
    """A revision's is no `monthly-*`, so that a script which adds those up counts no month twice."""
    return f"books-{period.label}-r{revision.number}" if revision else f"{period.kind}-{period.label}"


def write_files(statement: Statement, folder: Path) -> list[Path]:
    """Each file appears whole, in place of any earlier one."""
    folder.mkdir(parents=True, exist_ok=True)
    forms = {
        "html": as_html(statement).encode(),
        "csv": as_csv(statement).encode(),
        "xlsx": as_xlsx(statement),
    }
    stem = file_stem(statement.period, statement.revision)
    files = {f"{stem}.{ending}": content for ending, content in forms.items()}
    with TemporaryDirectory(prefix=".draft-", dir=folder) as drafts:
        for name, content in files.items():
            Path(drafts, name).write_bytes(content)
        return [Path(drafts, name).replace(folder / name) for name in files]


def file_away(site: Site, statement: Statement, *, keeping_earlier: bool = False) -> list[Path]:
    """In `reports.folder`. Where readings are damaged, earlier files are the only record of their figures."""
    folder = site.reports.folder
    try:
        for earlier in folder.glob(f"{file_stem(statement.period)}.*") if keeping_earlier else ():
            if not (kept := folder / f"before-damage-{earlier.name}").exists():
                earlier.replace(kept)
        return write_files(statement, folder)
    except OSError as error:
        raise Unavailable(f"cannot write to {folder}: {error.strerror}; check reports.folder") from None


def filed_in(period: Period, folder: Path) -> Path | None:
    return next(folder.glob(f"{file_stem(period)}.*"), None)


def queue_points(connection: Connection, site: Site, statement: Statement) -> None:
    if site.outputs.influxdb and statement.lines:
        outbox.put(connection, outbox.INFLUXDB, "\n".join(as_points(statement)))
