"""Put the commands together, and turn expected failures into messages."""

import atexit
import gc
import importlib
import pkgutil
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from connectors.errors import Unavailable, UserError
from monitor.cli import commands

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for module in pkgutil.iter_modules(commands.__path__):
    importlib.import_module(f"{commands.__name__}.{module.name}").register(app)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"tankwatch {version('tankwatch')}")
        raise typer.Exit


@app.callback()
def tankwatch(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Watch a tank farm: which tank, since when, how much, and is it the product or the gauge?"""


def main() -> None:
    # The libraries bring many lasting objects, which the collector would visit again and again.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="tankwatch")
    except (UserError, Unavailable) as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(2 if isinstance(error, UserError) else 1)
    except OSError as error:
        typer.echo(f"error: {error.filename or 'system'}: {error.strerror or error}", err=True)
        sys.exit(1)
