"""The sections of a site's config, and what follows from them for each asset and source."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Self, TypeVar
from zoneinfo import ZoneInfo

from pydantic import Field, SecretStr

from connectors.database_url import DatabaseUrl
from connectors.layout import ReadingsSettings
from connectors.settings import Name, Settings
from connectors.sources.base import SourceSettings
from connectors.sources.registry import AnySource
from monitor.clock import from_datetime, span
from monitor.config.console import ConsoleSettings
from monitor.config.daemon import DaemonSettings, OutputSettings
from monitor.config.detection import AssetSettings, InstanceSettings, InventorySettings, ModelSettings
from monitor.config.display import DisplayUnit, UnitSettings
from monitor.config.fields import FieldSettings
from monitor.config.inventory_rules import combination_problem
from monitor.config.learning import LearningSettings
from monitor.config.limits import Limit, limits_of
from monitor.config.movements import LOCAL_CUSTOM, MovementSettings
from monitor.config.notifications import Notifications, ReportSettings
from monitor.config.shifts import ShiftStarts

MAX_FIELDS = 1000
MAX_INSTANCES = 200
MAX_ASSETS = 100_000
MAX_GROUP = 50
# The instance that the inventory balance adds to the bag.
BALANCE = "balance"
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")

S = TypeVar("S", bound=Settings)
KeyPath = tuple[str | int, ...]


class Conflict(ValueError):
    """Keys that are each valid but do not go together; `path` leads to the one to change."""

    def __init__(self, path: KeyPath, message: str) -> None:
        super().__init__(message)
        self.path = path


def overlay(base: S, changes: S | None) -> S:
    """`base`, with the keys that the user wrote in `changes`."""
    if changes is None:
        return base
    return base.model_copy(update={key: getattr(changes, key) for key in changes.model_fields_set})


def tank_problem(tank: InventorySettings) -> str | None:
    if (
        tank.shape
        and tank.shape.type != "upright"
        and (key := min(tank.stated() & {"shell", "roof"}, default=""))
    ):
        return f"{key} is for upright tanks only; set it to null, or change the shape"
    if tank.table and tank.table.index == "ullage" and not tank.gauge_height:
        return "a table that is indexed by ullage needs gauge_height"
    return combination_problem(tank.stated())


class Sections(Settings):
    """Each is valid by itself. A `Site` is these, once they are known to go together."""

    name: Name | None = None
    """The site's name, which heads reports and printed pages."""
    readings: ReadingsSettings = ReadingsSettings()
    """The columns, times and format of the plant's data."""
    instances: dict[Name, InstanceSettings] = Field(min_length=1, max_length=MAX_INSTANCES)
    """The bag: one instance for each meaning, by name."""
    fields: dict[Name, FieldSettings] = Field({})
    """What is known about single fields, by name."""
    inventory: InventorySettings = InventorySettings()
    """The stock balance of a tank."""
    movements: MovementSettings | None = None
    """The columns of a ticket. With this section, each tank is also judged against its tickets."""
    groups: dict[Name, Annotated[list[Name], Field(min_length=2, max_length=MAX_GROUP)]] = Field({})
    """Tanks behind one meter or rack, by the name that tickets give them. They balance together."""
    units: UnitSettings = UnitSettings()
    """The units that people see."""
    assets: dict[Name, AssetSettings] = Field({}, max_length=MAX_ASSETS)
    """What differs for single assets, by name."""
    model: ModelSettings = ModelSettings()
    """Warm-up, sensitivity, and when a change becomes normal."""
    sources: list[AnySource] = Field([])
    """Where the daemon takes its readings and tickets from."""
    outputs: OutputSettings = OutputSettings()
    """InfluxDB, for scores, alerts and reports."""
    notifications: Notifications = Field([])
    """Who is told of incidents, and how."""
    reports: ReportSettings = ReportSettings()
    """Daily and monthly reconciliation of each tank."""
    shifts: ShiftStarts = Field(["06:00", "14:00", "22:00"])
    """The times of day at which shifts start, in the site's zone, for the shift summary."""
    learning: LearningSettings = LearningSettings()
    """What the daemon learns from operators' verdicts."""
    console: ConsoleSettings = ConsoleSettings()
    """Address and logins of the web console."""
    store: DatabaseUrl = SecretStr("sqlite:///tankwatch.db")
    """Where the daemon keeps its state: SQLite, or PostgreSQL for several workers."""
    daemon: DaemonSettings = DaemonSettings()
    """Logs, retention and the worker's name."""

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.readings.timezone)

    @property
    def tickets_since(self) -> int | None:
        """`movements.since`, which is on the plant's clock unless it names a zone."""
        since = self.movements and self.movements.since
        return from_datetime(since.replace(tzinfo=since.tzinfo or self.zone)) if since else None

    @cached_property
    def bag_fields(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for instance in self.instances.values() for name in instance.fields))

    @cached_property
    def inventory_fields(self) -> tuple[str, ...]:
        inventories = [self.inventory, *(asset.inventory for asset in self.assets.values())]
        values = (value for inventory in inventories for value in inventory.roles().values())
        return tuple(dict.fromkeys(value for value in values if self.constant(value) is None))

    @cached_property
    def limited_fields(self) -> tuple[str, ...]:
        sections = (self.fields, *(asset.fields for asset in self.assets.values()))
        return tuple(sorted({name for fields in sections for name, field in fields.items() if field.limits}))

    @cached_property
    def field_names(self) -> tuple[str, ...]:
        """Every field that is read, in the order of the columns of `Readings`."""
        return tuple(dict.fromkeys(self.bag_fields + self.inventory_fields + self.limited_fields))

    @cached_property
    def field_columns(self) -> dict[str, int]:
        """Each field's place among the `field_names`, by its name and by any column that gives it."""
        places = {name: at for at, name in enumerate(self.field_names)}
        sections = (self.fields, *(asset.fields for asset in self.assets.values()))
        return places | {f.column: places[name] for own in sections for name, f in own.items() if f.column}

    @cached_property
    def instance_names(self) -> tuple[str, ...]:
        """The instances of the streaming core, in the order of the columns of `Scores.factors`."""
        return (*self.instances, BALANCE) if self.inventory_fields else tuple(self.instances)

    @cached_property
    def renamed(self) -> dict[str, str]:
        """The present name of a field, by each of its former ones."""
        return {former: name for name, field in self.fields.items() for former in field.formerly}

    def constant(self, role_value: str) -> float | None:
        """The number that an inventory role stands for, or None when it names a field."""
        return (
            float(role_value) if role_value not in self.bag_fields and _NUMBER.fullmatch(role_value) else None
        )

    def field(self, name: str, asset: str | None = None) -> FieldSettings:
        own = self.assets[asset].fields.get(name) if asset in self.assets else None
        return overlay(self.fields.get(name) or self._unstated_field, own)

    def limits_of(self, asset: str | None) -> list[Limit]:
        return self._limits.get(asset, self._limits[None])

    @cached_property
    def _limits(self) -> dict[str | None, list[Limit]]:
        found: dict[str | None, list[Limit]] = {asset: [] for asset in (None, *self.assets)}
        for asset, limits in found.items():
            for name in self.limited_fields:
                try:
                    limits += limits_of(name, self.field(name), self.field(name, asset))
                except ValueError as error:
                    section = () if asset is None else ("assets", asset)
                    raise Conflict((*section, "fields", name, "limits"), str(error)) from None
        return found

    @cached_property
    def _unstated_field(self) -> FieldSettings:
        return FieldSettings()

    def unit_of(self, field: str, asset: str | None) -> DisplayUnit | None:
        """The unit in which people see a field; None when the config does not tell what it measures."""
        role = next((role for role, name in self.tank_of(asset).roles().items() if name == field), None)
        return self.units.of_field(role, self.field(field, asset).unit)

    def tank_of(self, asset: str | None) -> InventorySettings:
        """The site's `inventory` with the asset's own keys."""
        return self._tanks.get(asset, self._tanks[None])[0]

    def inventory_of(self, asset: str | None) -> dict[str, str]:
        """The asset's inventory roles; empty when it keeps no balance."""
        return dict(self._tanks.get(asset, self._tanks[None])[1])

    @cached_property
    def _tanks(self) -> dict[str | None, tuple[InventorySettings, dict[str, str]]]:
        tanks: dict[str | None, InventorySettings] = {None: self.inventory}
        tanks |= {name: self.inventory.changed_by(own.inventory) for name, own in self.assets.items()}
        return {name: (tank, {} if tank_problem(tank) else tank.roles()) for name, tank in tanks.items()}

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Without what was worked out from the keys, as those may change."""
        copy = super().model_copy(update=update, deep=deep)
        for name in vars(copy).keys() - type(self).model_fields.keys():
            del vars(copy)[name]
        return copy

    @cached_property
    def group_of(self) -> dict[str, str]:
        return {tank: group for group, tanks in self.groups.items() for tank in tanks}

    def pool_of(self, asset: str) -> str | None:
        """What the tank's tickets are settled under: its group, or itself. None if it takes no tickets."""
        if self.movements and self.inventory_of(asset) and self.tank_of(asset).tickets:
            return self.group_of.get(asset, asset)
        return None

    def tanks_in(self, pool: str) -> list[str]:
        return self.groups.get(pool, [pool])

    def model_of(self, asset: str | None) -> ModelSettings:
        return overlay(self.model, self.assets[asset].model if asset in self.assets else None)

    @property
    def reading_sources(self) -> list[AnySource]:
        return [source for source in self.sources if source.carries == "readings"]

    @property
    def ticket_sources(self) -> list[AnySource]:
        return [source for source in self.sources if source.carries == "movements"]

    def readings_of(self, source: SourceSettings) -> ReadingsSettings:
        return source.layout(overlay(self.readings, source.readings)).of_fields(self.field_columns)

    def ticket_layout(self, source: SourceSettings | None = None) -> ReadingsSettings:
        """How tickets are written. Their columns stand in for a reading's, by which a header is found."""
        names = self.movements or MovementSettings()
        custom = {key: getattr(self.readings, key) for key in LOCAL_CUSTOM}
        others = [names.end, names.origin, names.destination, names.quantity]
        layout = ReadingsSettings(time=names.start, asset=names.id, value=others, **custom)
        layout = overlay(overlay(layout, names.readings), source.readings if source else None)
        return layout.of_tickets(names.columns())

    def spacing_of(self, source: str) -> int:
        """The expected time between two readings of an asset; the site's own for a source that has gone."""
        return span(self._layout_of(source).every)

    def window_of(self, source: str) -> int:
        return span(self._layout_of(source).window)

    def _layout_of(self, source: str) -> ReadingsSettings:
        return self._layouts.get(source, self.readings)

    @cached_property
    def _layouts(self) -> dict[str, ReadingsSettings]:
        return {source.name: self.readings_of(source) for source in self.sources}
