"""`tankwatch incident`: act on one."""

from typing import Annotated

import typer

from connectors.errors import UserError
from monitor.cli.operating import By, IncidentId, Note, acting
from monitor.cli.options import SiteFile
from monitor.clock import span

group = typer.Typer(no_args_is_help=True, help="Acknowledge, shelve or accept an incident.")


def register(app: typer.Typer) -> None:
    app.add_typer(group, name="incident")


@group.command()
def acknowledge(
    incidents: Annotated[list[str], typer.Argument(metavar="ID...", help="The incidents' ids.")],
    config: SiteFile,
    note: Note = "",
    by: By = None,
) -> None:
    """Say that you have seen it. A cleared loss stays on show until someone does."""
    with acting(config, by) as (operator, _):
        operator.acknowledge(incidents, note)
    typer.echo("Acknowledged.")


@group.command()
def shelve(
    incident: IncidentId,
    config: SiteFile,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="ISO 8601, by default in the site's zone.")
    ] = None,
    length: Annotated[str | None, typer.Option("--for", metavar="LENGTH", help="Such as 8h or 3d.")] = None,
    note: Note = "",
    by: By = None,
) -> None:
    """Set an open incident aside. If it is still open when the time is up, it comes back."""
    from connectors.settings import parse_duration
    from monitor.operations.times import entered, shown
    from monitor.store.database import now

    if (until is None) == (length is None):
        raise UserError("say how long, with either --until TIME or --for LENGTH")
    with acting(config, by) as (operator, store):
        try:
            end = now() + span(parse_duration(length)) if until is None else entered(until, store.site)
        except ValueError as error:
            raise UserError(f"--for: {error}") from None
        operator.shelve(incident, end, note)
    typer.echo(f"Shelved until {shown(end, store.site)}.")


@group.command()
def unshelve(incident: IncidentId, config: SiteFile, note: Note = "", by: By = None) -> None:
    """End the shelving early."""
    with acting(config, by) as (operator, _):
        operator.unshelve(incident, note)
    typer.echo("Taken off the shelf.")


@group.command()
def accept(incident: IncidentId, config: SiteFile, note: Note = "", by: By = None) -> None:
    """Accept a changed setting, state or readings as the new normal, or a silent asset as out of service."""
    from monitor.operations.wording import ACTION_NAMES

    with acting(config, by) as (operator, _):
        action = operator.accept(incident, note)
    typer.echo(f"{ACTION_NAMES[action]}. The daemon clears it, at its next start if it is not running.")
