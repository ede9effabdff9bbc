"""`tankwatch verdict`: say what really happened."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.operating import By, IncidentId, Note, acting
from monitor.cli.options import SiteFile

group = typer.Typer(
    no_args_is_help=True, help="Say what was real and what was false, for tankwatch to learn from."
)
RequiredTime = Annotated[str, typer.Option(metavar="TIME", help="ISO 8601, by default in the site's zone.")]


class DateOrderChoice(StrEnum):
    dmy = "dmy"
    mdy = "mdy"


def register(app: typer.Typer) -> None:
    app.add_typer(group, name="verdict")


def _mark(incident: str, real: bool, config: Path, note: str, by: str | None) -> None:
    with acting(config, by) as (operator, _):
        operator.mark(incident, real, note)
    typer.echo(f"Marked as {'real' if real else 'false'}.")


@group.command()
def real(incident: IncidentId, config: SiteFile, note: Note = "", by: By = None) -> None:
    """Mark an incident as real."""
    _mark(incident, True, config, note, by)


@group.command()
def false(incident: IncidentId, config: SiteFile, note: Note = "", by: By = None) -> None:
    """Mark an incident as false."""
    _mark(incident, False, config, note, by)


@group.command()
def event(
    asset: Annotated[str, typer.Argument(metavar="ASSET", help="The asset's name.")],
    config: SiteFile,
    start: RequiredTime,
    end: RequiredTime,
    harmless: Annotated[bool, typer.Option("--false", help="It was harmless, not a real event.")] = False,
    note: Note = "",
    by: By = None,
) -> None:
    """Report an event that raised no incident, by a window that holds it."""
    from monitor.operations.operator import ReportedEvent, check_event
    from monitor.operations.times import entered

    with acting(config, by) as (operator, store):
        window = ReportedEvent(
            asset, entered(start, store.site), entered(end, store.site), not harmless, note
        )
        [verdict] = operator.report([check_event(store, window)])
    typer.echo(f"Saved as verdict {verdict.id}.")


@group.command("import")
def import_events(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Columns: asset, start, end, verdict and note.")
    ],
    config: SiteFile,
    date_order: Annotated[
        DateOrderChoice | None, typer.Option(help="If no date in the file shows it.")
    ] = None,
    by: By = None,
) -> None:
    """Take past events from a CSV or Excel file: all of them, or none if a row is wrong."""
    from monitor.operations import past_events

    with acting(config, by) as (operator, _), file.open("rb") as stream:
        imported = past_events.import_events(
            operator, stream, str(file), date_order.value if date_order else None
        )
    typer.echo(imported.in_words())


@group.command()
def withdraw(
    verdict: Annotated[int, typer.Argument(metavar="NUMBER", help="From `tankwatch show verdicts`.")],
    config: SiteFile,
    note: Note = "",
    by: By = None,
) -> None:
    """Take a verdict back. The audit trail keeps it."""
    with acting(config, by) as (operator, _):
        operator.withdraw(verdict, note)
    typer.echo("Withdrawn.")
