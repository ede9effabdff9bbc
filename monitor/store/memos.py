"""Small JSON values that background jobs keep between runs, such as the last period reported."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, delete, select

from monitor.store.database import in_parts, put_rows, upsert
from monitor.store.schema import memos

# By incident, the changes of config that could make it stop showing.
DOUBTED = "config:doubted"


def recall(connection: Connection, name: str) -> Any:
    return connection.scalar(select(memos.c.value).where(memos.c.name == name))


def recall_locked(connection: Connection, name: str) -> Any:
    """No other worker can do the same until this transaction ends."""
    connection.execute(upsert(connection, memos).on_conflict_do_nothing(), {"name": name})
    return connection.scalar(select(memos.c.value).where(memos.c.name == name).with_for_update())


def remember(connection: Connection, name: str, value: Any) -> None:
    put_rows(connection, memos, [{"name": name, "value": value}])


def recall_all(connection: Connection, prefix: str) -> list[Any]:
    query = select(memos.c.value).where(memos.c.name.startswith(prefix)).order_by(memos.c.name)
    return list(connection.scalars(query))


def forget(connection: Connection, names: Collection[str]) -> None:
    for part in in_parts(sorted(names)):
        connection.execute(delete(memos).where(memos.c.name.in_(part)))
