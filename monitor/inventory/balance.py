"""One tank's balance: fitted on the warm-up, then followed batch by batch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Bools, Floats, Ints
from monitor.clock import DAY
from monitor.inventory.kernel import IDLE_ERROR, RESIDUAL, TROUBLED, follow_until_change
from monitor.inventory.learned import Estimate, Learned
from monitor.inventory.ledger import blank_ledger
from monitor.inventory.priors import METER_BIAS, new_scales, new_tank
from monitor.inventory.state import Scale, Tank
from monitor.inventory.transfers import METER_ALLOWANCE
from monitor.inventory.trend import MOST_EVAPORATION
from monitor.inventory.volume import BUOYANCY, DENSITY_SLOPE, EXPANSION, RECEIVED, ROLES, SHIPPED, TEMPERATURE
from monitor.records import Records, records_from

# As a part of the stock. The first look at the warm-up assumes a very poor gauge, so that it doubts nothing.
_ROUGH_NOISE = 5e-4
# Four in five normal errors lie within this many standard deviations; the rest may be faults.
_FOUR_IN_FIVE = 1.28


@dataclass(frozen=True)
class Roles:
    """Where each of `ROLES` comes from: a column of the readings, or else (-1) a constant, or else NaN."""

    columns: Ints
    constants: Floats

    @classmethod
    def of(cls, columns: Mapping[str, int], constants: Mapping[str, float]) -> Self:
        return cls(
            np.array([columns.get(role, -1) for role in ROLES], np.int64),
            np.array([constants.get(role, 0.0 if role == ROLES[BUOYANCY] else np.nan) for role in ROLES]),
        )

    def has(self, role: int) -> bool:
        return bool(self.columns[role] >= 0 or not np.isnan(self.constants[role]))


class Balanced:
    """What the balance says of each reading in a batch."""

    def __init__(self, readings: int, fields: int, tank: Tank) -> None:
        # The tank as it stood whenever a finding began or ended, and as it stands now.
        self.changes: list[tuple[int, Tank]] = []
        self.tank = tank
        self.results = np.full((readings, 3), np.nan)
        # For the fields that the balance reads: what the scorer is shown, and how far each gauge strayed.
        self.shown, self.strayed = np.full((2, readings, fields), np.nan)
        self.ledger = blank_ledger(readings)

    @property
    def residual(self) -> Floats:
        """The book error's step, in standard deviations."""
        return self.results[:, RESIDUAL]

    @property
    def troubled(self) -> Bools:
        """A loss or a gauge fault shows in the reading."""
        return self.results[:, TROUBLED] > 0


class Balance:
    def __init__(self, roles: Roles, tanks: Records, scales: Records, memory: Floats | None = None) -> None:
        self._roles, self._tanks, self._scales = roles, tanks, scales
        # Each role's latest value, and its value at the anchor.
        fresh = np.array([roles.constants, np.full(len(ROLES), np.nan)])
        self._memory = fresh if memory is None else memory
        self.tank = cast(Tank, tanks[0])

    @classmethod
    def fit(cls, roles: Roles, every: int, times: Ints, values: Floats) -> tuple[Self, Balanced]:
        """Follow the warm-up twice: once to size the noise, and once in earnest."""
        stocks = (
            cls._start(roles, every, times, noise=1e9, stock=1e12).follow(times, values).ledger["stock_m3"]
        )
        stock = max(float(np.nanmedian(stocks)), 1e-6) if np.isfinite(stocks).any() else 1000.0
        rough = cls._start(roles, every, times, _ROUGH_NOISE * stock, stock)
        errors = rough.follow(times, values).results
        idle = errors[np.isfinite(errors[:, IDLE_ERROR]), IDLE_ERROR]
        noise = _ROUGH_NOISE * stock
        if len(idle) >= 5:
            noise = max(float(np.quantile(abs(idle - np.median(idle)), 0.8)) / _FOUR_IN_FIVE, noise / 20)
        balance = cls._start(roles, every, times, noise, stock)
        balance.tank.noise.volume_tick = rough.tank.noise.volume_tick
        balanced = balance.follow(times, values)
        balance.tank.warming_up = False
        return balance, balanced

    @classmethod
    def _start(cls, roles: Roles, every: int, times: Ints, noise: float, stock: float) -> Self:
        linear = roles.has(DENSITY_SLOPE)
        tanks = new_tank(every, noise, stock, linear or roles.has(EXPANSION), linear)
        return cls(roles, tanks, new_scales(every, noise, roles.columns[TEMPERATURE] >= 0, int(times[0])))

    def tune(self, sensitivity: float, adopt_after: int) -> None:
        # Evidence grows with the square of a deviation.
        self.tank.strictness, self.tank.adopt_after = sensitivity**-0.5, adopt_after

    def follow(self, times: Ints, values: Floats) -> Balanced:
        balanced = Balanced(len(values), values.shape[1], self.tank)
        state = (self._tanks, self._scales, self._roles.columns, self._memory)
        row = 0
        while row < len(times):
            row = follow_until_change(
                *state,
                times,
                values,
                row,
                balanced.results,
                balanced.shown,
                balanced.strayed,
                balanced.ledger,
            )
            if self.tank.changed:
                balanced.changes.append((int(times[row - 1]), records_from(Tank, self.state()["tank"])[0]))
        return balanced

    def learned(self) -> Learned:
        tank = self.tank
        meters = {
            ROLES[role]: Estimate(
                -float(line.bias), float(line.bias_variance) ** 0.5, METER_ALLOWANCE * METER_BIAS
            )
            for role, line in ((RECEIVED, tank.inlet), (SHIPPED, tank.outlet))
            if self._roles.has(role)
        }
        rates = tank.trend.background, np.nan, MOST_EVAPORATION * tank.capacity
        return Learned((), meters, Estimate(*(float(rate * DAY) for rate in rates)), None)

    def state(self) -> dict[str, NDArray[Any]]:
        return {
            "tank": self._tanks.view(np.uint8),
            "scales": self._scales.view(np.uint8),
            "memory": self._memory,
        }

    @classmethod
    def restore(cls, roles: Roles, state: Mapping[str, NDArray[Any]]) -> Self:
        tanks, scales = records_from(Tank, state["tank"]), records_from(Scale, state["scales"])
        return cls(roles, tanks, scales, state["memory"].copy())
