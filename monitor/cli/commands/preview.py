"""`tankwatch preview`."""

import os
import sys

import typer

from monitor.cli.options import ReadingsFile, SiteFile


def register(app: typer.Typer) -> None:
    @app.command()
    def preview(file: ReadingsFile, config: SiteFile) -> None:
        """Print a file's readings as they are understood: CSV with time (UTC), asset and the fields."""
        from monitor.config.loader import load_site
        from monitor.ingest.history import History
        from monitor.ingest.preview import preview_csv

        site = load_site(config)
        history = History(file, site, need_time=False)
        try:
            for text in preview_csv(history, site):
                sys.stdout.buffer.write(text.encode())
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            # As with `| head`. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        for note in history.notes():
            typer.echo(f"note: {note}", err=True)
