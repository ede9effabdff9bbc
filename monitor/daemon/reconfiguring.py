"""What a new config means for the store."""

from monitor.daemon import silence
from monitor.daemon.commit import commit
from monitor.daemon.pipeline import Pipeline
from monitor.daemon.work import Work
from monitor.store import quality
from monitor.store.database import now
from monitor.store.store import Store
from monitor.store.updates import IncidentUpdates


def start_afresh(store: Store) -> None:
    """Drop what was said of the sources under an earlier config. A warning that still applies comes again."""
    with store.transaction() as connection:
        quality.clear_warnings(connection)
    if ended := silence.of_removed_sources(store, now()):
        commit(store, Work(incidents=IncidentUpdates(live=ended)))


def watch_removed_sources(pipeline: Pipeline) -> None:
    """A chore."""
