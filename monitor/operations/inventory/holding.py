"""What a tank holds, how much more it takes, and how fast that changes, from its latest few readings."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from monitor.anomaly.bags.layout import Layout
from monitor.arrays import Floats, Ints
from monitor.clock import DAY, HOUR, MINUTE
from monitor.config.inventory_rules import GAUGES
from monitor.config.limits import Limit
from monitor.config.site import Site
from monitor.inventory.samples import Roles
from monitor.inventory.stock import Stock
from monitor.operations.views.inventory import ApproachView, RoomTo

# A rate is taken over the shortest of these that shows a movement: a fast one soon, and a slow one at all.
LAGS = (2 * MINUTE, 15 * MINUTE, 2 * HOUR)
# A change is a movement from this share of the tank on, as much as 1 °C makes, and from this level in m.
_LEAST_SHARE, _LEAST_LEVEL = 0.001, 0.005
_FURTHEST = 365 * DAY
# These are sent seldom, and hold until they are sent anew.
_SETTINGS = ("area", "density", "expansion", "density_slope", "buoyancy", "water")


@dataclass(frozen=True)
class Recent:
    """A tank's latest reading, then those `LAGS` before it as far as they follow on without a gap."""

    times: Ints
    numbers: Floats
    # From the latest reading's entry in the books, which remember more. NaN if it has none.
    booked_m3: float
    booked_density: float

    def is_still(self, site: Site, asset: str) -> bool:
        """Plainly so, without a look at its capacity table."""
        roles = site.inventory_of(asset)
        if (field := roles.get("level", roles.get("ullage"))) not in site.field_names:
            return False
        return bool(np.ptp(self.numbers[:, site.field_names.index(field)]) <= _LEAST_LEVEL)


