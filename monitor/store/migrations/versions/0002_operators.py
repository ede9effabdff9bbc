"""Acknowledging, shelving, verdicts and the audit trail."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Integer, Text

revision = "0002"
down_revision = "0001"

_SERIAL = BigInteger().with_variant(Integer(), "sqlite")
_KEY = Text().with_variant(Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "handling",
        Column("incident", _KEY, primary_key=True),
        Column("acknowledged", BigInteger),
        Column("acknowledged_by", Text),
        Column("shelved_until", BigInteger),
    )
    op.create_table(
        "verdicts",
        Column("id", _SERIAL, primary_key=True),
        Column("incident", _KEY),
        *(Column(name, _KEY, nullable=False) for name in ("subject", "asset")),
        *(Column(name, BigInteger, nullable=False) for name in ("start", "end", "time")),
        *(Column(name, Text, nullable=False) for name in ("note", "who")),
        Column("real", Boolean, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("verdicts_by_subject", "verdicts", ["subject"], unique=True)
    op.create_table(
        "audit",
        Column("id", _SERIAL, primary_key=True),
        Column("time", BigInteger, nullable=False),
        Column("asset", _KEY, nullable=False),
        Column("incident", _KEY),
        *(Column(name, Text, nullable=False) for name in ("who", "via", "action", "note")),
        *(Column(name, BigInteger) for name in ("start", "end")),
        sqlite_autoincrement=True,
    )
    op.create_index("audit_by_asset", "audit", ["asset", "id"])
    op.create_index("audit_by_incident", "audit", ["incident"])
