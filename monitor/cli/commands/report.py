"""`tankwatch report`."""

from collections import Counter
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from connectors.words import counted, printable, some_of
from monitor.cli.operating import store_of
from monitor.cli.options import SiteFile

if TYPE_CHECKING:
    from monitor.reporting.reconciliation.statement import Statement

_LISTED = 20


class PeriodChoice(StrEnum):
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
    period: Annotated[
        PeriodChoice, typer.Option(help="A day or a month, in the site's time zone.")
    ] = PeriodChoice.daily,
    day: DayOption = None,
    out: Folder = None,
) -> None:
    """Reconcile each tank's stock over a day or a month, as HTML, CSV and xlsx."""
    from monitor.reporting.reconciliation.on_demand import hand_over, report_on

    with store_of(config) as store:
        made = report_on(store, period.value, day.date() if day else None)
        tell(made, hand_over(store, made, out or store.site.reports.folder))


def tell(made: "Statement", files: list[Path]) -> None:
    counts = Counter(line["verdict"] for line in made.lines)
    typer.echo(
        f"{made.period.label}: {', '.join(f'{count} {conclusion}' for conclusion, count in counts.items())}."
    )
    for line in made.lines[:_LISTED]:
        if line["verdict"] != "pass":
            typer.echo(printable(f"{line['asset']}: {line['verdict']}. {line['reason']}"))
    if numbers := [ticket["id"] for ticket in made.uncounted]:
        count = counted(len(numbers), "ticket")
        typer.echo(
            printable(f"{count} not counted, as rejected or naming no known tank: {some_of(numbers)}.")
        )
    page, table, workbook = files
    typer.echo(f"Open {page}, or {workbook} in a spreadsheet. {table} is for programs.")


def register(app: typer.Typer) -> None:
    app.command()(report)
