"""`tankwatch run`."""

from typing import Annotated

import typer

from monitor.cli.options import SiteFile


def register(app: typer.Typer) -> None:
    app.command()(run)


def run(
    config: SiteFile,
    once: Annotated[
        bool, typer.Option("--once", help="Take what the sources hold now, deliver, and exit.")
    ] = False,
) -> None:
    """Run the daemon: read the sources, judge each reading, store it and tell people."""
    from monitor.daemon.service.signals import Signals

    # Before the slow imports, so that an early signal is not fatal.
    signals = Signals(exit_code=int(once))
    from monitor.daemon.service.process import run_forever, run_once

    (run_once if once else run_forever)(config, signals)
