"""What a person who corrects a reading needs to find."""

from sqlalchemy import Connection, func, select

from monitor.store import schema
from monitor.store.amending.schema import versions

_READING = schema.readings.c


def times_from(connection: Connection, asset: str, start: int, end: int, limit: int) -> list[int]:
    """Of the first readings from `start` to before `end`."""
    own = select(_READING.time).where(_READING.asset == asset, _READING.time >= start, _READING.time < end)
    return list(connection.scalars(own.order_by(_READING.time).limit(limit)))


def neighbours(connection: Connection, asset: str, time: int) -> tuple[int | None, int | None]:
    """The times of the readings before and after that time."""
    own = _READING.asset == asset
    return (
        connection.scalar(select(func.max(_READING.time)).where(own, _READING.time < time)),
        connection.scalar(select(func.min(_READING.time)).where(own, _READING.time > time)),
    )


def corrected_times(connection: Connection, asset: str, limit: int) -> list[int]:
    """Of the readings that have more than one version, the one corrected last first."""
    column = versions.c
    own = select(column.time).where(column.asset == asset).group_by(column.time)
    return list(connection.scalars(own.order_by(func.max(column.serial).desc()).limit(limit)))
