"""What a person who corrects a reading needs to find."""

from sqlalchemy import Connection, func, select

from monitor.store.amending.schema import versions


def corrected_times(connection: Connection, asset: str, limit: int) -> list[int]:
    """Of the readings that have more than one version, the one corrected last first."""
    column = versions.c
    own = select(column.time).where(column.asset == asset).group_by(column.time)
    return list(connection.scalars(own.order_by(func.max(column.serial).desc()).limit(limit)))
