"""The `tankwatch` command. Its flags are public; this package is private."""

import atexit
import gc
import sys

from connectors.errors import Unavailable, UserError

__all__ = ["main"]


def main() -> None:
    """Run a command, and turn expected failures into messages."""
    # The libraries bring many lasting objects, which the collector would visit again and again.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Not at the top, since a replay's other processes import this module too, and need no commands.
    import typer

    from monitor.cli.app import app

    try:
        app(prog_name="tankwatch")
    except (UserError, Unavailable) as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(2 if isinstance(error, UserError) else 1)
    except OSError as error:
        typer.echo(f"error: {error.filename or 'system'}: {error.strerror or error}", err=True)
        sys.exit(1)
