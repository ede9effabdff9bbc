"""A report as CSV, as HTML and as InfluxDB points."""

import csv
import io
import math
from collections import Counter
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

from jinja2 import Template

from connectors.sinks.influxdb.points import line
from monitor.alerts.wording import reference_of
from monitor.clock import iso
from monitor.config.display import UnitSettings
from monitor.reporting.charts.pages import environment
from monitor.reporting.reconciliation.reconcile import Report, TankReport
from monitor.spreadsheet import as_text

# The columns of the CSV file after `asset`, `period`, `start` and `end`, and the fields of a point.
FIGURES = (
    # The conclusion.
    "verdict",
    "opening_m3",
    "received_m3",
    "shipped_m3",
    "closing_m3",
    "expected_m3",
    "unexplained_m3",
    "unexplained_t",
    "detectable_m3_per_day",
    "judged_percent",
    "readings",
    "outliers",
    "highest_score",
    "reason",
    "inferred_m3",
    "unconfirmed_m3",
    "unjudged",
)
_OUTLIERS_SHOWN = 20


def figures(report: Report, tank: TankReport) -> dict[str, float | int | str | None]:
    """None for what is not known."""
    values: dict[str, float | int | str | None] = {
        "verdict": tank.conclusion,
        "reason": tank.reason,
        "unjudged": tank.lapse and tank.lapse.reason.name.lower(),
        "readings": tank.domain.readings,
        "outliers": tank.domain.outliers,
        "highest_score": tank.domain.highest_score,
    }
    if account := tank.account:
        values |= {
            "opening_m3": account.opening,
            "received_m3": account.received,
            "shipped_m3": account.shipped,
            "inferred_m3": account.inferred,
            "unconfirmed_m3": account.unconfirmed,
            "closing_m3": account.closing,
            "expected_m3": account.expected,
            "unexplained_m3": account.unexplained,
            "unexplained_t": account.unexplained * account.density,
            "detectable_m3_per_day": account.detectable,
            "judged_percent": 100 * account.judged_time / (report.period.end - report.period.start),
        }
    return {name: _to_the_litre(values.get(name)) for name in FIGURES}


def _to_the_litre(value: float | int | str | None) -> float | int | str | None:
    if not isinstance(value, float):
        return value
    # Adding zero turns -0.0 into 0.0.
    return round(value, 3) + 0.0 if math.isfinite(value) else None


def as_csv(report: Report) -> str:
    period, text = report.period, io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(("asset", "period", "start", "end", *FIGURES))
    for tank in report.tanks:
        key = (as_text(tank.asset), period.kind, iso(period.start), iso(period.end))
        writer.writerow((*key, *figures(report, tank).values()))
    return text.getvalue()


def as_points(report: Report) -> list[str]:
    period = report.period
    return [
        line(
            "tankwatch_report",
            {"asset": tank.asset, "period": period.kind},
            figures(report, tank),
            period.start,
        )
        for tank in report.tanks
    ]


@cache
def _template(zone: ZoneInfo, units: UnitSettings) -> Template:
    return environment(zone, units, "monitor.reporting.reconciliation").get_template("reconciliation.html")


def page_values(report: Report) -> dict[str, Any]:
    """For reconciliation.html, which also needs a `frame` to extend and perhaps an `asset_url`."""
    references = {tank.asset: reference_of(report.site, tank.asset) for tank in report.tanks}
    outliers = (outlier for tank in report.tanks for outlier in tank.domain.strangest)
    return {
        "period": report.period,
        "rows": [
            {"asset": tank.asset, "reference": references[tank.asset], **figures(report, tank)}
            for tank in report.tanks
        ],
        "references": sorted(set(references.values())),
        "to_confirm": {
            tank.asset: tank.account.to_confirm
            for tank in report.tanks
            if tank.account and tank.account.to_confirm
        },
        "conclusions": Counter(tank.conclusion for tank in report.tanks),
        "strangest": sorted(outliers, key=lambda outlier: -outlier.score)[:_OUTLIERS_SHOWN],
    }


def as_html(report: Report) -> str:
    """One page that needs nothing else."""
    return _template(report.period.zone, report.site.units).render(
        page_values(report), frame="standalone.html", asset_url=None
    )
