"""A statement as CSV, as HTML and as InfluxDB points."""

import csv
import io
from collections import Counter
from functools import cache, partial
from typing import Any
from zoneinfo import ZoneInfo

from jinja2 import Template

from connectors.sinks.influxdb.points import line as point
from monitor.clock import iso
from monitor.config.display import UnitSettings
from monitor.reporting.charts.pages import environment
from monitor.reporting.reconciliation import columns, wording
from monitor.reporting.reconciliation.columns import COLUMNS
from monitor.reporting.reconciliation.figures import Line
from monitor.reporting.reconciliation.statement import Statement
from monitor.spreadsheet import as_text

_OUTLIERS_SHOWN = 20


def _cells(line: Line) -> dict[str, float | str | None]:
    written: dict[str, Any] = {"time": iso, "names": ", ".join}
    return {
        name: written[column.kind](line[name])
        if column.kind in written and line[name] is not None
        else line[name]
        for name, column in COLUMNS.items()
    }


def as_csv(statement: Statement) -> str:
    period, text = statement.period, io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(("asset", "period", "start", "end", *COLUMNS))
    for line in statement.lines:
        cells = (line["asset"], period.kind, iso(period.start), iso(period.end), *_cells(line).values())
        writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in cells)
    return text.getvalue()


def as_points(statement: Statement) -> list[str]:
    period = statement.period
    return [
        point("tankwatch_report", {"asset": line["asset"], "period": period.kind}, _cells(line), period.start)
        for line in statement.lines
    ]


@cache
def _template(zone: ZoneInfo, units: UnitSettings) -> Template:
    return environment(zone, units, "monitor.reporting.reconciliation").get_template("reconciliation.html")


def page_values(statement: Statement) -> dict[str, Any]:
    """For reconciliation.html, which also needs a `frame` to extend and perhaps an `asset_url`."""
    lines = statement.lines
    outliers = (outlier for line in lines for outlier in line["strangest"])
    return {
        "statement": statement,
        "period": statement.period,
        "columns": columns,
        "figure": partial(wording.figure, statement),
        "heading": partial(wording.heading, statement),
        "ticket_in_words": partial(wording.ticket, statement),
        "total_name": wording.total_name,
        "issue": wording.issue(statement),
        "notes": wording.NOTES,
        "references": sorted({line["reference"] for line in lines}),
        "conclusions": Counter(line["verdict"] for line in lines),
        "strangest": sorted(outliers, key=lambda outlier: -outlier["score"])[:_OUTLIERS_SHOWN],
    }


def as_html(statement: Statement) -> str:
    """One page that needs nothing else."""
    return _template(statement.period.zone, statement.units).render(
        page_values(statement), frame="standalone.html", asset_url=None
    )
