"""The whole config of a site."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Self, TypeVar
from zoneinfo import ZoneInfo

from pydantic import Field, SecretStr, model_validator

from connectors.database_url import DatabaseUrl
from connectors.layout import ReadingsSettings
from connectors.settings import Name, Settings
from connectors.sources.base import SourceSettings
from connectors.sources.registry import AnySource
from monitor.clock import span
from monitor.config.console import ConsoleSettings
from monitor.config.daemon import DaemonSettings, OutputSettings
from monitor.config.detection import AssetSettings, InstanceSettings, InventorySettings, ModelSettings
from monitor.config.fields import FieldSettings
from monitor.config.inventory_rules import combination_problem, constant_problem
from monitor.config.learning import LearningSettings
from monitor.config.notifications import Notifications, ReportSettings

MAX_FIELDS = 1000
MAX_INSTANCES = 200
MAX_ASSETS = 100_000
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


class Site(Settings):
    """One site. Only `instances` is always required."""

    readings: ReadingsSettings = ReadingsSettings()
    """The columns, times and format of the plant's data."""
    instances: dict[Name, InstanceSettings] = Field(min_length=1, max_length=MAX_INSTANCES)
    """The bag: one instance for each meaning, by name."""
    fields: dict[Name, FieldSettings] = Field({})
    """What is known about single fields, by name."""
    inventory: InventorySettings = InventorySettings()
    """The stock balance of a tank."""
    assets: dict[Name, AssetSettings] = Field({}, max_length=MAX_ASSETS)
    """What differs for single assets, by name."""
    model: ModelSettings = ModelSettings()
    """Warm-up, sensitivity, and when a change becomes normal."""
    sources: list[AnySource] = Field([])
    """Where the daemon takes its readings from."""
    outputs: OutputSettings = OutputSettings()
    """InfluxDB, for scores, alerts and reports."""
    notifications: Notifications = Field([])
    """Who is told of incidents, and how."""
    reports: ReportSettings = ReportSettings()
    """Daily and monthly reconciliation of each tank."""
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

    @cached_property
    def bag_fields(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for instance in self.instances.values() for name in instance.fields))

    @cached_property
    def inventory_fields(self) -> tuple[str, ...]:
        inventories = [self.inventory, *(asset.inventory for asset in self.assets.values())]
        values = (value for inventory in inventories for value in inventory.roles().values())
        return tuple(dict.fromkeys(value for value in values if self.constant(value) is None))

    @cached_property
    def field_names(self) -> tuple[str, ...]:
        """Every field that is read, in the order of the columns of `Readings`."""
        return tuple(dict.fromkeys(self.bag_fields + self.inventory_fields))

    @cached_property
    def instance_names(self) -> tuple[str, ...]:
        """The instances of the streaming core, in the order of the columns of `Scores.factors`."""
        return (*self.instances, BALANCE) if self.inventory_fields else tuple(self.instances)

    def constant(self, role_value: str) -> float | None:
        """The number that an inventory role stands for, or None when it names a field."""
        return (
            float(role_value) if role_value not in self.bag_fields and _NUMBER.fullmatch(role_value) else None
        )

    def field(self, name: str, asset: str | None = None) -> FieldSettings:
        own = self.assets[asset].fields.get(name) if asset in self.assets else None
        return overlay(self.fields.get(name) or FieldSettings(), own)

    def inventory_of(self, asset: str | None) -> dict[str, str]:
        """The asset's inventory roles; empty when it keeps no balance."""
        own = self.assets[asset].inventory if asset in self.assets else None
        roles = overlay(self.inventory, own).roles()
        return {} if combination_problem(roles) else roles

    def model_of(self, asset: str | None) -> ModelSettings:
        return overlay(self.model, self.assets[asset].model if asset in self.assets else None)

    def readings_of(self, source: SourceSettings) -> ReadingsSettings:
        return overlay(self.readings, source.readings)

    def spacing_of(self, source: str) -> int:
        """The expected time between two readings of an asset; the site's own for a source that has gone."""
        own = (self.readings_of(settings) for settings in self.sources if settings.name == source)
        return span(next(own, self.readings).every)

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        for check in (
            self._bag_conflicts,
            self._field_conflicts,
            self._inventory_conflicts,
            self._source_conflicts,
        ):
            for conflict in check():
                raise conflict
        return self

    def _bag_conflicts(self) -> Iterator[Conflict]:
        if len(self.field_names) > MAX_FIELDS:
            yield Conflict(
                ("instances",), f"{len(self.field_names)} fields are more than the limit of {MAX_FIELDS}"
            )
        if BALANCE in self.instances and self.inventory_fields:
            yield Conflict(
                ("instances", BALANCE), "the inventory adds an instance of this name; choose another"
            )
        if all(instance.weight == 0 for instance in self.instances.values()):
            yield Conflict(("instances",), "every weight is 0; give at least one instance a weight above it")
        for name, instance in self.instances.items():
            for index, field in enumerate(instance.fields):
                path = ("instances", name, "fields", index)
                if field in instance.fields[:index]:
                    yield Conflict(path, f"{field} is listed twice; remove one")
                if field in ("time", "asset", self.readings.time, self.readings.asset):
                    yield Conflict(
                        path, f"{field} names the reading's time or asset, so it cannot be a field"
                    )

    def _field_conflicts(self) -> Iterator[Conflict]:
        sections: dict[KeyPath, dict[str, FieldSettings]] = {("fields",): self.fields}
        sections |= {("assets", name, "fields"): asset.fields for name, asset in self.assets.items()}
        for path, fields in sections.items():
            for name, field in fields.items():
                if name not in self.field_names:
                    yield Conflict(
                        (*path, name), "no instance or inventory role uses this field; check its spelling"
                    )
                if field.type == "category" and name in self.inventory_fields:
                    yield Conflict(
                        (*path, name), "the inventory needs this field as a number; remove its type"
                    )

    def _inventory_conflicts(self) -> Iterator[Conflict]:
        inventories: dict[KeyPath, InventorySettings] = {
            ("assets", name, "inventory"): overlay(self.inventory, asset.inventory)
            for name, asset in self.assets.items()
            if asset.inventory.roles()
        }
        # The site's roles may be incomplete where each tank adds its own, such as its area.
        partial = bool(inventories)
        for path, inventory in {("inventory",): self.inventory, **inventories}.items():
            roles = inventory.roles()
            for role, value in roles.items():
                constant = self.constant(value)
                if constant is not None and (problem := constant_problem(role, constant)):
                    yield Conflict((*path, role), problem)
                if value in ("time", "asset", self.readings.time, self.readings.asset):
                    yield Conflict((*path, role), f"{value} names the reading's time or asset; name a field")
            if roles and not (partial and len(path) == 1) and (problem := combination_problem(roles)):
                yield Conflict(path, problem)

    def _source_conflicts(self) -> Iterator[Conflict]:
        names = [source.name for source in self.sources]
        for index, name in enumerate(names):
            if name in names[:index]:
                yield Conflict(("sources", index), f"another source is named {name}; give each its own name")
