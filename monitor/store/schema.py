"""The tables. Times are microseconds since 1970, UTC. Every change here needs a migration."""

import json
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
)

from monitor.engine.coverage import Coverage
from monitor.engine.lapses import LastDay
from monitor.inventory.learned import Learned


class Json(TypeDecorator[Any]):
    """JSON kept as text, because PostgreSQL's own type refuses NaN."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value, separators=(",", ":"))

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


class Structured(TypeDecorator[Any]):
    """A dataclass as JSON. Null stands for `empty`."""

    impl = Json
    cache_ok = True

    def __init__(self, kind: type, empty: object = None) -> None:
        super().__init__()
        self.kind, self.empty, self._adapter = kind, empty, TypeAdapter[Any](kind)

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return None if value == self.empty else self._adapter.dump_python(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return self.empty if value is None else self._adapter.validate_python(value)


# SQLite numbers rows by itself only in a column of exactly this type.
Serial = BigInteger().with_variant(Integer(), "sqlite")
# Compared byte by byte: faster, and in the same order in both databases.
Key = Text().with_variant(Text(collation="C"), "postgresql")

metadata = MetaData()

assets = Table(
    "assets",
    metadata,
    Column("name", Key, primary_key=True),
    # Where its latest reading came from.
    Column("source", Key, nullable=False),
    Column("partition", Key, nullable=False),
    # Grows with each write, so that a worker can tell when its model is out of date.
    Column("revision", BigInteger, nullable=False),
    Column("readings", BigInteger, nullable=False),
    Column("warmup", Integer, nullable=False),
    Column("last_time", BigInteger, nullable=False),
    # Retention has removed the readings before this time.
    Column("kept_since", BigInteger),
    Column("last_day", Structured(LastDay, LastDay())),
    # Its history has been read, so people are told of its incidents whichever source brings it.
    Column("live", Boolean, nullable=False, server_default=false()),
    # Its model fails, so its readings are stored without being judged.
    Column("set_aside", Boolean, nullable=False, server_default=false()),
    Column("coverage", Structured(Coverage, Coverage())),
    # When a person retired it.
    Column("retired", BigInteger),
)

# Former names, under which a source may still send an asset's readings.
aliases = Table(
    "aliases",
    metadata,
    Column("name", Key, primary_key=True),
    Column("asset", Key, nullable=False),
)

# The names of the numbers packed in a reading, so that it stays readable when the config changes.
shapes = Table(
    "shapes",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("names", Json, nullable=False),
)

# An asset's newest readings, and any that are still to go into `blocks`.
readings = Table(
    "readings",
    metadata,
    Column("asset", Key, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    # It came after a later one, and no model has seen it yet.
    Column("late", Boolean, nullable=False),
    Column("score", Double),
    Column("outlier", Boolean, nullable=False),
    Column("shape", BigInteger, nullable=False),
    Column("numbers", LargeBinary, nullable=False),
    # JSON: the text of its category cells, by field.
    Column("words", Text),
    Column("explanation", Text),
    sqlite_with_rowid=False,
)

# Older readings, compressed. `monitor.store.ranges` reads both tables as one.
blocks = Table(
    "blocks",
    metadata,
    Column("asset", Key, primary_key=True),
    # The times of its first and its last reading.
    Column("first", BigInteger, primary_key=True),
    Column("last", BigInteger, nullable=False),
    Column("shape", BigInteger, nullable=False),
    Column("readings", Integer, nullable=False),
    Column("packed", LargeBinary, nullable=False),
)

# Each asset's model as it stood after the reading at `time`. Later readings are replayed on top of it.
models = Table(
    "models",
    metadata,
    Column("asset", Key, primary_key=True),
    Column("time", BigInteger, nullable=False),
    # Added to the ledger's totals, which would otherwise start again when a model is rebuilt.
    Column("carried", Json, nullable=False),
    Column("snapshot", LargeBinary, nullable=False),
)

# What each tank's balance had learned by `time`. Unlike a snapshot, it is for people.
lessons = Table(
    "lessons",
    metadata,
    Column("asset", Key, primary_key=True),
    Column("time", BigInteger, nullable=False),
    Column("learned", Structured(Learned), nullable=False),
)

incidents = Table(
    "incidents",
    metadata,
    Column("id", Key, primary_key=True),
    Column("asset", Key, nullable=False),
    Column("kind", Text, nullable=False),
    Column("priority", Text, nullable=False),
    Column("onset", BigInteger, nullable=False),
    Column("raised", BigInteger, nullable=False),
    Column("cleared", BigInteger),
    Column("lost_m3", Double),
    Column("lost_t", Double),
    Column("message", Text, nullable=False),
    Column("evidence", Json, nullable=False),
    # False for one that was found in a source's history, and that nobody was paged about.
    Column("told", Boolean, nullable=False),
    # A settlement has raised it or explained it, so no asset's model may change it.
    Column("settled", Boolean, nullable=False, server_default=false()),
    # A ticket or a corrected reading has shown that it was no fault.
    Column("withdrawn", Boolean, nullable=False, server_default=false()),
    # It was closed because it is no longer followed. Nothing says that it has ended.
    Column("unresolved", Boolean, nullable=False, server_default=false()),
    # By the wall clock, when it was first stored, and first stored as cleared: a settlement or late data
    # may do either long afterwards. Null in rows from before they were kept.
    Column("raise_recorded", BigInteger),
    Column("clear_recorded", BigInteger),
    Index("incidents_by_asset", "asset", "raised"),
    Index("incidents_by_cleared", "cleared"),
    Index("incidents_by_onset", "onset"),
)

# What operators have accepted. The daemon fills in `after`: the time of the reading that it follows.
acceptances = Table(
    "acceptances",
    metadata,
    Column("incident", Key, primary_key=True),
    Column("asset", Key, nullable=False),
    Column("kind", Text, nullable=False),
    Column("after", BigInteger),
)

refits = Table(
    "refits",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("asset", Key, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("instance", Text, nullable=False),
    Column("cause", Text, nullable=False),
    Index("refits_by_asset", "asset", "time"),
)

sources = Table(
    "sources",
    metadata,
    Column("name", Key, primary_key=True),
    Column("last_poll", BigInteger),
    Column("failing_since", BigInteger),
    Column("error", Text),
    Column("warning", Text),
)

# A polled source has one partition, named "".
partitions = Table(
    "partitions",
    metadata,
    Column("source", Key, primary_key=True),
    Column("name", Key, primary_key=True),
    Column("worker", Text, nullable=False),
    # Grows with each claim. Only the worker that holds the latest may write.
    Column("epoch", BigInteger, nullable=False),
    Column("position", Json),
    Column("intake", Json),
    # The backfill: still reading the history that the source held at the first start.
    Column("learning", Boolean, nullable=False),
    # More may be waiting, so the wall clock says nothing about its assets.
    Column("backlog", Boolean, nullable=False),
)

rejected = Table(
    "rejected",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("time", BigInteger, nullable=False),
    Column("source", Key, nullable=False),
    Column("place", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("text", Text, nullable=False),
)

bad_cells = Table(
    "bad_cells",
    metadata,
    Column("source", Key, primary_key=True),
    Column("asset", Key, primary_key=True),
    Column("field", Key, primary_key=True),
    Column("reason", Key, primary_key=True),
    Column("cells", BigInteger, nullable=False),
    Column("last_seen", BigInteger, nullable=False),
    # Where the latest was, and what it held.
    Column("place", Text, nullable=False),
    Column("text", Text, nullable=False),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("channel", Key, nullable=False),
    Column("queued", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
    Index("outbox_by_channel", "channel", "id"),
    sqlite_autoincrement=True,
)

# Work that one worker does for all: a polled source, an outbox channel, a job.
leases = Table(
    "leases",
    metadata,
    Column("name", Key, primary_key=True),
    Column("worker", Text, nullable=False),
    Column("until", BigInteger, nullable=False),
)

# What a background job must remember between runs.
memos = Table(
    "memos",
    metadata,
    Column("name", Key, primary_key=True),
    Column("value", Json),
)