class Holding:
    """Unknown is NaN."""

    def __init__(self, site: Site, asset: str, layout: Layout, roles: Roles, recent: Recent) -> None:
        self._roles, self._recent, self._gauging = roles, recent, roles.gauging
        numbers = np.where(layout.out_of_range(recent.numbers), np.nan, recent.numbers)
        # Level, volume and mass come from one gauge, and share its faults.
        gauges = layout.columns_of(*GAUGES)
        at_fault = layout.out_of_range(recent.numbers)[:, gauges].any(axis=1, keepdims=True)
        numbers[:, gauges] = np.where(at_fault, np.nan, numbers[:, gauges])
        self._values = {role: np.full(len(numbers), value) for role, value in roles.constants.items()}
        self._values |= {role: numbers[:, column] for role, column in roles.columns.items()}
        for role in set(_SETTINGS) & roles.columns.keys():
            # One value for all readings, so that a new setting does not pass for a movement.
            known = self._values[role][np.isfinite(self._values[role])]
            otherwise = recent.booked_density if role == "density" else math.nan
            self._values[role] = np.full(len(numbers), known[0] if len(known) else otherwise)
        fields = {layout.fields[roles.columns[role]]: role for role in GAUGES if role in roles.columns}
        self._limits = {
            limit: fields[limit.field] for limit in site.limits_of(asset) if limit.field in fields
        }
        self._ranges = {role: one for name, role in fields.items() if (one := site.field(name, asset).range)}
        self._measure()

    def _measure(self) -> None:
        """In one call, for speed: the readings, then the latest with its gauge at each mark that matters."""
        role, count = self._stock_gauge, len(self._recent.times)
        marks = [value for gauge, value, _ in self._tops() if gauge == role]
        marks += [limit.value for limit, gauge in self._limits.items() if gauge == role]
        rows = np.append(np.arange(count), np.zeros(len(marks), int))
        values = {name: column[rows] for name, column in self._values.items()}
        if marks:
            values[role][count:] = marks
        stock = self._gauging.measure(values)
        self._stock = Stock(*(column[:count] for column in vars(stock).values()))
        self._marks = dict(zip(marks, stock.observed[count:].tolist(), strict=True))

    def _now(self, role: str) -> float:
        return float(self._values[role][0]) if role in self._values else math.nan

    @property
    def is_gauged(self) -> bool:
        return math.isfinite(self._now(self._roles.gauge))

    @property
    def lacking(self) -> list[str]:
        """The roles without which its standard volume is only roughly known."""
        tank = self._gauging.tank
        settings = [
            "expansion",
            "density_slope",
            "water",
            *(["density"] if tank.liquid or tank.density_slope else []),
        ]
        needed = ["temperature", *([] if math.isfinite(self._recent.booked_m3) else settings)]
        return [role for role in needed if role in self._values and math.isnan(self._now(role))]

    @cached_property
    def stock(self) -> dict[str, Any]:
        """These and `movement` have the names of `HoldingView`."""
        standard, booked = float(self._stock.standard[0]), self._recent.booked_m3
        if math.isfinite(booked) and any(math.isnan(self._now(r)) for r in _SETTINGS if r in self._values):
            standard = booked
        mass = standard * self._stock.density[0]
        if self._now("buoyancy") > 0:
            mass -= self._now("buoyancy") * self._stock.observed[0]
        room, room_to = self._room()
        return {
            "level_m": self._stock.level[0],
            "temperature_c": self._now("temperature"),
            "standard_m3": standard,
            "mass_t": self._now("mass") if math.isfinite(self._now("mass")) else mass,
            "room_m3": room,
            "room_to": room_to,
        }

    def _tops(self) -> Iterator[tuple[str, float, RoomTo]]:
        """Each as a gauge's role and its value there."""
        for limit, role in self._limits.items():
            if limit.side == _filling_side(role):
                yield role, limit.value, "high_limit"
        if table := self._gauging.table:
            role, top = self._roles.gauge, float(table.levels[-1])
            yield role, (self._gauging.tank.gauge_height or 0) - top if role == "ullage" else top, "table_top"
        for role, (lowest, highest) in self._ranges.items():
            # One that reaches below zero, as `init` proposes, bounds what is plausible and not the tank.
            if lowest >= 0:
                yield role, lowest if role == "ullage" else highest, "range_top"

    def _room(self) -> tuple[float, RoomTo | None]:
        held = float(self._stock.observed[0])
        rooms = [(self._volume_at(role, value) - held, to) for role, value, to in self._tops()]
        if not (rooms := [one for one in rooms if math.isfinite(one[0])]):
            return math.nan, None
        room, to = min(one for one in rooms if one[1] == rooms[0][1])
        return max(room, 0), to

    def _volume_at(self, role: str, value: float) -> float:
        """The observed volume at which a gauge would read this limit or top."""
        if role == self._stock_gauge:
            return float(self._marks[value])
        # Nothing tells the tank's shape, so it is taken to be upright.
        now = self._now(role)
        if role == "ullage":
            now, value = float(self._stock.level[0]), float(self._stock.level[0]) + now - value
        return float(self._stock.observed[0]) * value / now if now > 0 else math.nan

    @cached_property
    def _stock_gauge(self) -> str:
        """The role that the volume is worked out from."""
        if "volume" in self._values:
            return "volume"
        return self._roles.gauge if self._gauging.table or math.isfinite(self._now("area")) else "mass"

    @cached_property
    def movement(self) -> dict[str, Any]:
        times, stock = self._recent.times, self._stock
        change, hours = stock.observed[0] - stock.observed, (times[0] - times) / HOUR
        rows = np.flatnonzero(np.isfinite(change) & (hours > 0)).tolist()
        if not rows:
            return {}
        least = _LEAST_SHARE * np.fmax(self._gauging.capacity, abs(stock.observed[0]))
        least = np.fmax(least, _LEAST_LEVEL * stock.observed[0] / max(stock.level[0], _LEAST_LEVEL))
        # Warming moves the observed volume alone, and a probe that jumps the standard volume alone.
        moved = np.fmin(abs(change), abs(stock.standard[0] - stock.standard)) > least
        row = next((row for row in rows if moved[row]), None)
        if row is None or self._has_ended(row, change[row] / hours[row], hours[:row][-1], least):
            return {"movement": "at_rest", "rate_m3_per_hour": 0.0}
        rate = float(change[row] / hours[row])
        return {
            "movement": "filling" if rate > 0 else "emptying",
            "rate_m3_per_hour": rate,
            "reaches": self._next_limit(row, rate, float(hours[row])),
        }

    def _has_ended(self, row: int, rate: float, still_hours: float, least: float) -> bool:
        """Its valve has closed since that row, or the later readings would have shown such a rate."""
        valve = self._values.get("inlet" if rate > 0 else "outlet")
        has_closed = valve is not None and valve[0] == 0 and abs(valve[row]) > 0
        is_still = math.isfinite(self._stock.observed[row - 1]) and abs(rate) * still_hours > 2 * least
        return bool(has_closed or is_still)

    def _next_limit(self, row: int, rate: float, hours: float) -> ApproachView | None:
        ahead: list[tuple[float, Limit]] = []
        for limit, role in self._limits.items():
            is_beyond = limit.side * (self._now(role) - limit.value) > 0
            if is_beyond or limit.side * _filling_side(role) * rate < 0:
                continue
            # By volume where that is known, as the level of a sphere rises ever faster towards the top.
            volume = self._marks[limit.value] if role == self._stock_gauge else math.nan
            room = volume - self._stock.observed[0]
            pace = (self._now(role) - self._values[role][row]) / hours
            if math.isfinite(room):
                ahead.append((room / rate * HOUR, limit))
            elif limit.side * pace > 0:
                ahead.append(((limit.value - self._now(role)) / pace * HOUR, limit))
        if not (ahead := [one for one in ahead if one[0] < _FURTHEST]):
            return None
        wait, limit = min(ahead, key=lambda one: one[0])
        return ApproachView(field=limit.field, limit=limit.name, time=int(self._recent.times[0]) + int(wait))


def _filling_side(role: str) -> int:
    return -1 if role == "ullage" else 1
