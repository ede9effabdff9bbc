"""`tankwatch demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.options import OutFolder

Port = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, max=65535, help="The console's port; by default 8080, or any free one."),
]
NoServe = Annotated[bool, typer.Option("--no-serve", help="Write the results and exit.")]


def demo(out: OutFolder = Path("tankwatch-demo"), port: Port = None, no_serve: NoServe = False) -> None:
    """Simulate a terminal and a depot with faults in them, monitor both, and serve the console."""
    typer.echo("Simulating a terminal with meters (T1xx), and a depot with tickets (T2xx).")
    from monitor.cli.demo import folder, showing
    from monitor.cli.progress import compile_detector, progress_bar
    from monitor.reporting.results.of_replay import replay_file
    from monitor.simulator import story
    from monitor.simulator.realistic.depot.site import TICKETS
    from monitor.simulator.terminal import READINGS, SITE
    from monitor.store.store import open_store

    out = folder.within(out)
    depot = folder.simulate_into(out)
    site = showing.demo_site(depot, out, port)
    with open_store(site) as store:
        compile_detector()
        with progress_bar("Monitoring"):
            summary = replay_file(out / READINGS, site, out, title=showing.LABEL, tickets=out / TICKETS)
        found = story.planted_and_found(depot, summary.incidents or [])
        typer.echo("\n".join(["", *found, "", *summary.lines()]))
        with progress_bar("Keeping the books"):
            showing.fill(store, depot)
        again = ["tankwatch", "replay", out / READINGS, "-c", out / SITE, "-o", out / "replay"]
        again += ["--movements", out / TICKETS]
        lines = [
            f"The latest daily and monthly reconciliations are in {out / folder.REPORTS}",
            f"To try changes to the config: {shlex.join(map(str, again))}",
            *showing.remarks(store),
        ]
        typer.echo("\n".join(lines))
        if not no_serve:
            showing.serve(store, lambda url: typer.echo(f"\nThe console is at {url} (Ctrl-C stops it)."))


def register(app: typer.Typer) -> None:
    app.command()(demo)
