"""Put the commands together."""

import importlib
import pkgutil
from typing import Annotated

import typer

from monitor.cli import commands

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for module in pkgutil.iter_modules(commands.__path__):
    importlib.import_module(f"{commands.__name__}.{module.name}").register(app)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"tankwatch {version('tankwatch')}")
        raise typer.Exit


@app.callback()
def tankwatch(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Watch a tank farm: which tank, since when, how much, and is it the product or the gauge?"""
