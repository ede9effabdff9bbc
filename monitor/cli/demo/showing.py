"""Monitor the simulated site as `replay` and the daemon would, and show the result."""

import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from connectors.errors import Unavailable
from monitor.cli.demo.folder import OWN_SECTIONS
from monitor.config.site import Site
from monitor.daemon.embedded import accepting, ingest
from monitor.daemon.jobs.maintenance import tend_windows
from monitor.daemon.jobs.settling import settle
from monitor.daemon.jobs.shelving import bring_back
from monitor.daemon.judging.pipeline import Pipeline
from monitor.operations.assets import list_assets
from monitor.reporting.reconciliation.delivery import write_files
from monitor.reporting.reconciliation.on_demand import report_on
from monitor.reporting.reconciliation.revising import deliver_revisions, revise_closed_months
from monitor.simulator.realistic.depot.site import TICKETS, Depot
from monitor.store.database import now
from monitor.store.settlement import tickets
from monitor.store.store import Store

LABEL = "Simulated terminal"


def demo_site(depot: Depot, folder: Path, port: int | None) -> Site:
    """Not read from site.yaml, which may by now name a real store or real people."""
    own = OWN_SECTIONS | {"console": {"port": port}}
    return Site.model_validate(depot.config | own, context={"folder": folder.absolute()})


def fill(store: Store, depot: Depot) -> None:
    """A store that is already filled is kept, with what operators have done in it."""
    if not store.assets():
        with store.transaction() as connection:
            tickets.add(connection, depot.tickets, source=TICKETS)
        ingest(store, depot.readings())
    settle(Pipeline(store))
    for kind in store.site.reports.periods:
        write_files(report_on(store, kind), store.site.reports.folder)


def remarks(store: Store) -> list[str]:
    if not all(asset.overdue for asset in list_assets(store)):
        return []
    return ["This terminal was simulated earlier, so its tanks are overdue. Another --out gives a fresh one."]


def serve(store: Store, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C or SIGTERM."""
    from monitor.web.app import create_app
    from monitor.web.server import serving

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    app, pipeline = create_app(store.site, store, LABEL), Pipeline(store)
    with accepting(store), serving(app, store.site.console) as url:
        announce(url)
        # On Windows, a wait without a timeout does not hear Ctrl-C.
        while not stop.wait(0.5):
            with suppress(Unavailable):
                _do_chores(pipeline)


def _do_chores(pipeline: Pipeline) -> None:
    """As the daemon would, for what people plan, shelve, enter or correct in the console."""
    tend_windows(pipeline.store, now())
    bring_back(pipeline.store, now())
    settle(pipeline)
    revise_closed_months(pipeline.store, now())
    deliver_revisions(pipeline.store)
