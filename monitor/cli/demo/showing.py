"""Monitor the simulated terminal as `replay` and the daemon would, and show the result."""

import signal
import threading
from collections.abc import Callable
from pathlib import Path

from monitor.cli.demo.folder import REPORTS, STORE
from monitor.config.site import Site
from monitor.daemon.embedded import accepting, ingest
from monitor.operations.assets import list_assets
from monitor.reporting.reconciliation.delivery import write_files
from monitor.reporting.reconciliation.on_demand import report_on
from monitor.simulator.terminal import Terminal
from monitor.store.store import Store

LABEL = "Simulated terminal"


def demo_site(terminal: Terminal, folder: Path, port: int | None) -> Site:
    """Not read from site.yaml, which may by now name a real store or real people."""
    own = {"store": f"sqlite:///{STORE}", "reports": {"folder": REPORTS}, "console": {"port": port}}
    return Site.model_validate(terminal.config | own, context={"folder": folder.absolute()})


def fill(store: Store, terminal: Terminal) -> None:
    """A store that is already filled is kept, with what operators have done in it."""
    if not store.assets():
        ingest(store, terminal.readings())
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
    app = create_app(store.site, store, LABEL)
    with accepting(store), serving(app, store.site.console) as url:
        announce(url)
        # On Windows, a wait without a timeout does not hear Ctrl-C.
        while not stop.wait(0.5):
            pass
