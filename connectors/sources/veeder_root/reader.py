"""Reads each console's inventory, in metric units whatever the console is set to."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from connectors.access import cause, revealed
from connectors.formats.unreadable import Unreadable
from connectors.layout import ReadingsSettings
from connectors.sources.base import Batch, Checked, PolledSource, Position
from connectors.sources.devices import Answer, DeviceSource, at_once, require_plain_rows
from connectors.sources.veeder_root.protocol import (
    DELIVERING,
    INVALID_HEIGHT,
    LEAK_TEST,
    BadReply,
    Console,
    Tank,
)
from connectors.sources.veeder_root.settings import GaugeConsoleSettings, VeederRootSettings
from connectors.sources.veeder_root.units import Units, is_change_of_units, to_metric

_FROM_THE_HEIGHT = ("level_m", "volume_m3", "tc_volume_m3", "ullage_m3")


def open_reader(settings: VeederRootSettings, layout: ReadingsSettings) -> PolledSource:
    return VeederRootSource(settings, layout)


class VeederRootSource(DeviceSource):
    def __init__(self, settings: VeederRootSettings, layout: ReadingsSettings) -> None:
        super().__init__(settings.name, layout, settings.assets)
        require_plain_rows(settings.name, layout)
        self._settings = settings
        # Of tanks whose console cannot be asked for its units: by the config's units, and then by asset.
        self._capacities: dict[str, dict[str, float]] = {}

    def check(self) -> Checked:
        """Names each tank's product, so that a person can see that the numbers are the right ones."""
        found = super().check()
        return replace(
            found, summary="; ".join([found.summary, *at_once(self._describe, self._settings.consoles)])
        )

    def read(self, position: Position) -> Iterator[Batch]:
        stored = (position or {}).get("capacities", {})
        self._capacities = {units: dict(tanks) for units, tanks in stored.items()}
        for batch in super().read(position):
            yield replace(batch, position=batch.position | {"capacities": self._capacities})

    def _ask(self) -> list[Answer]:
        return at_once(self._ask_console, self._settings.consoles)

    @contextmanager
    def _connected(self, settings: GaugeConsoleSettings) -> Iterator[Console]:
        timeout = self._settings.timeout.total_seconds()
        try:
            with socket.create_connection((settings.host, settings.port), timeout) as connection:
                yield Console(connection, revealed(settings.security_code), timeout)
        except OSError as error:
            raise BadReply(f"no connection ({cause(error.strerror or error)}); check host and port") from None

    def _describe(self, settings: GaugeConsoleSettings) -> list[str]:
        with suppress(BadReply), self._connected(settings) as console:
            units, labels = console.units() or settings.units, console.labels()
            tanks = ["its products' names cannot be read"]
            if labels is not None:
                tanks = [
                    f"{name} holds {labels[at]}" for at, name in settings.assets.items() if labels.get(at)
                ]
            return [", ".join([f"{settings.host}:{settings.port} has units: {units}", *tanks])]
        return []

    def _ask_console(self, settings: GaugeConsoleSettings) -> list[Answer]:
        address = f"{settings.host}:{settings.port}"
        try:
            with self._connected(settings) as console:
                told, tanks = console.units(), console.inventory()
                if told and console.units() != told:
                    raise BadReply("the console's units changed while it was read")
            units = self._units(settings, told, tanks)
        except BadReply as error:
            return [Answer.failed(asset, address, str(error)) for asset in settings.assets.values()]
        answers = [
            _answer(asset, f"{address} tank {number}", tanks.get(number), units)
            for number, asset in settings.assets.items()
        ]
        return answers + [
            Answer.failed(
                None, f"{address} tank {number}", "not watched; under tanks, give it a name or null"
            )
            for number, tank in tanks.items()
            if str(number) not in settings.tanks and any(tank.values.values())
        ]

    def _units(self, settings: GaugeConsoleSettings, told: Units | None, tanks: dict[int, Tank]) -> Units:
        if told and settings.units not in (None, told):
            raise BadReply(f"the console says that its units are {told}, not {settings.units}; remove units")
        if told:
            return told
        if not settings.units:
            raise BadReply(
                "the console does not tell its units in a known way; set units to us, metric or imperial"
            )
        self._compare_capacities(settings, settings.units, tanks)
        return settings.units

    def _compare_capacities(
        self, settings: GaugeConsoleSettings, units: Units, tanks: dict[int, Tank]
    ) -> None:
        """Volume and ullage add up to the same whatever a tank holds, until the console's units change."""
        known = self._capacities.setdefault(units, {})
        found = {
            asset: capacity
            for number, asset in settings.assets.items()
            if number in tanks and (capacity := _capacity(tanks[number]))
        }
        for asset, capacity in found.items():
            if asset in known and is_change_of_units(known[asset], capacity):
                raise BadReply(
                    f"the console's units seem to be {units} no more, as the capacity of {asset} has changed "
                    "by just such a factor; correct units, or if the tank is a new one, rename the source"
                )
        for others in self._capacities.values():
            for asset in found:
                others.pop(asset, None)
        known |= found


def _has_height(tank: Tank) -> bool:
    return tank.status is not None and not tank.status & INVALID_HEIGHT


def _capacity(tank: Tank) -> float | None:
    volume, ullage = tank.values["volume_m3"], tank.values["ullage_m3"]
    return volume + ullage if _has_height(tank) and volume is not None and ullage is not None else None


def _answer(asset: str, where: str, tank: Tank | None, units: Units) -> Answer:
    if tank is None:
        return Answer.failed(asset, where, "the console has no such tank; check the numbers under tanks")
    if not any(tank.values.values()):
        return Answer.failed(
            asset, where, "the console has no values; the tank is inactive, or its probe out"
        )
    row = {
        name: None if value is None else to_metric(name, value, units) for name, value in tank.values.items()
    }
    for name, bit in (("delivering", DELIVERING), ("leak_test", LEAK_TEST)):
        row[name] = None if tank.status is None else int(bool(tank.status & bit))
    if not _has_height(tank):
        row |= dict.fromkeys(_FROM_THE_HEIGHT)
    if row["level_m"] is None and row["volume_m3"] is None:
        return Answer(
            asset, [row], [Unreadable(f"{asset} at {where}", "the console has no valid height", "")]
        )
    return Answer(asset, [row])
