"""The tables of tickets and settled books. Every change here needs a migration."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, LargeBinary, Table, Text

from monitor.store.schema import Key, Serial, metadata

# A row for each version. None is ever removed.
tickets = Table(
    "tickets",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("id", Key, nullable=False),
    Column("start", BigInteger, nullable=False),
    Column("end", BigInteger, nullable=False),
    Column("origin", Key, nullable=False),
    Column("destination", Key, nullable=False),
    Column("volume_m3", Double),
    Column("mass_t", Double),
    Column("posted", BigInteger),
    Column("party", Text, nullable=False),
    Column("entered", BigInteger, nullable=False),
    # One of these is empty: it came from a source, or a person entered it.
    Column("source", Key, nullable=False),
    Column("entered_by", Text, nullable=False),
    Index("tickets_by_id", "id"),
    Index("tickets_by_origin", "origin", "end"),
    Index("tickets_by_destination", "destination", "end"),
    Index("tickets_by_posted", "posted"),
    sqlite_autoincrement=True,
)

# Where each pool's settlement stands.
settlements = Table(
    "settlements",
    metadata,
    Column("pool", Key, primary_key=True),
    # Grows with each write, which fences off a worker that has been overtaken.
    Column("revision", BigInteger, nullable=False),
    # The readings up to this time have been judged with their tickets.
    Column("horizon", BigInteger, nullable=False),
    # The last version of a ticket that it has taken notice of.
    Column("serial", BigInteger, nullable=False),
    # It is still working through a history, and pages nobody.
    Column("backfill", Boolean, nullable=False),
    Column("snapshot", LargeBinary, nullable=False),
)

# Earlier states, from which the past is judged anew.
checkpoints = Table(
    "checkpoints",
    metadata,
    Column("name", Key, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("snapshot", LargeBinary, nullable=False),
)

# Each pool's ledger, as settled with its tickets.
entries = Table(
    "entries",
    metadata,
    Column("pool", Key, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    # Little-endian doubles, in the order of `Entry`.
    Column("numbers", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

# Versions of tickets that came too late to be judged. A pool's ledger lacks them between these times.
unsettled = Table(
    "unsettled",
    metadata,
    Column("pool", Key, primary_key=True),
    Column("serial", BigInteger, primary_key=True),
    Column("ticket", Key, nullable=False),
    Column("start", BigInteger, nullable=False),
    Column("end", BigInteger, nullable=False),
)
