"""What the operators' commands share. They work on the store, whether or not the daemon runs."""

from __future__ import annotations

import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from connectors.errors import UserError

if TYPE_CHECKING:
    from monitor.config.site import Site
    from monitor.operations.operator import Operator
    from monitor.store.store import Store

IncidentId = Annotated[str, typer.Argument(metavar="ID", help="The incident's id.")]
Note = Annotated[str, typer.Option("--note", metavar="TEXT", help="For the audit trail.", show_default=False)]
By = Annotated[str | None, typer.Option("--by", metavar="NAME", help="Who acts; by default your login name.")]


def store_of(config: Path) -> Store:
    from monitor.config.loader import load_site
    from monitor.store.store import open_store

    return open_store(load_site(config), create=False)


@contextmanager
def acting(config: Path, by: str | None) -> Iterator[tuple[Operator, Store]]:
    from monitor.operations.operator import Operator

    try:
        who = getpass.getuser() if by is None else by
    except (KeyError, OSError):
        raise UserError("this account has no name; say who acts with --by NAME") from None
    with store_of(config) as store:
        yield Operator(store, who, "cli"), store


def end_of(start: int, until: str | None, length: str | None, site: Site) -> int:
    """From `--until` or `--for`."""
    from connectors.settings import parse_duration
    from monitor.clock import span
    from monitor.operations.times import entered

    if (until is None) == (length is None):
        raise UserError("say how long, with either --until TIME or --for LENGTH")
    if until is not None:
        return entered(until, site)
    try:
        return start + span(parse_duration(length))
    except ValueError as error:
        raise UserError(f"--for: {error}") from None
