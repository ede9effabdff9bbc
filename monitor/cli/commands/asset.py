"""`tankwatch asset`: retire, reinstate, delete, rename and merge assets, with their history."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from connectors.errors import UserError
from connectors.words import printable
from monitor.cli.operating import By, Note, acting
from monitor.cli.options import SiteFile

if TYPE_CHECKING:
    from monitor.operations.registrar import Order
    from monitor.operations.views.register import Verb

group = typer.Typer(no_args_is_help=True, help="Retire, reinstate, delete, rename or merge assets.")
Names = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME]...", help="The assets' names.", show_default=False)
]
Pairs = Annotated[list[str], typer.Argument(metavar="OLD NEW...", help="One pair of names, or several.")]
Pattern = Annotated[
    str, typer.Option("--pattern", metavar="GLOB", help="All that match, as in 'TEST*'.", show_default=False)
]
OnProbation = Annotated[bool, typer.Option("--on-probation", help="All that are on probation.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
_CHOOSING: dict[Verb, str] = {
    "retire": "Stop watching assets, and close their incidents as unresolved. Their history is kept.",
    "reinstate": "Watch retired assets again.",
    "delete": "Remove assets with their readings, incidents and verdicts, for good.",
}
_MOVING: dict[Verb, str] = {
    "rename": "Give each OLD the name NEW, with its history.",
    "merge": "Add the history of each OLD to that of the asset NEW, for good.",
}


def register(app: typer.Typer) -> None:
    for verb in _CHOOSING:
        _add_choosing(verb)
    for verb in _MOVING:
        _add_moving(verb)
    app.add_typer(group, name="asset")


def _add_choosing(verb: Verb) -> None:
    @group.command(verb, help=_CHOOSING[verb])
    def command(
        config: SiteFile,
        names: Names = None,
        pattern: Pattern = "",
        on_probation: OnProbation = False,
        yes: Yes = False,
        note: Note = "",
        by: By = None,
    ) -> None:
        from monitor.operations.registrar import Order

        _carry_out(
            config, Order(verb, names or (), pattern, on_probation), yes or verb == "reinstate", note, by
        )


def _add_moving(verb: Verb) -> None:
    @group.command(verb, help=_MOVING[verb])
    def command(names: Pairs, config: SiteFile, yes: Yes = False, note: Note = "", by: By = None) -> None:
        from monitor.operations.registrar import Order

        if len(names) % 2:
            raise UserError("give the names in pairs: each asset, and then the name that it goes to")
        _carry_out(config, Order(verb, pairs=list(zip(names[::2], names[1::2], strict=True))), yes, note, by)


def _carry_out(config: Path, order: Order, yes: bool, note: str, by: str | None) -> None:
    from monitor.daemon.jobs.retiring import close_unwatched
    from monitor.operations.registrar import carry_out, plan

    with acting(config, by) as (operator, store):
        planned = plan(store, order)
        typer.echo("\n".join(map(printable, planned.effects)))
        if not (yes or _is_confirmed()):
            raise UserError("nothing was changed; answer yes, or give --yes")
        carry_out(store, operator, order, note, planned.seal)
        close_unwatched(store)
    typer.echo("Done.")


def _is_confirmed() -> bool:
    try:
        return typer.confirm("Go ahead?")
    except typer.Abort:
        return False
