"""The store's format number, and the way from an older one to this release's."""

from pathlib import Path

from sqlalchemy import Connection, func, inspect, select, text

from connectors.errors import UserError
from monitor.store.database import Database, is_postgres
from monitor.store.schema import metadata

VERSION_TABLE = "tankwatch_format"
_MIGRATIONS = Path(__file__).with_name("migrations")
FORMAT = max(int(script.name[:4]) for script in (_MIGRATIONS / "versions").glob("[0-9]*.py"))
# Any number that other programs in the same database are unlikely to lock.
_MIGRATION_LOCK = 0x74616E6B


def stored_format(database: Database) -> int | None:
    """None where there is no store yet. Changes nothing, and refuses what this release cannot use."""
    if database.file and not database.file.exists():
        return None
    with database.reading() as connection:
        if database.file:
            # One view throughout, even while another process creates the tables.
            connection.exec_driver_sql("BEGIN")
        return _format(connection, database.name)


def _format(connection: Connection, name: str) -> int | None:
    tables = set(inspect(connection).get_table_names())
    if VERSION_TABLE not in tables:
        if taken := sorted(tables & set(metadata.tables)):
            raise UserError(
                f"{name} is not a tankwatch store, and has its own table {taken[0]}; "
                "give `store` a database of its own"
            )
        return None
    found = str(connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}")))
    if not found.isdecimal() or int(found) > FORMAT:
        raise UserError(
            f"the store {name} has format {found}, from a newer release; this one reads up to {FORMAT:04}. "
            "It was left untouched: upgrade tankwatch, or restore a backup made by this release"
        )
    return int(found)


def migrate(database: Database, target: int = FORMAT) -> None:
    """All or nothing. Of workers that start together, one migrates and the others wait."""
    from alembic import command
    from alembic.config import Config

    if database.file:
        with database.reading() as connection:
            # Lets packing shrink the file. Only a new one takes it.
            connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    with database.transaction() as connection:
        if is_postgres(connection):
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, f"{target:04}")
