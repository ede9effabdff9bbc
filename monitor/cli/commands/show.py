"""`tankwatch show`: what the console shows, as text or as the API's JSON."""

from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

from monitor.cli.operating import IncidentId, store_of
from monitor.cli.options import AssetOption, LimitOption, OptionalTime, SiteFile
from monitor.cli.printing import ShowFormat, Style, print_views


class IncidentChoice(StrEnum):
    on_show = "on_show"
    unacknowledged = "unacknowledged"
    open = "open"
    shelved = "shelved"
    suppressed = "suppressed"
    cleared = "cleared"
    no_verdict = "no_verdict"
    all = "all"


group = typer.Typer(
    no_args_is_help=True, help="Show assets, incidents, verdicts and health, as the console does."
)


def register(app: typer.Typer) -> None:
    app.add_typer(group, name="show")


@group.command()
def assets(config: SiteFile, style: Style = ShowFormat.text) -> None:
    """Every asset, worst first. Names on probation are only counted."""
    from monitor.cli.text import assets as text
    from monitor.operations.assets import list_assets
    from monitor.operations.register import register_of

    with store_of(config) as store:
        print_views(list_assets(store), style, store.site, text.assets)
        if style is ShowFormat.text:
            for line in text.unwatched(register_of(store, 0)):
                typer.echo(line)


@group.command()
def inventory(config: SiteFile, style: Style = ShowFormat.text) -> None:
    """What each tank holds, its room and the time until its limit, with totals by product."""
    from monitor.cli.text.inventory import inventory_tables
    from monitor.operations.inventory import site as inventory

    with store_of(config) as store:
        print_views(inventory.inventory(store), style, store.site, inventory_tables)


@group.command()
def tank(
    name: Annotated[str, typer.Argument(metavar="TANK", help="The tank's name.")],
    config: SiteFile,
    style: Style = ShowFormat.text,
) -> None:
    """What a tank's balance has learned, and the recent movements that someone should confirm."""
    from monitor.cli.text import assets as text
    from monitor.operations.assets import stored_asset
    from monitor.operations.tanks import one_tank

    with store_of(config) as store:
        print_views(one_tank(store, stored_asset(store, name)), style, store.site, text.tank)


@group.command("register")
def names(config: SiteFile, limit: LimitOption = 100, style: Style = ShowFormat.text) -> None:
    """The names that are not watched: on probation, listed but never heard from, retired, or former."""
    from monitor.cli.text import assets as text
    from monitor.operations.register import register_of

    with store_of(config) as store:
        print_views(register_of(store, limit), style, store.site, text.register)


@group.command()
def readings(
    asset: Annotated[str, typer.Argument(metavar="ASSET", help="The asset's name.")],
    config: SiteFile,
    start: OptionalTime = None,
    end: OptionalTime = None,
    limit: LimitOption = 24,
    style: Style = ShowFormat.text,
) -> None:
    """An asset's readings with their scores: the first from --start on, or else the last."""
    from monitor.cli.text import assets as text
    from monitor.operations.assets import list_readings
    from monitor.operations.times import entered

    with store_of(config) as store:
        first, last = (None if one is None else entered(one, store.site) for one in (start, end))
        found = list_readings(store, asset, first, last, limit)
        print_views(found, style, store.site, partial(text.readings, asset=asset))


@group.command()
def incidents(
    config: SiteFile,
    selection: Annotated[
        IncidentChoice, typer.Argument(metavar="WHICH", help="Which to show.")
    ] = IncidentChoice.on_show,
    asset: AssetOption = None,
    search: Annotated[str, typer.Option(metavar="TEXT", help="Part of the asset's name, in any case.")] = "",
    limit: LimitOption = 1000,
    style: Style = ShowFormat.text,
) -> None:
    """Incidents and their handling. On show are the open ones, and cleared losses not yet acknowledged."""
    from monitor.cli.text import incidents as text
    from monitor.operations.incidents import list_incidents

    with store_of(config) as store:
        found = list_incidents(store, selection.value, asset=asset, search=search, limit=limit)
        print_views(found, style, store.site, text.incidents)


@group.command()
def incident(incident: IncidentId, config: SiteFile, style: Style = ShowFormat.text) -> None:
    """One incident, with its evidence."""
    from monitor.cli.text import incidents as text
    from monitor.operations.incidents import one_incident

    with store_of(config) as store:
        print_views(one_incident(store, incident), style, store.site, text.incident)


@group.command()
def verdicts(config: SiteFile, asset: AssetOption = None, style: Style = ShowFormat.text) -> None:
    """The verdicts in force, newest first."""
    from monitor.cli.text import incidents as text
    from monitor.operations.records import list_verdicts

    with store_of(config) as store:
        print_views(list_verdicts(store, asset), style, store.site, text.verdicts)


@group.command()
def maintenance(
    config: SiteFile, asset: AssetOption = None, limit: LimitOption = 100, style: Style = ShowFormat.text
) -> None:
    """The active and planned maintenance windows, then the latest that are over."""
    from monitor.cli.text.maintenance import window_table
    from monitor.operations.windows import list_windows

    with store_of(config) as store:
        print_views(list_windows(store, asset, limit), style, store.site, window_table)


@group.command()
def tokens(config: SiteFile, style: Style = ShowFormat.text) -> None:
    """The tokens of programs, without their secrets."""
    from monitor.cli.text import system as text
    from monitor.operations.tokens import list_tokens

    with store_of(config) as store:
        print_views(list_tokens(store), style, store.site, text.tokens)


@group.command()
def system(config: SiteFile, style: Style = ShowFormat.text) -> None:
    """Sources, the outbox, and what was wrong with the readings."""
    from monitor.cli.text import system as text
    from monitor.operations import health

    with store_of(config) as store:
        print_views(health.system(store), style, store.site, text.system)
