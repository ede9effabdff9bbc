"""The views of a span of time under `tankwatch show`: `shift`, `alarms` and `audit`."""

from typing import Annotated, get_args

import typer

from connectors.errors import UserError
from monitor.cli.commands.show import group
from monitor.cli.operating import store_of
from monitor.cli.options import AssetOption, LimitOption, OptionalTime, SiteFile
from monitor.cli.printing import ShowFormat, Style, print_views


def register(_app: typer.Typer) -> None:
    for command in (shift, alarms, audit):
        group.command()(command)


def shift(
    config: SiteFile,
    back: Annotated[int, typer.Option(min=0, max=10_000, metavar="N", help="1 is the shift before.")] = 0,
    start: OptionalTime = None,
    end: OptionalTime = None,
    limit: LimitOption = 1000,
    style: Style = ShowFormat.text,
) -> None:
    """What was raised, done and left in the present shift, an earlier one, or any span."""
    from monitor.cli.text import shift as text
    from monitor.operations.shift.summary import shift_summary

    with store_of(config) as store:
        print_views(shift_summary(store, back, start, end, limit), style, store.site, text.shift)


def alarms(
    config: SiteFile, start: OptionalTime = None, end: OptionalTime = None, style: Style = ShowFormat.text
) -> None:
    """Alarm figures beside the guide values of ISA-18.2, by default of the last 30 days."""
    from monitor.cli.text import shift as text
    from monitor.operations.shift.alarms import alarm_figures

    with store_of(config) as store:
        print_views(alarm_figures(store, start, end), style, store.site, text.alarms)


def audit(
    config: SiteFile,
    asset: AssetOption = None,
    search: Annotated[str, typer.Option(metavar="TEXT", help="Part of an asset's name.")] = "",
    who: Annotated[str, typer.Option(metavar="NAME", help="Only this person's.")] = "",
    action: Annotated[str | None, typer.Option(metavar="NAME", help="Such as acknowledge or shelve.")] = None,
    incident: Annotated[str | None, typer.Option(metavar="ID", help="Only this incident's.")] = None,
    start: OptionalTime = None,
    end: OptionalTime = None,
    limit: LimitOption = 1000,
    style: Style = ShowFormat.text,
) -> None:
    """Who did what, newest first."""
    from monitor.cli.text import shift as text
    from monitor.operations.records import audit_trail
    from monitor.store.operators.audit import Action

    known: dict[str | None, Action] = {name: name for name in get_args(Action)}
    if action is not None and action not in known:
        raise UserError(f"there is no action {action!r:.60}; choose one of {', '.join(get_args(Action))}")
    with store_of(config) as store:
        found = audit_trail(
            store,
            asset=asset,
            incident=incident,
            search=search,
            who=who,
            action=known.get(action),
            start=start,
            end=end,
            limit=limit,
        )
        print_views(found, style, store.site, text.audit)
