"""`tankwatch movements`: the gauge's figures beside the tickets, and entering tickets."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.operating import By, Note, acting, store_of
from monitor.cli.options import OptionalTime, SiteFile
from monitor.cli.printing import ShowFormat, Style, print_views

if TYPE_CHECKING:
    from monitor.operations.movements.listing import Listing
    from monitor.store.store import Store


class StateChoice(StrEnum):
    matched = "matched"
    pending = "pending"
    undocumented = "undocumented"
    out_of_tolerance = "out_of_tolerance"
    unknown = "unknown"


class TableFormat(StrEnum):
    text = "text"
    json = "json"
    csv = "csv"


group = typer.Typer(no_args_is_help=True, help="Check movements against their tickets, and enter tickets.")
Place = Annotated[str | None, typer.Option("--asset", metavar="NAME", help="Only this tank's or group's.")]
TableStyle = Annotated[TableFormat, typer.Option("--format", help="json and csv give what the API gives.")]
TicketNumber = Annotated[str, typer.Argument(metavar="TICKET", help="The ticket's number.")]
When = Annotated[str, typer.Option(metavar="TIME", help="By default in the site's zone.")]


def register(app: typer.Typer) -> None:
    app.add_typer(group, name="movements")


def _listing(store: Store, asset: str | None, start: str | None, end: str | None) -> Listing:
    from connectors.words import printable, some_of
    from monitor.operations.movements.listing import list_movements
    from monitor.operations.times import entered, shown

    site = store.site
    listing = list_movements(store, asset, *(None if t is None else entered(t, site) for t in (start, end)))
    if start is None:
        typer.echo(f"Since {shown(listing.start, site)}; --start goes further back.", err=True)
    if listing.left_out:
        typer.echo(f"Too late for alerts and books: {printable(some_of(listing.left_out, 10))}.", err=True)
    return listing


@group.command("list")
def list_them(
    config: SiteFile,
    asset: Place = None,
    state: Annotated[StateChoice | None, typer.Option(help="Only those in this state.")] = None,
    start: OptionalTime = None,
    end: OptionalTime = None,
    style: TableStyle = TableFormat.text,
) -> None:
    """Each movement that ended in the period, with the gauge's figure, its tickets' and the difference."""
    from monitor.cli.text import movements as text
    from monitor.operations.views.movements import MatchView
    from monitor.reporting.results.movements_table import movements_csv

    with store_of(config) as store:
        found = _listing(store, asset, start, end).in_state(state.value if state else None)
    if style is TableFormat.csv:
        typer.echo(movements_csv(found[::-1]), nl=False)
    else:
        views = list(map(MatchView.model_validate, found))
        print_views(views, ShowFormat(style), store.site, text.movements)


@group.command()
def totals(
    config: SiteFile,
    asset: Place = None,
    start: OptionalTime = None,
    end: OptionalTime = None,
    style: TableStyle = TableFormat.text,
) -> None:
    """The period's differences, added up by counterparty."""
    from monitor.cli.text import movements as text
    from monitor.inventory.matching.parties import totals_by_party
    from monitor.operations.views.movements import CounterpartyView
    from monitor.reporting.results.movements_table import totals_csv

    with store_of(config) as store:
        found = totals_by_party(_listing(store, asset, start, end).movements)
    if style is TableFormat.csv:
        typer.echo(totals_csv(found), nl=False)
    else:
        views = list(map(CounterpartyView.model_validate, found))
        print_views(views, ShowFormat(style), store.site, text.counterparties)


@group.command()
def ticket(number: TicketNumber, config: SiteFile, style: Style = ShowFormat.text) -> None:
    """Every version of a ticket, with who entered it."""
    from monitor.cli.text import movements as text
    from monitor.operations.movements.entry import ticket_versions

    with store_of(config) as store:
        print_views(ticket_versions(store, number), style, store.site, text.ticket_versions)


@group.command()
def add(
    number: TicketNumber,
    config: SiteFile,
    start: When,
    end: When,
    origin: Annotated[
        str, typer.Option("--from", metavar="NAME", help="A tank, a group, or anyone outside.")
    ],
    destination: Annotated[str, typer.Option("--to", metavar="NAME", help="Likewise.")],
    quantity: Annotated[
        str, typer.Option(metavar="AMOUNT", help="In the site's unit of volume, or as in 25400kg.")
    ],
    density: Annotated[str, typer.Option(metavar="NUMBER", help="Of a mass; by default the tank's.")] = "",
    party: Annotated[str, typer.Option(metavar="NAME", help="The carrier, customer or meter.")] = "",
    correct: Annotated[bool, typer.Option("--correct", help="Replace the ticket of this number.")] = False,
    note: Note = "",
    by: By = None,
) -> None:
    """Enter one ticket, or correct it."""
    values = {"id": number, "start": start, "end": end, "from": origin, "to": destination}
    _type_in(
        config, by, values | {"quantity": quantity, "density": density, "party": party}, note, not correct
    )


@group.command()
def cancel(number: TicketNumber, config: SiteFile, note: Note = "", by: By = None) -> None:
    """Cancel a ticket. Its earlier versions are kept."""
    _type_in(config, by, {"id": number, "quantity": "0"}, note, False)


def _type_in(config: Path, by: str | None, values: dict[str, str], note: str, only_new: bool) -> None:
    from monitor.cli.text import movements as text
    from monitor.operations.movements.entry import ticket_versions, typed, unless_all_rejected

    with acting(config, by) as (operator, store):
        batch = typed(store.site, values)
        unless_all_rejected(operator.enter_tickets(batch, note, only_new=only_new))
        typer.echo("\n".join(text.ticket_versions(ticket_versions(store, batch.tickets[0].id), store.site)))


@group.command("import")
def import_tickets(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="With the columns that `movements` names.")],
    config: SiteFile,
    by: By = None,
) -> None:
    """Take tickets from a file. Rows that are rejected are listed, and the exit status is then 1."""
    from monitor.cli.text import movements as text
    from monitor.ingest.tickets.table import read_tickets

    with acting(config, by) as (operator, store):
        outcome = operator.enter_tickets(read_tickets(file, store.site), file.name)
    typer.echo("\n".join(text.entered(outcome)))
    raise typer.Exit(1 if outcome.rejected else 0)
