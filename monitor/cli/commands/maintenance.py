"""`tankwatch maintenance`: plan and end windows."""

from typing import Annotated

import typer

from connectors.words import printable
from monitor.cli.operating import By, Note, acting, end_of
from monitor.cli.options import Length, OptionalTime, SiteFile

group = typer.Typer(
    no_args_is_help=True, help="Plan or end a maintenance window. `show maintenance` lists them."
)


def register(app: typer.Typer) -> None:
    app.add_typer(group, name="maintenance")


@group.command()
def plan(
    asset: Annotated[str, typer.Argument(metavar="NAME", help="An asset or a group.")],
    config: SiteFile,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What is being done.")],
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="ISO 8601, in the site's zone; by default now.")
    ] = None,
    until: OptionalTime = None,
    length: Length = None,
    out_of_service: Annotated[
        bool, typer.Option("--out-of-service", help="Look for no loss, and start its books anew afterwards.")
    ] = False,
    by: By = None,
) -> None:
    """Page nobody for what is raised in it. What is still open at its end, and any loss, comes back."""
    from monitor.operations import maintenance
    from monitor.operations.times import entered
    from monitor.operations.wording import window_outcome
    from monitor.store.database import now

    with acting(config, by) as (operator, store):
        first = now() if start is None else entered(start, store.site)
        last = end_of(first, until, length, store.site)
        window = maintenance.plan(operator, asset, first, last, reason, out_of_service=out_of_service)
    typer.echo(printable(window_outcome(window, store.site)))


@group.command()
def end(
    number: Annotated[int, typer.Argument(metavar="NUMBER", help="The window's number.")],
    config: SiteFile,
    note: Note = "",
    by: By = None,
) -> None:
    """End an active window now, which returns its assets to service, or cancel a planned one."""
    from monitor.operations import maintenance
    from monitor.operations.wording import window_outcome

    with acting(config, by) as (operator, store):
        window = maintenance.end(operator, number, note)
    typer.echo(printable(window_outcome(window, store.site)))
