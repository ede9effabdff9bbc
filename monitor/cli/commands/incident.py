"""`tankwatch incident`: act on one."""

from typing import Annotated

import typer

from monitor.cli.operating import By, IncidentId, Note, acting, end_of
from monitor.cli.options import Length, OptionalTime, SiteFile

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
    until: OptionalTime = None,
    length: Length = None,
    note: Note = "",
    by: By = None,
) -> None:
    """Set an open incident aside. If it is still open when the time is up, it comes back."""
    from monitor.operations.times import shown
    from monitor.store.database import now

    with acting(config, by) as (operator, store):
        end = end_of(now(), until, length, store.site)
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
