"""One tank's prompt balance, from its readings to what the scorer and the rules are shown."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.config.inventory_rules import GAUGES, METERS
from monitor.inventory.absences import NEVER_ABSENT, Absences
from monitor.inventory.causes import MOST_TABLE_ERROR, most_bias, most_evaporation, usual_draw
from monitor.inventory.kernel import RESIDUAL
from monitor.inventory.learned import Estimate, Learned, TableBand
from monitor.inventory.ledger import Unjudged
from monitor.inventory.model import Followed, Model
from monitor.inventory.samples import Roles
from monitor.inventory.showing import AS_GAUGE, AS_MAIN_GAUGE, AS_METER, AS_PROBE, NO_PART
from monitor.inventory.state import BANDS, BIAS, DRIFT, TABLE, Finding
from monitor.records import Records


@dataclass
class Balanced:
    """What the balance says of each reading in a batch."""

    ledger: Records
    samples: Records
    # The kernel names its columns.
    results: Floats
    # For each field: the part that it plays.
    parts: Ints
    # The findings as they stood whenever one began or ended, and as they stand now.
    changes: list[tuple[int, list[Finding]]]
    findings: list[Finding]
    # Why the tank cannot be gauged at all.
    problem: str

    @property
    def residual(self) -> Floats:
        """The innovation, in standard deviations."""
        return self.results[:, RESIDUAL]


class Balance:
    def __init__(self, roles: Roles, model: Model, latest: Floats) -> None:
        self._roles, self._model, self._latest = roles, model, latest
        self.tank, self.tune = model.tank, model.tune
        self._parts, self._findings = _parts_of(roles), model.tank.findings

    @classmethod
    def fit(
        cls, roles: Roles, every: int, times: Ints, values: Floats, absences: Absences = NEVER_ABSENT
    ) -> tuple[Self, Balanced]:
        latest = np.full(len(roles.carried), np.nan)
        samples = roles.samples(values, latest)
        model, followed = Model.fit(roles.equipment, every, times, samples, absences.until(times))
        balance = cls(roles, model, latest)
        return balance, balance._balanced(samples, followed)

    def follow(self, times: Ints, values: Floats, absences: Absences = NEVER_ABSENT) -> Balanced:
        """Of readings that are in service."""
        samples = self._roles.samples(values, self._latest)
        away_until = absences.until(times) if absences else None
        return self._balanced(samples, self._model.follow(times, samples, away_until))

    def pass_over(self, values: Floats) -> None:
        """Of readings out of service. A new density may be sent only then, and holds afterwards."""
        self._roles.carry(values, self._latest)

    def _balanced(self, samples: Records, followed: Followed) -> Balanced:
        results, ledger, changes = followed
        if problem := self._roles.problem:
            ledger["unjudged"] = Unjudged.NO_TABLE
        return Balanced(ledger, samples, results, self._parts, changes, self._findings, problem)

    def learned(self) -> Learned:
        tank = self.tank
        means, variances = tank.filter.mean.tolist(), tank.filter.covariance.diagonal().tolist()

        def estimate(state: int, sign: float, bound: float) -> Estimate:
            return Estimate(sign * means[state], math.sqrt(max(variances[state], 0.0)), float(bound))

        volumes = np.arange(BANDS + 1, dtype=np.float64) * tank.band
        edges, levels = volumes.tolist(), self._levels(volumes)
        lines = zip(("received", "shipped"), tank.lines, strict=True)
        meters = {
            role: estimate(BIAS + n, -1, most_bias(tank))
            for n, (role, line) in enumerate(lines)
            if line.metered
        }
        bands = [
            TableBand(low, high, levels[band], levels[band + 1], estimate(TABLE + band, 1, MOST_TABLE_ERROR))
            for band, (low, high) in enumerate(pairwise(edges))
            if meters
        ]
        drift, draw = estimate(DRIFT, -1, most_evaporation(tank)), -float(usual_draw(tank))
        evaporation = Estimate(drift.value - draw, drift.error, drift.bound)
        return Learned(
            tuple(bands), meters, evaporation, Estimate(draw, drift.error, np.inf) if draw else None
        )

    def _levels(self, volumes: Floats) -> Sequence[float | None]:
        if table := self._roles.gauging.table:
            return list(map(float, np.asarray(table.level(volumes.clip(table.volumes[0], table.capacity)))))
        area = self._roles.constants.get("area")
        return [volume / area if area else None for volume in volumes.tolist()]

    def state(self) -> dict[str, Any]:
        return {
            "gauging": self._roles.gauging.fingerprint,
            **self._model.state("tank"),
            "latest": self._latest,
        }

    @classmethod
    def restore(cls, roles: Roles, state: Mapping[str, Any]) -> Self:
        return cls(roles, Model.restore(roles.equipment, state, "tank"), state["latest"].copy())


def _parts_of(roles: Roles) -> Ints:
    known = dict.fromkeys(METERS, AS_METER) | dict.fromkeys(GAUGES, AS_GAUGE) | {"temperature": AS_PROBE}
    parts = np.full(roles.fields, NO_PART)
    for role, column in roles.columns.items():
        if role in known:
            parts[column] = AS_MAIN_GAUGE if role == roles.gauge else known[role]
    return parts
