"""`tankwatch learn`."""

import typer

from connectors.words import printable
from monitor.cli.operating import store_of
from monitor.cli.options import SiteFile


def register(app: typer.Typer) -> None:
    app.command()(learn)


def learn(config: SiteFile) -> None:
    """Compare the learners on the site's verdicts, and say whether the chosen one acts."""
    from monitor.cli.progress import progress_bar
    from monitor.feedback.comparison import Comparison

    with store_of(config) as store:
        comparison = Comparison(store)
    with progress_bar("Trying the learners", comparison.steps) as advance:
        lines = comparison.run(advance)
    for line in lines:
        typer.echo(printable(line))
