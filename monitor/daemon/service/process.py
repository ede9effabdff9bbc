"""The daemon as a process: take the store, run, reload on SIGHUP, and stop on SIGTERM."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from connectors.errors import Unavailable, UserError
from monitor.config.loader import load_site
from monitor.config.site import Site
from monitor.daemon import logs
from monitor.daemon.checkup.trials import check_layouts
from monitor.daemon.feeds.kept_streams import KeptStreams
from monitor.daemon.metrics import Metrics
from monitor.daemon.service.compiling import compile_detector
from monitor.daemon.service.progress import Progress
from monitor.daemon.service.signals import Signals
from monitor.daemon.service.store_alarm import StoreAlarm
from monitor.daemon.service.store_watch import insist
from monitor.daemon.service.watchdog import Watchdog
from monitor.daemon.service.worker import Worker
from monitor.store.database import Database
from monitor.store.format import stored_format
from monitor.store.leases import sole_daemon
from monitor.store.store import Store, open_store

log = logging.getLogger(__name__)


def run_once(config: Path, signals: Signals) -> None:
    with _own_store(_load(config), signals) as store:
        worker = Worker(store, Metrics())
        signals.on_stop(worker.pipeline.stopping.set)
        compile_detector()
        worker.run_once()
        watch = worker.store_watch
        insist(watch.try_store, watch.alarm, signals)
        watch.alarm.tell(None)
    totals = worker.pipeline.metrics.totals()
    counts = ("readings", "late_readings", "duplicate_readings", "rejected_readings", "bad_cells")
    log.info("done", extra={name: int(totals[f"{name}_total"]) for name in counts})
    if failing := worker.failing():
        raise Unavailable(f"{', '.join(trouble.part for trouble in failing)} failed; the next run catches up")
    if signals.stopped:
        raise Unavailable("stopped before it was done; the next run catches up")


def run_forever(config: Path, signals: Signals) -> None:
    # A batch gives up the interpreter at each of hundreds of calls into libraries. Beside a busy job, such as
    # a report, it would wait the default 5 ms every time to get it back.
    sys.setswitchinterval(0.0005)
    metrics, progress, kept = Metrics(), Progress(), KeptStreams()
    watchdog, serving = Watchdog(progress), partial(_serving, metrics=metrics, progress=progress, kept=kept)
    with (
        watchdog.running(),
        _own_store(_load(config), signals) as store,
        closing(kept),
        ExitStack() as running,
    ):
        running.enter_context(serving(store))
        watchdog.notify("READY=1")
        while signals.wait_for_reload():
            with progress.watching("reload"):
                store = _reload(config, store, running, serving)
        watchdog.notify("STOPPING=1")
        log.info("stopping")
    log.info("stopped")


def _reload(
    config: Path, store: Store, running: ExitStack, serving: Callable[[Store], AbstractContextManager[None]]
) -> Store:
    """Gives the store with the config that is in force afterwards."""
    try:
        changed = Store(store.database, _reloaded(config, store.site))
    except UserError as error:
        log.error(f"config not reloaded, so the old one stays in force: {error}")
        return store
    running.close()
    try:
        running.enter_context(serving(changed))
    except (UserError, Unavailable, OSError) as error:
        running.enter_context(serving(store))
        log.error(f"config not reloaded, so the old one stays in force: {error}")
        return store
    log.info("config reloaded")
    return changed


def _load(config: Path) -> Site:
    site = load_site(config)
    if not site.sources:
        raise UserError(
            f"{config} has no sources; add one under `sources`, or use `tankwatch replay` for a file"
        )
    if not all(site.readings_of(source).time for source in site.reading_sources):
        raise UserError(f"{config}: the daemon needs each reading's time; name its column in readings.time")
    check_layouts(site)
    return site


def _reloaded(config: Path, old: Site) -> Site:
    site = _load(config)
    if site.store != old.store:
        raise UserError("a change of `store` needs a restart")
    return site


@contextmanager
def _own_store(site: Site, signals: Signals) -> Iterator[Store]:
    """Look, lock, and only then migrate: neither a newer store nor another daemon's is touched."""
    logs.configure(site)
    with closing(Database(site.store.get_secret_value())) as database:
        alarm = StoreAlarm(site, database, Metrics())
        insist(lambda: stored_format(database), alarm, signals)
    with sole_daemon(database), insist(lambda: open_store(site), alarm, signals) as store:
        yield store


@contextmanager
def _serving(store: Store, metrics: Metrics, progress: Progress, kept: KeptStreams) -> Iterator[None]:
    # Imported here because `--once` serves nothing.
    from monitor.daemon.service.endpoints import add_endpoints
    from monitor.web.app import create_app
    from monitor.web.server import USUAL_PORT, serving

    logs.configure(store.site)
    kept.keep_only(store.site)
    worker, app = Worker(store, metrics, progress, kept), create_app(store.site, store)
    add_endpoints(app, worker)
    with serving(app, store.site.console) as url, ExitStack() as started:
        # Meanwhile /healthz answers, and /readyz waits for the sources.
        compile_detector()
        started.enter_context(worker.running())
        if store.site.console.port is None and not url.endswith(f":{USUAL_PORT}"):
            log.warning(f"port {USUAL_PORT} is taken, so another was chosen; set console.port to fix one")
        log.info("running", extra={"console": url, "store": store.database.name})
        yield
