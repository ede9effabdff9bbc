"""Small JSON values that background jobs keep between runs, such as the last period reported."""

from typing import Any

from sqlalchemy import Connection, select

from monitor.store.database import put_rows, upsert
from monitor.store.schema import memos


def recall(connection: Connection, name: str) -> Any:
    return connection.scalar(select(memos.c.value).where(memos.c.name == name))


def recall_locked(connection: Connection, name: str) -> Any:
    """No other worker can do the same until this transaction ends."""
    connection.execute(upsert(connection, memos).on_conflict_do_nothing(), {"name": name})
    return connection.scalar(select(memos.c.value).where(memos.c.name == name).with_for_update())


def remember(connection: Connection, name: str, value: Any) -> None:
    put_rows(connection, memos, [{"name": name, "value": value}])
