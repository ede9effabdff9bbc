"""The tables of late and corrected readings. Every change here needs a migration."""

from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, Table, Text

from monitor.store.schema import Json, Key, Serial, metadata

# Every version of a reading that has more than one. `readings` holds the one that was judged.
versions = Table(
    "versions",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("asset", Key, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("shape", BigInteger, nullable=False),
    Column("numbers", LargeBinary, nullable=False),
    Column("words", Text),
    # Null for the first version, of which nothing more was recorded.
    Column("entered", BigInteger),
    # One of these is empty: it came from a source, or a person entered it.
    Column("source", Key, nullable=False),
    Column("who", Text, nullable=False),
    Column("note", Text, nullable=False),
    Index("versions_by_reading", "asset", "time"),
    sqlite_autoincrement=True,
)

# Changes to an asset's past, from its reading at `first` to the one at `last`.
amendments = Table(
    "amendments",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("asset", Key, nullable=False),
    Column("first", BigInteger, nullable=False),
    Column("last", BigInteger, nullable=False),
    Column("cause", Text, nullable=False),
    Column("readings", Integer, nullable=False),
    Column("stage", Text, nullable=False),
    Column("entered", BigInteger, nullable=False),
    Index("amendments_by_stage", "stage", "asset"),
    sqlite_autoincrement=True,
)

# Earlier snapshots of each asset's model, from which its past is judged anew.
model_checkpoints = Table(
    "model_checkpoints",
    metadata,
    Column("asset", Key, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("carried", Json, nullable=False),
    Column("snapshot", LargeBinary, nullable=False),
)
