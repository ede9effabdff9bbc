"""Older readings in compressed blocks. The table starts empty, and the daemon fills it as it runs."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, LargeBinary, Text

revision = "0012"
down_revision = "0011"

_KEY = Text().with_variant(Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "blocks",
        Column("asset", _KEY, primary_key=True),
        Column("first", BigInteger, primary_key=True),
        Column("last", BigInteger, nullable=False),
        Column("shape", BigInteger, nullable=False),
        Column("readings", Integer, nullable=False),
        Column("packed", LargeBinary, nullable=False),
    )
