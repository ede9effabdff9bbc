"""Tickets, and the books as settled with them."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, Text, false

revision = "0005"
down_revision = "0004"

_KEY = Text().with_variant(Text(collation="C"), "postgresql")
_SERIAL = BigInteger().with_variant(Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("incidents", Column("settled", Boolean, nullable=False, server_default=false()))
    op.create_table(
        "tickets",
        Column("serial", _SERIAL, primary_key=True),
        Column("id", _KEY, nullable=False),
        Column("start", BigInteger, nullable=False),
        Column("end", BigInteger, nullable=False),
        Column("origin", _KEY, nullable=False),
        Column("destination", _KEY, nullable=False),
        Column("volume_m3", Double),
        Column("mass_t", Double),
        Column("posted", BigInteger),
        Column("party", Text, nullable=False),
        Column("entered", BigInteger, nullable=False),
        Column("source", _KEY, nullable=False),
        Column("entered_by", Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("tickets_by_id", "tickets", ["id"])
    op.create_index("tickets_by_origin", "tickets", ["origin", "end"])
    op.create_index("tickets_by_destination", "tickets", ["destination", "end"])
    op.create_index("tickets_by_posted", "tickets", ["posted"])
    op.create_table(
        "settlements",
        Column("pool", _KEY, primary_key=True),
        Column("revision", BigInteger, nullable=False),
        Column("horizon", BigInteger, nullable=False),
        Column("serial", BigInteger, nullable=False),
        Column("backfill", Boolean, nullable=False),
        Column("snapshot", LargeBinary, nullable=False),
    )
    op.create_table(
        "checkpoints",
        Column("name", _KEY, primary_key=True),
        Column("time", BigInteger, primary_key=True),
        Column("snapshot", LargeBinary, nullable=False),
    )
    op.create_table(
        "entries",
        Column("pool", _KEY, primary_key=True),
        Column("time", BigInteger, primary_key=True),
        Column("numbers", LargeBinary, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "unsettled",
        Column("pool", _KEY, primary_key=True),
        Column("serial", BigInteger, primary_key=True),
        Column("ticket", _KEY, nullable=False),
        Column("start", BigInteger, nullable=False),
        Column("end", BigInteger, nullable=False),
    )
