"""`tankwatch books`: close a month, and read its revisions."""

from typing import Annotated

import typer

from connectors.words import printable
from monitor.cli.commands.report import Folder, tell
from monitor.cli.operating import By, Note, acting, store_of
from monitor.cli.options import SiteFile

group = typer.Typer(no_args_is_help=True, help="Close a month's books, and read their revisions.")
Month = Annotated[str, typer.Argument(metavar="MONTH", help="Such as 2025-03.", show_default=False)]


def register(app: typer.Typer) -> None:
    app.add_typer(group, name="books")


@group.command()
def close(month: Month, config: SiteFile, note: Note = "", by: By = None) -> None:
    """Close a month that is over and settled. This stores revision 1, and cannot be undone."""
    from monitor.operations.books import close_month
    from monitor.reporting.reconciliation.closing import draft_of
    from monitor.reporting.reconciliation.delivery import file_away
    from monitor.reporting.reconciliation.periods import month_named
    from monitor.reporting.reconciliation.revising import stored_statement

    with acting(config, by) as (operator, store):
        statement = stored_statement(store, close_month(operator, draft_of(store, month_named(month)), note))
        typer.echo("Closed as revision 1.")
        tell(statement, file_away(store.site, statement))


@group.command(name="list")
def list_them(config: SiteFile) -> None:
    """List the revisions of every closed month."""
    from monitor.operations.books import list_revisions
    from monitor.reporting.reconciliation.revising import stored_statement
    from monitor.reporting.reconciliation.wording import issue

    with store_of(config) as store:
        statements = (stored_statement(store, revision) for revision in list_revisions(store))
        lines = [printable(f"{statement.title}. {issue(statement)}") for statement in statements]
    typer.echo("\n".join(lines) or "No month has been closed.")


@group.command()
def export(
    month: Month,
    config: SiteFile,
    revision: Annotated[int | None, typer.Option(metavar="NUMBER", help="By default the latest.")] = None,
    out: Folder = None,
) -> None:
    """Write a revision of a closed month as HTML, CSV and xlsx."""
    from monitor.operations.books import one_revision
    from monitor.reporting.reconciliation.delivery import write_files
    from monitor.reporting.reconciliation.periods import month_named
    from monitor.reporting.reconciliation.revising import stored_statement

    with store_of(config) as store:
        statement = stored_statement(store, one_revision(store, f"{month_named(month):%Y-%m}", revision))
        tell(statement, write_files(statement, out or store.site.reports.folder))
