"""The state-space model: fitted on a warm-up's samples, then followed batch by batch."""

from collections.abc import Callable
from typing import NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Floats, Ints
from monitor.inventory.causes import GROSS_ERROR, doubt_meters, doubt_table
from monitor.inventory.equipment import Equipment
from monitor.inventory.kernel import WARMED, follow_until_change
from monitor.inventory.ledger import blank_ledger
from monitor.inventory.state import Finding, Tank
from monitor.inventory.warmup import finish, is_mismatched, learn_from, new_tank, restart
from monitor.records import Records, records_from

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
    def __init__(self, equipment: Equipment, tanks: Records) -> None:
        self._equipment, self._tanks = equipment, tanks
        self.tank = cast(Tank, tanks[0])
        equipment.apply_to(self.tank)

    @classmethod
    def fit(cls, equipment: Equipment, every: int, times: Ints, samples: Records) -> tuple[Self, Followed]:
        fresh = new_tank(equipment, every, samples)

        def warmed_up(doubt: Callable[[Tank], None] | None) -> tuple[Self, Followed]:
            """Each pass starts from the noise that the one before ended with."""
            earlier = None
            for _ in range(_PASSES):
                model = cls(equipment, fresh.copy())
                model.tune(1.0, 0)
                if doubt:
                    doubt(model.tank)
                    model.tank.misfit = THRESHOLD**2
                if earlier:
                    learn_from(model.tank, earlier.tank)
                earlier, followed = model, model.follow(times, samples)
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

    def follow(self, times: Ints, samples: Records) -> Followed:
        followed, row = Followed(np.full((len(times), WARMED + 1), np.nan), blank_ledger(len(times)), []), 0
        while row < len(times):
            row = follow_until_change(self._tanks, times, samples, row, followed.results, followed.ledger)
            if self.tank.restarting:
                restart(self._tanks, self._equipment, samples[row - 1 : row])
            if self.tank.changed:
                followed.changes.append((int(times[row - 1]), self.tank.findings.copy()))
        return followed

    def state(self) -> NDArray[np.uint8]:
        return self._tanks.view(np.uint8)

    @classmethod
    def restore(cls, equipment: Equipment, state: NDArray[np.uint8]) -> Self:
        return cls(equipment, records_from(Tank, state))
