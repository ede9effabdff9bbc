"""Where a report goes: two files, and InfluxDB by way of the outbox."""

from pathlib import Path
from tempfile import TemporaryDirectory

from monitor.config.site import Site
from monitor.reporting.reconciliation.formats import as_csv, as_html, as_points
from monitor.reporting.reconciliation.reconcile import Report
from monitor.store import outbox
from monitor.store.database import Connection


def file_stem(report: Report) -> str:
    return f"{report.period.kind}-{report.period.label}"


def write_files(report: Report, folder: Path) -> list[Path]:
    """Each file appears whole, in place of any earlier one."""
    folder.mkdir(parents=True, exist_ok=True)
    stem = file_stem(report)
    texts = {f"{stem}.html": as_html(report), f"{stem}.csv": as_csv(report)}
    with TemporaryDirectory(prefix=".draft-", dir=folder) as drafts:
        for name, text in texts.items():
            Path(drafts, name).write_text(text, encoding="utf-8", newline="")
        return [Path(drafts, name).replace(folder / name) for name in texts]


def queue_points(connection: Connection, site: Site, report: Report) -> None:
    if site.outputs.influxdb and report.tanks:
        outbox.put(connection, outbox.INFLUXDB, "\n".join(as_points(report)))
