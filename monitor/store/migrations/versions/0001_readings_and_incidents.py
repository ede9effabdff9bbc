"""Readings, models, incidents, source positions and the outbox."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, Text

revision = "0001"
down_revision = None

_SERIAL = BigInteger().with_variant(Integer(), "sqlite")
_KEY = Text().with_variant(Text(collation="C"), "postgresql")


def _table(
    name: str, key: dict[str, Any], required: dict[str, Any], optional: dict[str, Any], **options: Any
) -> None:
    op.create_table(
        name,
        *(
            Column(column, kind, primary_key=True, autoincrement=kind is _SERIAL)
            for column, kind in key.items()
        ),
        *(Column(column, kind, nullable=False) for column, kind in required.items()),
        *(Column(column, kind) for column, kind in optional.items()),
        **options,
    )


def upgrade() -> None:
    _table(
        "assets",
        {"name": _KEY},
        {"source": _KEY, "partition": _KEY, "revision": BigInteger, "readings": BigInteger}
        | {"warmup": Integer, "last_time": BigInteger},
        {"kept_since": BigInteger},
    )
    _table("shapes", {"id": BigInteger}, {"names": Text}, {})
    _table(
        "readings",
        {"asset": _KEY, "time": BigInteger},
        {"late": Boolean, "outlier": Boolean, "shape": BigInteger, "numbers": LargeBinary},
        {"score": Double, "words": Text, "explanation": Text},
        sqlite_with_rowid=False,
    )
    _table("models", {"asset": _KEY}, {"time": BigInteger, "carried": Text, "snapshot": LargeBinary}, {})
    _table(
        "incidents",
        {"id": _KEY},
        {"asset": _KEY, "kind": Text, "priority": Text, "onset": BigInteger, "raised": BigInteger}
        | {"message": Text, "evidence": Text, "told": Boolean},
        {"cleared": BigInteger, "lost_m3": Double, "lost_t": Double},
    )
    _table("acceptances", {"incident": _KEY}, {"asset": _KEY, "kind": Text}, {"after": BigInteger})
    _table(
        "refits", {"id": _SERIAL}, {"asset": _KEY, "time": BigInteger, "instance": Text, "cause": Text}, {}
    )
    _table(
        "sources",
        {"name": _KEY},
        {},
        {"last_poll": BigInteger, "failing_since": BigInteger, "error": Text, "warning": Text},
    )
    _table(
        "partitions",
        {"source": _KEY, "name": _KEY},
        {"worker": Text, "epoch": BigInteger, "learning": Boolean, "backlog": Boolean},
        {"position": Text, "intake": Text},
    )
    _table(
        "rejected",
        {"id": _SERIAL},
        {"time": BigInteger, "source": _KEY, "place": Text, "reason": Text, "text": Text},
        {},
    )
    _table(
        "bad_cells",
        {"source": _KEY, "field": _KEY, "reason": _KEY},
        {"cells": BigInteger, "last_seen": BigInteger},
        {},
    )
    _table(
        "outbox",
        {"id": _SERIAL},
        {"channel": _KEY, "queued": BigInteger, "body": Text},
        {},
        sqlite_autoincrement=True,
    )
    _table("leases", {"name": _KEY}, {"worker": Text, "until": BigInteger}, {})
    _table("memos", {"name": _KEY}, {}, {"value": Text})
    op.create_index("incidents_by_asset", "incidents", ["asset", "raised"])
    op.create_index("incidents_by_cleared", "incidents", ["cleared"])
    op.create_index("incidents_by_onset", "incidents", ["onset"])
    op.create_index("refits_by_asset", "refits", ["asset", "time"])
    op.create_index("outbox_by_channel", "outbox", ["channel", "id"])
