"""`tankwatch token`: issue or revoke one."""

from enum import StrEnum
from typing import Annotated

import typer

from monitor.cli.operating import By, Note, acting
from monitor.cli.options import OptionalTime, SiteFile


class RoleChoice(StrEnum):
    viewer = "viewer"
    operator = "operator"
    supervisor = "supervisor"


group = typer.Typer(no_args_is_help=True, help="Issue or revoke a token, with which a program uses the API.")
Name = Annotated[str, typer.Argument(metavar="NAME", help="The program's name, for the audit trail.")]


def register(app: typer.Typer) -> None:
    app.add_typer(group, name="token")


@group.command()
def issue(
    name: Name,
    config: SiteFile,
    role: Annotated[RoleChoice, typer.Option(help="What the program may do.")] = RoleChoice.viewer,
    expires: OptionalTime = None,
    note: Note = "",
    by: By = None,
) -> None:
    """Print a new token. It is never shown again."""
    from monitor.operations.times import entered
    from monitor.operations.tokens import issue_token

    with acting(config, by) as (operator, store):
        end = None if expires is None else entered(expires, store.site)
        issued = issue_token(operator, name, role.value, end, note)
    typer.echo(f"Issued {issued.name}, as {issued.role}. Copy it now: it is never shown again.", err=True)
    typer.echo(issued.token)


@group.command()
def revoke(name: Name, config: SiteFile, note: Note = "", by: By = None) -> None:
    """End a token at once."""
    from monitor.operations.tokens import revoke_token

    with acting(config, by) as (operator, _):
        revoke_token(operator, name, note)
    typer.echo("Revoked.")
