"""`tankwatch preview`."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from connectors.errors import UserError
from monitor.cli.options import SiteFile


def register(app: typer.Typer) -> None:
    app.command()(preview)


def preview(
    config: SiteFile,
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="A file of readings or tickets.", show_default=False)
    ] = None,
    movements: Annotated[
        bool, typer.Option("--movements", help="Print tickets: the file's, or else those of the sources.")
    ] = False,
) -> None:
    """Print a file's readings, or a sample of the sources', as understood: time (UTC), asset and fields."""
    from monitor.config.loader import load_site
    from monitor.ingest.history import History
    from monitor.ingest.preview import preview_csv, readings_csv, tickets_csv, tickets_to_preview
    from monitor.ingest.tally import ProblemTally

    site = load_site(config)
    if movements:
        batch, problems = tickets_to_preview(file, site), ProblemTally()
        _print([tickets_csv(batch.tickets)])
        problems.set_aside(batch.rejected)
        notes = problems.rows_set_aside()
    elif file is None and site.reading_sources:
        from monitor.daemon.checkup.sample import sample_of

        notes = []
        for at, source in enumerate(site.reading_sources):
            sample = sample_of(site, source)
            _print([readings_csv(sample.readings, site, header=not at)])
            notes += [f"source {source.name}: {note}" for note in sample.notes]
    elif file is None:
        raise UserError("name a FILE of readings, or add --movements for the tickets of the sources")
    else:
        history = History(file, site, need_time=False)
        _print(preview_csv(history, site))
        notes = history.notes()
    for note in notes:
        typer.echo(f"note: {note}", err=True)


def _print(texts: Iterable[str]) -> None:
    try:
        for text in texts:
            sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        # As with `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
