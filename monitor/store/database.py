"""Connections and transactions, alike for SQLite and PostgreSQL, and their failures in plain words."""

import os
import secrets
import socket
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy
from sqlalchemy import URL, Engine, Table, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from connectors.errors import Unavailable, UserError

# Outside the store it is only a handle, passed on to the store's functions.
Connection = sqlalchemy.Connection
T = TypeVar("T")
_WAIT_SECONDS = 60
# Well under either database's limit on the parameters of a statement.
_KEYS_PER_QUERY = 5000
# By each SQLite connection. Every length of a list of keys makes another statement, of up to half a megabyte,
# and the usual 128 of them grew a daemon by 45 MB. A loop over assets needs fewer than this.
_STATEMENTS_KEPT = 16
# psycopg's `Format.BINARY`. The driver is an extra, and so not imported.
_BINARY = 1
_DISK_FULL = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "53100")


class StoreError(Exception):
    """The store itself has failed."""


class StoreDown(StoreError, Unavailable):
    """It may be back in a moment."""


class StoreFull(StoreError, Unavailable):
    pass


class StoreBroken(StoreError, UserError):
    pass


def now() -> int:
    return time.time_ns() // 1000


def in_parts(keys: Sequence[T]) -> Iterator[Sequence[T]]:
    return (keys[start : start + _KEYS_PER_QUERY] for start in range(0, len(keys), _KEYS_PER_QUERY))


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and both databases refuse half a surrogate pair."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


def is_postgres(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An insert that takes `on_conflict_do_update` and `on_conflict_do_nothing`."""
    return postgresql.insert(table) if is_postgres(connection) else sqlite.insert(table)


def put_rows(
    connection: Connection, table: Table, rows: Sequence[dict[str, Any]], keep: Sequence[str] = ()
) -> None:
    """Insert each row, or update the one with its key in all but the columns to `keep`."""
    if rows:
        insert, key = upsert(connection, table), table.primary_key.columns.keys()
        changes = {name: insert.excluded[name] for name in rows[0] if name not in (*key, *keep)}
        connection.execute(insert.on_conflict_do_update(index_elements=key, set_=changes), rows)


class Database:
    def __init__(self, url: str) -> None:
        self.url = _parsed(url)
        # None for PostgreSQL.
        self.file = Path(self.url.database or "") if self.url.get_backend_name() == "sqlite" else None
        self.name = str(self.file or self.url.set(query={}).render_as_string(hide_password=True))
        # Names this process in leases and claims, and its sessions in PostgreSQL, which keeps 63 bytes.
        self.worker = f"tankwatch {socket.gethostname()[:30]} {os.getpid()} {secrets.token_hex(3)}"
        self._engine = _sqlite(self.url) if self.file else _postgres(self.url, self.worker)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._explained(), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Commits, durably, when the block ends without an error."""
        with self._explained(), self._engine.begin() as connection:
            if self.file:
                # Taking the write lock later would fail at once if another writer had come between.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except PoolTimeout:
            raise StoreDown(f"the store {self.name} is too busy to answer") from None
        except DBAPIError as error:
            raise self._failure(error.orig) from error.orig
        except self._engine.dialect.loaded_dbapi.Error as error:
            raise self._failure(error) from error

    def _failure(self, error: BaseException | None) -> Exception:
        code = getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None)
        reason = str(error).partition("\n")[0]
        if code in _DISK_FULL:
            return StoreFull(
                f"cannot write to the store {self.name}: its disk is full or failing ({reason}). "
                "Free some space; what is stored is safe, and the rest will be read again"
            )
        if code in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
            return StoreBroken(
                f"{self.name} is damaged or not a store ({reason}); check `store`, or restore a backup"
            )
        if code == "SQLITE_CANTOPEN":
            return StoreBroken(
                f"cannot open the store {self.name}; check that its folder exists and is writable"
            )
        cure = "its file and disk" if self.file else "its server and that server's disk"
        return StoreDown(f"the store {self.name} cannot be used: {reason}; check {cure}")


def _parsed(text: str) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise UserError(
            "store: not a database URL; write sqlite:///FILE or postgresql://HOST/DATABASE"
        ) from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or not url.database or url.database.endswith(":memory:"):
        raise UserError("store: it must be a SQLite file (sqlite:///FILE) or PostgreSQL (postgresql://...)")
    return url


def _sqlite(url: URL) -> Engine:
    options = {"timeout": _WAIT_SECONDS, "isolation_level": None, "cached_statements": _STATEMENTS_KEPT}
    engine = create_engine(url, connect_args=options, max_overflow=-1, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def tune(connection: sqlite3.Connection, _record: object) -> None:
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA cache_size = -4000")
        connection.execute("PRAGMA journal_size_limit = 64000000")

    return engine


def _postgres(url: URL, worker: str) -> Engine:
    deadlines = {"connect_timeout": "10", "keepalives_idle": "30", "tcp_user_timeout": f"{_WAIT_SECONDS}000"}
    url = url.set(query={**deadlines, **url.query, "application_name": worker})
    try:
        engine = create_engine(url, pool_pre_ping=True, max_overflow=20, hide_parameters=True)
    except ImportError:
        raise UserError("a PostgreSQL store needs its driver: pip install 'psycopg[binary]'") from None

    @event.listens_for(engine, "connect")
    def tune(connection: Any, _record: object) -> None:
        connection.execute(f"SET lock_timeout = '{_WAIT_SECONDS}s'")
        connection.execute(f"SET idle_in_transaction_session_timeout = '{5 * _WAIT_SECONDS}s'")
        connection.commit()

    @event.listens_for(engine, "do_execute")
    def choose_format(cursor: Any, _statement: str, _parameters: object, context: Any) -> None:
        """As text, bytes come in hex: twice as many, and slow to convert at both ends."""
        if context and context.execution_options.get("binary"):
            cursor.format = _BINARY

    return engine
