"""The tables of what is learned from verdicts. Every change here needs a migration."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Table, Text

from monitor.store.schema import Json, Key, metadata

assessments = Table(
    "assessments",
    metadata,
    Column("incident", Key, primary_key=True),
    # The learner has yet to take its last look.
    Column("due", Boolean, nullable=False, default=False),
    # Since when its notification has waited for the first look.
    Column("held_since", BigInteger),
    Column("likelihood", Double),
    Column("key_readings", Json),
    Column("similar", Json),
    Column("lowered_from", Text),
    Column("restored", Boolean, nullable=False, default=False),
    Column("learned", Boolean, nullable=False, default=False),
    # Null until the first look.
    Column("note", Text),
    Index("assessments_by_due", "due"),
)

# A verdict's window as the learners see it. It outlives the readings, and a change of the verdict.
verdict_bags = Table(
    "verdict_bags",
    metadata,
    Column("subject", Key, primary_key=True),
    # How far the window's readings went when this was made.
    Column("until", BigInteger, nullable=False),
    Column("bags", Json, nullable=False),
)

# How far each asset's readings have been searched for the like of a missed event.
searched = Table(
    "searched",
    metadata,
    Column("asset", Key, primary_key=True),
    Column("until", BigInteger, nullable=False),
)
