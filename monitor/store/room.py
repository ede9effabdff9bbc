"""Whether the store has room, and whether it takes a write."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import func, select

from monitor.store import memos
from monitor.store.database import Database, now

# Low is under both: a large disk with a few GB free is in no danger, and a small one never has that much.
_LOW_BYTES, _LOW_SHARE = 10**9, 0.1
# So much more must be free before a warning ends, as SQLite's log grows and shrinks.
_RECOVERY = 1.5
# Less than one batch of readings takes.
_FULL_BYTES = 100_000
_CURE = "Free some space or enlarge the disk; a shorter daemon.keep_readings stops the store growing"


@dataclass(frozen=True)
class Room:
    # In bytes. None for PostgreSQL, whose disk cannot be seen from here.
    free: int | None
    size: int
    # With its remedy. The wording does not change with every byte.
    problem: str | None = None
    is_full: bool = False


def room_of(database: Database, *, was_low: bool = False) -> Room:
    """Writes nothing. For SQLite it does not open the store, which on a full disk may fail."""
    if database.file:
        return _on_disk(database.file.resolve(), was_low)
    query = select(
        func.pg_database_size(func.current_database()), func.current_setting("transaction_read_only")
    )
    with database.reading() as connection:
        size, read_only = connection.execute(query).one()
    problem = f"The store {database.name} is read-only, so no tank is watched. Make it writable"
    return Room(None, size, problem if read_only == "on" else None)


def _on_disk(file: Path, was_low: bool) -> Room:
    size = 0
    for part in (file, Path(f"{file}-wal")):
        with suppress(OSError):
            size += part.stat().st_size
    try:
        total, _, free = shutil.disk_usage(file.parent)
    except OSError as error:
        return Room(None, size, f"The folder of the store {file} cannot be reached: {error.strerror}")
    enough = _RECOVERY * (low := min(_LOW_BYTES, _LOW_SHARE * total))
    if free < min(_FULL_BYTES, low):
        return Room(
            free, size, f"The disk of the store {file} is full, so no tank can be watched. {_CURE}", True
        )
    if free < (enough if was_low else low):
        lack = f"The disk of the store {file} has less than {bytes_in_words(enough)} free"
        return Room(free, size, f"{lack}. Once it is full, no tank is watched. {_CURE}")
    return Room(free, size)


def try_writing(database: Database) -> None:
    """Raises a `StoreError` unless a small write is committed."""
    with database.transaction() as connection:
        memos.remember(connection, "last write", now())


def bytes_in_words(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
