"""Late and corrected readings, the standing of assets, and where bad cells were."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Integer, LargeBinary, Text, false

revision = "0007"
down_revision = "0006"

_KEY = Text().with_variant(Text(collation="C"), "postgresql")
_SERIAL = BigInteger().with_variant(Integer(), "sqlite")


def upgrade() -> None:
    _amendments()
    _assets()
    _bad_cells()
    op.add_column("incidents", Column("withdrawn", Boolean, nullable=False, server_default=false()))


def _amendments() -> None:
    op.create_table(
        "versions",
        Column("serial", _SERIAL, primary_key=True),
        Column("asset", _KEY, nullable=False),
        Column("time", BigInteger, nullable=False),
        Column("shape", BigInteger, nullable=False),
        Column("numbers", LargeBinary, nullable=False),
        Column("words", Text),
        Column("entered", BigInteger),
        Column("source", _KEY, nullable=False),
        Column("who", Text, nullable=False),
        Column("note", Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("versions_by_reading", "versions", ["asset", "time"])
    op.create_table(
        "amendments",
        Column("serial", _SERIAL, primary_key=True),
        Column("asset", _KEY, nullable=False),
        Column("first", BigInteger, nullable=False),
        Column("last", BigInteger, nullable=False),
        Column("cause", Text, nullable=False),
        Column("readings", Integer, nullable=False),
        Column("stage", Text, nullable=False),
        Column("entered", BigInteger, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("amendments_by_stage", "amendments", ["stage", "asset"])
    # The readings that earlier releases stored and never judged, by the hour.
    op.execute(
        'INSERT INTO amendments (asset, "first", "last", cause, readings, stage, entered)'
        " SELECT asset, min(time), max(time), 'late', count(*), 'left_out', max(time)"
        " FROM readings WHERE late GROUP BY asset, time / 3600000000"
    )
    op.create_table(
        "model_checkpoints",
        Column("asset", _KEY, primary_key=True),
        Column("time", BigInteger, primary_key=True),
        Column("carried", Text, nullable=False),
        Column("snapshot", LargeBinary, nullable=False),
    )


def _assets() -> None:
    op.add_column("assets", Column("live", Boolean, nullable=False, server_default=false()))
    op.execute(
        "UPDATE assets SET live = NOT EXISTS (SELECT 1 FROM partitions WHERE partitions.learning"
        ' AND partitions.source = assets.source AND partitions.name = assets."partition")'
    )
    op.add_column("assets", Column("set_aside", Boolean, nullable=False, server_default=false()))
    op.add_column("assets", Column("coverage", Text))
    op.add_column("assets", Column("retired", BigInteger))
    op.create_table("aliases", Column("name", _KEY, primary_key=True), Column("asset", _KEY, nullable=False))


def _bad_cells() -> None:
    op.create_table(
        "cell_faults",
        Column("source", _KEY, primary_key=True),
        Column("asset", _KEY, primary_key=True),
        Column("field", _KEY, primary_key=True),
        Column("reason", _KEY, primary_key=True),
        Column("cells", BigInteger, nullable=False),
        Column("last_seen", BigInteger, nullable=False),
        Column("place", Text, nullable=False),
        Column("text", Text, nullable=False),
    )
    op.execute(
        "INSERT INTO cell_faults SELECT source, '', field, reason, cells, last_seen, '', '' FROM bad_cells"
    )
    op.drop_table("bad_cells")
    op.rename_table("cell_faults", "bad_cells")
