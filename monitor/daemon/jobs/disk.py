"""Warn before the store's disk fills."""

from monitor.alerts.conditions import DISK_SPACE
from monitor.daemon.conditions import stand
from monitor.daemon.judging.pipeline import Pipeline
from monitor.store import incidents
from monitor.store.room import room_of


def watch_disk(pipeline: Pipeline) -> None:
    """Only a SQLite store's disk can be seen."""
    store = pipeline.store
    if store.database.file:
        with store.reading() as connection:
            was_low = bool(incidents.open_of_kind(connection, DISK_SPACE.name))
        problem = room_of(store.database, was_low=was_low).problem
        stand(store, DISK_SPACE, {"store": f"{problem}."} if problem else {})
