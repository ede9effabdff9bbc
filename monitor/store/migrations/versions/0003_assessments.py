"""What is learned from verdicts."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Text

revision = "0003"
down_revision = "0002"

_KEY = Text().with_variant(Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "assessments",
        Column("incident", _KEY, primary_key=True),
        *(Column(name, Boolean, nullable=False) for name in ("due", "restored", "learned")),
        Column("held_since", BigInteger),
        Column("likelihood", Double),
        *(Column(name, Text) for name in ("key_readings", "similar", "lowered_from", "note")),
    )
    op.create_index("assessments_by_due", "assessments", ["due"])
    op.create_table(
        "verdict_bags",
        Column("subject", _KEY, primary_key=True),
        Column("until", BigInteger, nullable=False),
        Column("bags", Text, nullable=False),
    )
    op.create_table(
        "searched",
        Column("asset", _KEY, primary_key=True),
        Column("until", BigInteger, nullable=False),
    )
