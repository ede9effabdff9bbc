"""`tankwatch replay`."""

from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from connectors.errors import UserError
from monitor.cli.options import OutFolder, ReadingsFile, SiteFile
from monitor.clock import from_datetime
from monitor.lazy import lasting


class InjectChoice(StrEnum):
    leak = "leak"
    theft = "theft"


Tickets = Annotated[
    Path | None, typer.Option(metavar="TICKETS", help="A file of tickets, to check each movement against.")
]
_TEST = "Test the detector on this history"
Inject = Annotated[
    InjectChoice | None,
    typer.Option(help="Add a test loss, and say whether and when it is found.", rich_help_panel=_TEST),
]
InjectAsset = Annotated[
    str | None, typer.Option(metavar="NAME", help="The tank; by default the first.", rich_help_panel=_TEST)
]
InjectAt = Annotated[
    datetime | None,
    typer.Option(
        metavar="TIME",
        parser=datetime.fromisoformat,
        help="Its start in ISO 8601; by default halfway, with the tank at rest.",
        rich_help_panel=_TEST,
    ),
]
InjectSize = Annotated[
    str | None,
    typer.Option(
        metavar="VOLUME",
        help="Stolen, or leaked a day, in the site's unit or as in 500L; by default 0.3% or 0.1% of the"
        " largest stock.",
        rich_help_panel=_TEST,
    ),
]


def replay(
    file: ReadingsFile,
    config: SiteFile,
    out: OutFolder,
    movements: Tickets = None,
    inject: Inject = None,
    inject_asset: InjectAsset = None,
    inject_at: InjectAt = None,
    inject_size: InjectSize = None,
) -> None:
    """Run the daemon's pipeline over a file, each reading judged from its past alone."""
    length = file.stat().st_size
    with lasting():
        from monitor.engine.processes import prepare_processes

        processes = prepare_processes(length)

        from monitor.cli.progress import compile_detector, progress_bar
        from monitor.config.loader import load_site
        from monitor.ingest.history import History
        from monitor.reporting.results.of_replay import replay_file

    site, injection, start = load_site(config), None, None
    if inject is None and (inject_asset, inject_at, inject_size) != (None, None, None):
        raise UserError("say what to add with --inject leak or --inject theft")
    size = None if inject_size is None else _cubic_metres(inject_size, site.units.volume_unit)
    if inject_at:
        start = from_datetime(inject_at.replace(tzinfo=inject_at.tzinfo or site.zone))
    with progress_bar("Replaying", length) as advance:
        if inject:
            from monitor.engine.injection import Injection

            compile_detector()
            injection = Injection.plan(History(file, site), site, inject.value, inject_asset, start, size)
        summary = replay_file(
            file,
            site,
            out,
            advance=advance,
            compile_detector=compile_detector,
            injection=injection,
            tickets=movements,
            processes=processes,
        )
    typer.echo("\n".join(summary.lines()))


def _cubic_metres(size: str, site_unit: str) -> float:
    from monitor.config.units import read_quantity, to_metric

    with suppress(ValueError):
        number, unit = read_quantity(size, "volume")
        if number > 0:
            return to_metric(number, unit or site_unit)
    raise UserError("--inject-size must be a number above 0, if need be with m3, L, bbl or US_gal after it")


def register(app: typer.Typer) -> None:
    app.command()(replay)
