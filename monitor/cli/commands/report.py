"""`tankwatch report`."""

from collections import Counter
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from connectors.words import printable
from monitor.cli.operating import store_of
from monitor.cli.options import SiteFile

_LISTED = 20


class Length(StrEnum):
    daily = "daily"
    monthly = "monthly"


DayOption = Annotated[
    datetime | None,
    typer.Option(
        "--date",
        formats=["%Y-%m-%d", "%Y-%m"],
        metavar="DATE",
        help="A day in the period, such as 2025-03-31; by default the latest complete period.",
    ),
]
Folder = Annotated[
    Path | None,
    typer.Option("--out", "-o", metavar="DIR", help="Folder for the files; by default reports.folder."),
]


def report(
    config: SiteFile,
    period: Annotated[Length, typer.Option(help="A day or a month, in the site's time zone.")] = Length.daily,
    day: DayOption = None,
    out: Folder = None,
) -> None:
    """Reconcile each tank's stock over a day or a month, as HTML and CSV."""
    from monitor.reporting.reconciliation.on_demand import hand_over, report_on

    with store_of(config) as store:
        made = report_on(store, period.value, day.date() if day else None)
        page, table = hand_over(store, made, out or store.site.reports.folder)
    counts = Counter(tank.conclusion for tank in made.tanks)
    typer.echo(
        f"{made.period.label}: {', '.join(f'{count} {conclusion}' for conclusion, count in counts.items())}."
    )
    for tank in made.tanks[:_LISTED]:
        if tank.conclusion != "pass":
            typer.echo(f"{printable(tank.asset)}: {tank.conclusion}. {tank.reason}")
    typer.echo(f"Open {page}, or {table} for the figures.")


def register(app: typer.Typer) -> None:
    app.command()(report)
