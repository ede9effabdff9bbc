"""The audit trail, the verdicts given so far, and the health of sources and outputs."""

from importlib.metadata import version

from sqlalchemy import func, select

from monitor.operations.views import AuditView, ChannelView, SystemView, VerdictView
from monitor.store import schema
from monitor.store.database import storable
from monitor.store.feedback import assessments
from monitor.store.operators import audit, verdicts
from monitor.store.operators import schema as operator_schema
from monitor.store.store import Store

_MOST_BAD_CELLS = 200


def audit_trail(
    store: Store, *, asset: str | None = None, incident: str | None = None, limit: int = 100, offset: int = 0
) -> list[AuditView]:
    """Newest first."""
    asset, incident = asset and storable(asset), incident and storable(incident)
    with store.reading() as connection:
        entries = audit.trail(connection, asset, incident, limit, offset)
    return [AuditView.model_validate(entry) for entry in entries]


def list_verdicts(store: Store, asset: str | None = None) -> list[VerdictView]:
    """Newest first."""
    conditions = [] if asset is None else [operator_schema.verdicts.c.asset == storable(asset)]
    with store.reading() as connection:
        return [VerdictView.model_validate(v) for v in reversed(verdicts.find(connection, *conditions))]


def learning(store: Store) -> list[str]:
    with store.reading() as connection:
        return assessments.standing(connection)


def system(store: Store) -> SystemView:
    return SystemView.model_validate(
        {
            "version": version("tankwatch"),
            "learning": learning(store),
            "sources": store.sources(),
            "outbox": channels(store),
            "rejected": store.rejected(),
            "bad_cells": store.bad_cells()[:_MOST_BAD_CELLS],
        }
    )


def channels(store: Store) -> list[ChannelView]:
    """Those that have messages waiting."""
    column = schema.outbox.c
    query = select(column.channel, func.count(), func.min(column.queued)).group_by(column.channel)
    with store.reading() as connection:
        rows = connection.execute(query.order_by(column.channel))
        return [ChannelView(channel=name, waiting=count, oldest=oldest) for name, count, oldest in rows]
