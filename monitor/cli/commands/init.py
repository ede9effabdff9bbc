"""`tankwatch init`."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.options import ReadingsFile


def register(app: typer.Typer) -> None:
    @app.command()
    def init(
        file: ReadingsFile,
        tables: Annotated[
            Path | None, typer.Option(metavar="FOLDER", help="Capacity tables, each named for its tank.")
        ] = None,
        movements: Annotated[Path | None, typer.Option(metavar="FILE", help="A file of tickets.")] = None,
        time: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of times.")] = None,
        asset: Annotated[
            str | None, typer.Option(metavar="COLUMN", help="The column of asset names.")
        ] = None,
        timezone: Annotated[
            str | None,
            typer.Option(metavar="ZONE", help="Zone of times that name none, such as Europe/Berlin."),
        ] = None,
        date_order: Annotated[
            str | None, typer.Option(metavar="ORDER", help="For dates such as 04/03/25: dmy, mdy or ymd.")
        ] = None,
        decimal: Annotated[
            str | None, typer.Option(metavar="MARK", help="Decimal mark: point or comma.")
        ] = None,
        encoding: Annotated[
            str | None, typer.Option(metavar="NAME", help="If not UTF-8: cp1252, gbk, utf-16 or another.")
        ] = None,
    ) -> None:
        """Print a commented config, proposed from a file of readings."""
        from monitor.ingest.proposal.propose import propose

        given = {
            "time": time,
            "asset": asset,
            "timezone": timezone,
            "date_order": date_order,
            "decimal": decimal,
            "encoding": encoding,
        }
        settled = {key: value for key, value in given.items() if value is not None}
        # A config is UTF-8, whatever the terminal uses.
        typer.echo(propose(file, settled, tables, movements).encode(), nl=False)
