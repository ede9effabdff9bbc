"""The tables of closed months. Every change here needs a migration."""

from sqlalchemy import BigInteger, Boolean, Column, Integer, Table, Text

from monitor.store.schema import Json, Key, metadata

closed_months = Table(
    "closed_months",
    metadata,
    # Such as 2025-03.
    Column("month", Key, primary_key=True),
    # The site's when the month was closed, which fixes its ends for good.
    Column("zone", Text, nullable=False),
    # By pool: how its settlement stood when the month was last compared with it.
    Column("basis", Json, nullable=False),
)

# Rows are only ever added, and only `delivered` changes.
revisions = Table(
    "revisions",
    metadata,
    Column("month", Key, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("issued", BigInteger, nullable=False),
    # Both are empty in one that the daemon issued.
    Column("who", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("delivered", Boolean, nullable=False),
    # It states its own version.
    Column("statement", Json, nullable=False),
)
