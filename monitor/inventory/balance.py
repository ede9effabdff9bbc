"""One tank's balance: fitted on the warm-up, then followed batch by batch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self, cast

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.inventory.causes import (
    GROSS_ERROR,
    MOST_TABLE_ERROR,
    doubt_meters,
    doubt_table,
    most_bias,
    most_evaporation,
    usual_draw,
)
from monitor.inventory.kalman import error_of
from monitor.inventory.kernel import MIXED, RESIDUAL, TROUBLED, follow_until_change
from monitor.inventory.learned import Estimate, Learned, TableBand
from monitor.inventory.ledger import Unjudged, blank_ledger
from monitor.inventory.samples import Roles
from monitor.inventory.showing import show
from monitor.inventory.state import BANDS, BIAS, DRIFT, TABLE, Finding, Tank
from monitor.inventory.warmup import finish, is_mismatched, learn_from, new_tank, restart
from monitor.records import Records, records_from

# In standard errors: the evidence that a fault needs at sensitivity 1.
THRESHOLD = 5.0
_PASSES = 3


@dataclass
class Balanced:
    """What the balance says of each reading in a batch."""

    ledger: Records
    # The innovation, in standard deviations.
    residual: Floats
    # A loss or a fault of an instrument shows in the reading.
    troubled: Bools
    # For the fields that the balance reads: what the scorer is shown, and how far each gauge strayed.
    shown: Floats
    strayed: Floats
    # The findings as they stood whenever one began or ended, and as they stand now.
    changes: list[tuple[int, list[Finding]]]
    findings: list[Finding]
    # Why the tank cannot be gauged at all.
    problem: str


class Balance:
    def __init__(self, roles: Roles, tanks: Records, latest: Floats) -> None:
        self._roles, self._tanks, self._latest = roles, tanks, latest
        self.tank = cast(Tank, tanks[0])
        self.tank.static = roles.gauging.static

    @classmethod
    def fit(cls, roles: Roles, every: int, times: Ints, values: Floats) -> tuple[Self, Balanced]:
        latest = np.full(len(roles.carried), np.nan)
        samples = roles.samples(values, latest)
        fresh = new_tank(roles, every, samples)

        def warmed_up(doubt: Callable[[Tank], None] | None) -> tuple[Self, Balanced]:
            """Each pass starts from the noise that the one before ended with."""
            earlier = None
            for _ in range(_PASSES):
                balance = cls(roles, fresh.copy(), latest)
                balance.tune(1.0, 0)
                if doubt:
                    doubt(balance.tank)
                    balance.tank.misfit = THRESHOLD**2
                if earlier:
                    learn_from(balance.tank, earlier.tank)
                earlier, balanced = balance, balance._follow(times, values, samples)
            return balance, balanced

        fits: list[tuple[Self, Balanced]] = [warmed_up(None)]
        if is_mismatched(fits[0][0].tank):
            fits += [warmed_up(doubt_meters), warmed_up(lambda tank: doubt_table(tank, GROSS_ERROR))]
        balance, balanced = min(fits, key=lambda fit: fit[0].tank.misfit)
        finish(balance.tank, times)
        return balance, balanced

    def tune(self, sensitivity: float, adopt_after: int) -> None:
        # Evidence grows with the square of a deviation.
        self.tank.threshold, self.tank.adopt_after = THRESHOLD / sensitivity**0.5, adopt_after

    def follow(self, times: Ints, values: Floats) -> Balanced:
        return self._follow(times, values, self._roles.samples(values, self._latest))

    def _follow(self, times: Ints, values: Floats, samples: Records) -> Balanced:
        results, ledger, changes = np.full((len(times), MIXED + 1), np.nan), blank_ledger(len(times)), []
        row, findings = 0, self.tank.findings
        while row < len(times):
            row = follow_until_change(self._tanks, times, samples, row, results, ledger)
            if self.tank.restarting:
                restart(self._tanks, self._roles, samples[row - 1 : row])
            if self.tank.changed:
                changes.append((int(times[row - 1]), findings.copy()))
        shown, strayed = show(self._roles, values, samples, results)
        if problem := self._roles.problem:
            ledger["unjudged"] = Unjudged.NO_TABLE
        residual, troubled = results[:, RESIDUAL], results[:, TROUBLED] > 0
        return Balanced(ledger, residual, troubled, shown, strayed, changes, findings, problem)

    def learned(self) -> Learned:
        tank, table = self.tank, self._roles.gauging.table

        def estimate(state: int, sign: float, bound: float) -> Estimate:
            return Estimate(float(sign * tank.filter.mean[state]), error_of(tank.filter, state), float(bound))

        def level(volume: float) -> float | None:
            if table:
                return float(table.level(np.clip(volume, table.volumes[0], table.capacity)))
            return volume / area if (area := self._roles.constants.get("area")) else None

        edges = [float(band * tank.band) for band in range(BANDS + 1)]
        lines = zip(("received", "shipped"), tank.lines, strict=True)
        meters = {
            role: estimate(BIAS + n, -1, most_bias(tank))
            for n, (role, line) in enumerate(lines)
            if line.metered
        }
        bands = [
            TableBand(low, high, level(low), level(high), estimate(TABLE + band, 1, MOST_TABLE_ERROR))
            for band, (low, high) in enumerate(pairwise(edges))
            if meters
        ]
        drift, draw = estimate(DRIFT, -1, most_evaporation(tank)), -float(usual_draw(tank))
        evaporation = Estimate(drift.value - draw, drift.error, drift.bound)
        return Learned(
            tuple(bands), meters, evaporation, Estimate(draw, drift.error, np.inf) if draw else None
        )

    def state(self) -> dict[str, Any]:
        return {
            "gauging": self._roles.gauging.fingerprint,
            "tank": self._tanks.view(np.uint8),
            "latest": self._latest,
        }

    @classmethod
    def restore(cls, roles: Roles, state: Mapping[str, Any]) -> Self:
        return cls(roles, records_from(Tank, state["tank"]), state["latest"].copy())
