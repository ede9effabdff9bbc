"""The tables of what operators did and said. Every change here needs a migration."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Table, Text

from monitor.store.schema import Key, Serial, metadata

handling = Table(
    "handling",
    metadata,
    Column("incident", Key, primary_key=True),
    Column("acknowledged", BigInteger),
    Column("acknowledged_by", Text),
    Column("shelved_until", BigInteger),
)

verdicts = Table(
    "verdicts",
    metadata,
    # Never used twice: a changed verdict gets a new one, so that a learner can tell what is new.
    Column("id", Serial, primary_key=True),
    # The incident or window that it is about. Each has one verdict at most.
    Column("subject", Key, nullable=False),
    Column("incident", Key),
    Column("asset", Key, nullable=False),
    Column("start", BigInteger, nullable=False),
    Column("end", BigInteger, nullable=False),
    Column("real", Boolean, nullable=False),
    Column("note", Text, nullable=False),
    Column("who", Text, nullable=False),
    Column("time", BigInteger, nullable=False),
    Index("verdicts_by_subject", "subject", unique=True),
    sqlite_autoincrement=True,
)

# Rows are only ever added.
audit = Table(
    "audit",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("time", BigInteger, nullable=False),
    Column("who", Text, nullable=False),
    Column("via", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("asset", Key, nullable=False),
    Column("incident", Key),
    # A verdict's window; `end` is also when shelving ends.
    Column("start", BigInteger),
    Column("end", BigInteger),
    Column("note", Text, nullable=False),
    Index("audit_by_asset", "asset", "id"),
    Index("audit_by_incident", "incident"),
    sqlite_autoincrement=True,
)
