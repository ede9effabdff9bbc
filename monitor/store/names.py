"""The former names of assets that have been renamed or merged."""

from sqlalchemy import Connection, select

from monitor.store.schema import aliases


def former(connection: Connection) -> dict[str, str]:
    """By former name, the asset that its readings and tickets go to."""
    return dict(connection.execute(select(aliases).order_by(aliases.c.name)).all())
