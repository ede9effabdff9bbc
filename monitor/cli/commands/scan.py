"""`tankwatch scan`."""

from typing import Annotated

import typer

from monitor.cli.options import OutFolder, ReadingsFile, SiteFile

Published = Annotated[
    bool, typer.Option("--published", help="Use the paper's method exactly, as a reference.")
]


def scan(file: ReadingsFile, config: SiteFile, out: OutFolder, published: Published = False) -> None:
    """Rank the readings of a whole history with batch MIL-LOF."""
    from monitor.cli.progress import progress_bar
    from monitor.config.loader import load_site
    from monitor.reporting.results.of_scan import scan_file

    site = load_site(config)
    with progress_bar("Scanning", file.stat().st_size) as advance:
        summary = scan_file(file, site, out, published=published, advance=advance)
    typer.echo("\n".join(summary.lines()))


def register(app: typer.Typer) -> None:
    app.command()(scan)
