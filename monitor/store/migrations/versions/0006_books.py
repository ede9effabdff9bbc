"""Closed months, and their revisions."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Integer, Text

revision = "0006"
down_revision = "0005"

_KEY = Text().with_variant(Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "closed_months",
        Column("month", _KEY, primary_key=True),
        Column("zone", Text, nullable=False),
        Column("basis", Text, nullable=False),
    )
    op.create_table(
        "revisions",
        Column("month", _KEY, primary_key=True),
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("issued", BigInteger, nullable=False),
        Column("who", Text, nullable=False),
        Column("note", Text, nullable=False),
        Column("delivered", Boolean, nullable=False),
        Column("statement", Text, nullable=False),
    )
