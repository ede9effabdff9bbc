"""The state-space model: fitted on a warm-up's samples, then followed batch by batch."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self, cast

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.inventory.causes import GROSS_ERROR, doubt_meters, doubt_table
from monitor.inventory.cutoff import learn_rates_from, new_rates
from monitor.inventory.equipment import Equipment
from monitor.inventory.kernel import WARMED, follow_until_change
from monitor.inventory.ledger import blank_ledger, is_booked
from monitor.inventory.rates import Rate, anchor_rate, integrate
from monitor.inventory.reopening import reopen, restate, why_unusable
from monitor.inventory.state import Finding, Sample, Tank
from monitor.inventory.warmup import finish, is_mismatched, learn_from, new_tank, restart
from monitor.records import Records, copy_of, new_records, records_from

# In standard errors: the evidence that a fault needs at sensitivity 1.
THRESHOLD = 5.0
_PASSES = 3


class Followed(NamedTuple):
    # The kernel names its columns.
    results: Floats
    ledger: Records
    # The findings as they stood whenever one began or ended.
    changes: list[tuple[int, list[Finding]]]


class Model:
    def __init__(
        self,
        equipment: Equipment,
        tanks: Records,
        rates: Records,
        unaccounted: float = 0.0,
        restated: float = 0.0,
    ) -> None:
        self._equipment, self._tanks, self._rates = equipment, tanks, rates
        # The ledger's total for the times out of service, and the last of `follow`'s `restated`.
        self._unaccounted, self._restated = unaccounted, restated
        self.tank = cast(Tank, tanks[0])
        equipment.apply_to(self.tank)

    @classmethod
    def fit(
        cls,
        equipment: Equipment,
        every: int,
        times: Ints,
        samples: Records,
        away_until: Ints,
        restated: Floats | None = None,
    ) -> tuple[Self, Followed]:
        fresh = new_tank(equipment, every, samples)
        rates = new_rates(equipment, every, float(fresh["size"][0]), times, samples)

        def warmed_up(doubt: Callable[[Tank], None] | None) -> tuple[Self, Followed]:
            """Each pass starts from the noise that the one before ended with."""
            earlier = None
            for _ in range(_PASSES):
                model = cls(equipment, copy_of(fresh), copy_of(rates))
                model.tune(1.0, 0)
                if doubt:
                    doubt(model.tank)
                    model.tank.misfit = THRESHOLD**2
                if earlier:
                    learn_from(model.tank, earlier.tank)
                    learn_rates_from(model._rates, earlier._rates)
                earlier, followed = model, model.follow(times, samples, away_until, restated)
            return model, followed

        fits: list[tuple[Self, Followed]] = [warmed_up(None)]
        if is_mismatched(fits[0][0].tank):
            fits += [warmed_up(doubt_meters), warmed_up(lambda tank: doubt_table(tank, GROSS_ERROR))]
        model, followed = min(fits, key=lambda fit: fit[0].tank.misfit)
        finish(model.tank, times)
        return model, followed

    def tune(self, sensitivity: float, adopt_after: int) -> None:
        # Evidence grows with the square of a deviation.
        self.tank.threshold, self.tank.adopt_after = THRESHOLD / sensitivity**0.5, adopt_after

    def follow(
        self, times: Ints, samples: Records, away_until: Ints | None = None, restated: Floats | None = None
    ) -> Followed:
        """`away_until` has the end of the last absence before each reading, or 0. New books open after it.

        `restated` is a group's running total of what its single tanks held beyond their books.
        """
        tank, row = self.tank, 0
        followed = Followed(np.full((len(times), WARMED + 1), np.nan), blank_ledger(len(times)), [])
        results, ledger, changes = followed
        while row < len(times):
            first = row
            if restated is not None:
                self._restate(float(restated[row]), samples[row])
            if away_until is not None and 0 < tank.anchor <= away_until[row]:
                self._reopen(int(times[row]), samples[row : row + 1], ledger[row : row + 1])
                row += 1
            else:
                stop = _end_of_run(restated, row, _end_of_run(away_until, row, len(times)))
                row = follow_until_change(
                    self._tanks, self._rates, times[:stop], samples, row, results, ledger
                )
                if tank.restarting:
                    restart(self._tanks, self._equipment, samples[row - 1 : row])
            entries = ledger[first:row]
            entries["out_of_service_m3"][is_booked(entries)] = self._unaccounted
            if tank.changed:
                findings = cast(list[Finding], copy_of(self._tanks["findings"][0]))
                changes.append((int(times[row - 1]), findings))
        return followed

    def _restate(self, total: float, sample: Sample) -> None:
        if (amount := total - self._restated) and self.tank.anchor:
            restate(self.tank, sample, amount)
            self._unaccounted += amount
        self._restated = total

    def _reopen(self, time: int, sample: Records, entry: Records) -> None:
        tank, tanks = self.tank, self._tanks
        tank.changed = False
        if unusable := why_unusable(tank, sample[0]):
            entry["unjudged"] = unusable
            return
        if not (tank.sized or tank.warming_up) and sample["observed"][0] > 2 * tank.size:
            # It stood empty through its warm-up, and has been filled.
            anchor, totals = tank.anchor, tanks["lines"]["total"].copy()
            restart(tanks, self._equipment, sample)
            tank.anchor, tanks["lines"]["total"] = anchor, totals
        self._unaccounted += reopen(tank, time, sample[0], entry[0])
        for line in np.flatnonzero(self._rates["given"]):
            integrate(
                self._rates[line], time, sample["rates"][0, line], sample["valves"][0, line], tank.every
            )
            anchor_rate(self._rates[line], 0.0)

    def state(self, key: str) -> dict[str, Any]:
        """The tank stands under `key`. One without rates that has never been away has nothing beside it."""
        away = {"out_of_service": self._unaccounted} if self._unaccounted else {}
        away |= {"restated": self._restated} if self._restated else {}
        rates = {"rates": self._rates.view(np.uint8).copy()} if any(self._equipment.rated) else {}
        return {key: self._tanks.view(np.uint8).copy(), **away, **rates}

    @classmethod
    def restore(cls, equipment: Equipment, state: Mapping[str, Any], key: str) -> Self:
        rates = records_from(Rate, state["rates"]) if any(equipment.rated) else new_records(Rate, 2)
        return cls(
            equipment,
            records_from(Tank, state[key]),
            rates,
            state.get("out_of_service", 0.0),
            state.get("restated", 0.0),
        )


def _end_of_run(values: Floats | Ints | None, start: int, stop: int) -> int:
    """The first row before `stop` with another value than at `start`, or else `stop`."""
    if values is None:
        return stop
    others = (values[start:stop] != values[start]).nonzero()[0]
    return start + int(others[0]) if len(others) else stop
