"""What each tank's balance has learned, and when it could not judge."""

from alembic import op
from sqlalchemy import BigInteger, Column, Text

revision = "0004"
down_revision = "0003"

_KEY = Text().with_variant(Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("assets", Column("last_day", Text))
    op.create_table(
        "lessons",
        Column("asset", _KEY, primary_key=True),
        Column("time", BigInteger, nullable=False),
        Column("learned", Text, nullable=False),
    )
