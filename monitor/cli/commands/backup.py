"""`tankwatch backup`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.options import SiteFile


def register(app: typer.Typer) -> None:
    app.command()(backup)


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The new file.", show_default=False)],
    config: SiteFile,
) -> None:
    """Copy the store to one SQLite file. The daemon may go on running."""
    from monitor.config.loader import load_site
    from monitor.store.backup import back_up
    from monitor.store.database import Database

    with closing(Database(load_site(config).store.get_secret_value())) as database:
        back_up(database, file)
    typer.echo(f"Backed up {database.name} to {file} ({file.stat().st_size / 1e6:,.1f} MB).")
