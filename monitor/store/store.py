"""The store as its readers see it."""

from typing import Self

from sqlalchemy import or_, select

from connectors.errors import UserError
from monitor.alerts.incident import Incident
from monitor.config.site import Site
from monitor.engine.outcome import Refit
from monitor.ingest.probation import listed_assets
from monitor.store import incidents, readings, schema
from monitor.store.assets import IS_RESTING, AssetRecord, established, named
from monitor.store.database import Database
from monitor.store.format import FORMAT, migrate, stored_format
from monitor.store.quality import CountedCells, Rejected, SourceHealth
from monitor.store.readings import Series
from monitor.store.shape import Shape


class NoStore(UserError):
    """The daemon has never run with this store."""


def open_store(site: Site, *, create: bool = True) -> "Store":
    """Safe beside a running daemon. An older store is migrated, and a newer one refused untouched."""
    database = Database(site.store.get_secret_value())
    try:
        found = stored_format(database)
        if found is None and not create:
            raise NoStore(f"there is no store at {database.name} yet; `tankwatch run` makes it")
        if found != FORMAT:
            migrate(database)
    except BaseException:
        database.close()
        raise
    return Store(database, site)


class Store:
    """May be shared by threads. A range of time includes its `start` and not its `end`."""

    def __init__(self, database: Database, site: Site) -> None:
        self.database, self.site, self.shape = database, site, Shape.of(site)
        self.listed = listed_assets(site)
        self.reading, self.transaction = database.reading, database.transaction

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def ping(self) -> None:
        """Raises unless a table can be read."""
        with self.reading() as connection:
            connection.execute(select(schema.sources.c.name).limit(1))

    def assets(self) -> list[AssetRecord]:
        """By name, with the retired ones, and without the names on probation."""
        with self.reading() as connection:
            return established(connection, self.listed)

    def on_probation(self, record: AssetRecord) -> bool:
        return record.on_probation and record.name not in self.listed

    def asset(self, name: str) -> AssetRecord | None:
        with self.reading() as connection:
            return named(connection, [name]).get(name)

    def out_of_service(self) -> set[str]:
        """With the retired ones."""
        with self.reading() as connection:
            return set(connection.scalars(select(schema.assets.c.name).where(IS_RESTING)))

    def latest(self) -> Series:
        """Each asset's newest reading, by name, without the names on probation."""
        with self.reading() as connection:
            return readings.latest(connection, self.shape, self.listed)

    def series(
        self, asset: str, start: int | None = None, end: int | None = None, *, limit: int | None = None
    ) -> Series:
        """Oldest first; with `limit`, the first so many."""
        with self.reading() as connection:
            return readings.between(connection, self.shape, asset, start, end, limit=limit)

    def before(self, asset: str, end: int, count: int = 1) -> Series:
        """The last `count` readings before `end` that were not late, oldest first."""
        with self.reading() as connection:
            return readings.before(connection, self.shape, asset, end, count)

    def incidents(
        self,
        asset: str | None = None,
        start: int | None = None,
        end: int | None = None,
        *,
        only_open: bool = False,
        newest: int | None = None,
    ) -> list[Incident]:
        """Those that were open at some time in the range, in the order in which they were raised."""
        column = schema.incidents.c
        conditions = [incidents.IS_OPEN] if only_open else []
        conditions += [] if asset is None else [column.asset == asset]
        conditions += [] if start is None else [or_(incidents.IS_OPEN, column.cleared >= start)]
        conditions += [] if end is None else [column.raised < end]
        with self.reading() as connection:
            return incidents.with_links(
                self.site, connection, incidents.find(connection, *conditions, newest=newest)
            )

    def incident(self, incident_id: str) -> Incident | None:
        with self.reading() as connection:
            found = incidents.find(connection, schema.incidents.c.id == incident_id)
            return next(iter(incidents.with_links(self.site, connection, found)), None)

    def refits(self, asset: str, start: int | None = None, end: int | None = None) -> list[Refit]:
        column = schema.refits.c
        query = select(column.asset, column.time, column.instance, column.cause).where(column.asset == asset)
        query = query if start is None else query.where(column.time >= start)
        query = query if end is None else query.where(column.time < end)
        with self.reading() as connection:
            return [Refit(*row) for row in connection.execute(query.order_by(column.time, column.id))]

    def sources(self) -> list[SourceHealth]:
        """One for each source of the config."""
        with self.reading() as connection:
            known = {row.name: SourceHealth(*row) for row in connection.execute(select(schema.sources))}
        return [known.get(source.name, SourceHealth(source.name)) for source in self.site.sources]

    def rejected(self, limit: int = 100) -> list[Rejected]:
        """Newest first."""
        query = select(schema.rejected).order_by(schema.rejected.c.id.desc()).limit(limit)
        with self.reading() as connection:
            return [Rejected(*row) for row in connection.execute(query)]

    def bad_cells(self) -> list[CountedCells]:
        """The commonest first."""
        query = select(schema.bad_cells).order_by(schema.bad_cells.c.cells.desc())
        with self.reading() as connection:
            return [CountedCells(*row) for row in connection.execute(query)]
