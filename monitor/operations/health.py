"""The health of the sources, the store and the outputs."""

from importlib.metadata import version

from monitor.clock import MINUTE
from monitor.operations.coverage import coverage_by_asset
from monitor.operations.records import learning
from monitor.operations.views.system import ChannelView, SourceView, SystemView
from monitor.store import outbox
from monitor.store.amending import amendments
from monitor.store.database import now
from monitor.store.room import room_of
from monitor.store.store import Store

_MOST_ROWS = 200
# A message older than this is not merely on its way.
STUCK = 15 * MINUTE


def system(store: Store) -> SystemView:
    with store.reading() as connection:
        amended = sorted(amendments.tallies(connection), key=lambda one: one.stage == "done")
    return SystemView.model_validate(
        {
            "version": version("tankwatch"),
            "store": room_of(store.database),
            "coverage": [
                {"asset": name, "coverage": share} for name, share in coverage_by_asset(store).items()
            ],
            "amended": amended[:_MOST_ROWS],
            "learning": learning(store),
            "sources": store.sources(),
            "outbox": channels(store),
            "rejected": store.rejected(),
            "bad_cells": store.bad_cells()[:_MOST_ROWS],
        }
    )


def channels(store: Store) -> list[ChannelView]:
    """Those that have messages waiting."""
    with store.reading() as connection:
        return [ChannelView.model_validate(backlog) for backlog in outbox.backlogs(connection)]


def stuck_channels(store: Store) -> list[ChannelView]:
    return [channel for channel in channels(store) if channel.oldest < now() - STUCK]


def failing_sources(store: Store) -> list[SourceView]:
    return [SourceView.model_validate(source) for source in store.sources() if source.failing_since]
