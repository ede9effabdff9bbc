"""Settings of the SQL source."""

from datetime import timedelta
from typing import Literal, Self

from pydantic import model_validator

from connectors.database_url import DatabaseUrl
from connectors.settings import Duration, Name
from connectors.sources.base import PolledSettings


class SqlSettings(PolledSettings):
    """A table or query in any database that SQLAlchemy can reach."""

    can_carry_tickets = True

    type: Literal["sql"]
    name: Name = "sql"
    """Keys the stored position."""
    url: DatabaseUrl
    """SQLAlchemy URL, such as sqlite:///plant.db or postgresql://reader:${PASSWORD}@host/plant. In the
    password, write `@` as `%40` and `%` as `%25`."""
    table: Name | None = None
    """Table or view, as name or schema.name."""
    query: str | None = None
    """One SELECT, instead of a table. It needs no ORDER BY and no condition on the time. It becomes a
    subquery, so SQL Server allows no WITH or ORDER BY."""
    look_back: Duration | None = None
    """Spares a large table: late and changed rows are sought only this far before the newest, even if
    `readings.window` is longer. Left out, everywhere; for tickets, 366 days. The time column must sort by
    time."""
    timeout: Duration = timedelta(minutes=2)
    """Longest wait for one query."""

    @model_validator(mode="after")
    def _table_or_query(self) -> Self:
        if bool(self.table) == bool(self.query):
            raise ValueError("give either table or query")
        return self
