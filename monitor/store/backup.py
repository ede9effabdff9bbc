"""A consistent copy of a store, as one SQLite file, made while the daemon runs."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, MetaData, insert, select

from connectors.errors import UserError
from monitor.store.database import Database
from monitor.store.format import migrate, stored_format

_ROWS_AT_ONCE = 500


def back_up(database: Database, target: Path) -> None:
    """The copy keeps the store's format, so the release that made the store can open it."""
    found = stored_format(database)
    if found is None:
        raise UserError(f"there is no store at {database.name} to back up")
    if target.exists():
        raise UserError(f"{target} exists already; a backup never overwrites, so give a new name")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as folder:
        draft = Path(folder) / target.name
        with database.reading() as source:
            if database.file:
                source.exec_driver_sql("VACUUM INTO ?", (str(draft),))
            else:
                _copy(source.execution_options(isolation_level="REPEATABLE READ"), draft, found)
        # A copy starts without the log that lets readers work beside the daemon.
        with closing(sqlite3.connect(draft)) as copy:
            copy.execute("PRAGMA journal_mode = WAL")
        draft.rename(target)


def _copy(source: Connection, file: Path, found: int) -> None:
    copy, tables = Database(f"sqlite:///{file}"), MetaData()
    try:
        migrate(copy, found)
        with copy.transaction() as target:
            tables.reflect(target)
            for table in tables.sorted_tables:
                target.execute(table.delete())
                rows = source.execute(select(table), execution_options={"yield_per": _ROWS_AT_ONCE})
                for part in rows.mappings().partitions(_ROWS_AT_ONCE):
                    target.execute(insert(table), [dict(row) for row in part])
    finally:
        copy.close()
