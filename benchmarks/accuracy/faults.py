"""Which faults are planted in a simulated site, when, and how large."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from monitor.clock import DAY, HOUR
from monitor.simulator.faults import OF_TICKETS, FaultKind, PlannedFault
from monitor.simulator.realistic.depot.layout import LAYOUT, Service
from monitor.simulator.realistic.depot.paperwork import DUE_HOURS

# After a fault's end, its alert may wait for the tickets and then take this much longer.
GRACE = DUE_HOURS * HOUR + 2 * DAY
# In days: the first fault, the time between two of one tank, and the length of one that would go on.
FIRST, APART, LASTS = 24, 42, 14
# When each of the depot's tanks has its turn. Those that share a rack or a line are far apart.
DEPOT_TURNS = (0, 21, 7, 10, 31, 28)
# The least and the greatest size, in the units of `PlannedFault`.
SIZES: dict[FaultKind, tuple[float, float]] = {
    "slow_leak": (1, 4),
    "ingress": (1, 4),
    "theft": (6, 25),
    "crossover": (20, 60),
    "short_delivery": (0.015, 0.05),
    "unbooked_truck": (24, 38),
    "phantom_ticket": (24, 38),
    "outlet_meter_error": (-0.04, -0.015),
    "gauge_error": (-0.1, -0.03),
    "frozen_gauge": (0, 0),
    "dead_gauge": (0, 0),
}


def depot_faults(seed: int, days: int) -> list[PlannedFault]:
    def can_befall(kind: FaultKind, tank: Service, beside: Sequence[Service]) -> bool:
        if kind == "crossover":
            return any(other.design.grade == tank.design.grade for other in beside)
        return tank.drawn_by == "truck" or kind not in OF_TICKETS

    kinds = [
        [kind for kind in SIZES if can_befall(kind, tank, LAYOUT[number + 1 : number + 2])]
        for number, tank in enumerate(LAYOUT)
    ]
    return list(_in_turn(seed, days, DEPOT_TURNS, kinds))


def terminal_faults(seed: int, days: int, tanks: int, *, meters: bool) -> list[PlannedFault]:
    """A crossover runs into the next tank, so neighbours have their turns far apart."""
    impossible = OF_TICKETS if meters else (*OF_TICKETS, "outlet_meter_error")
    possible = [kind for kind in SIZES if kind not in impossible]
    kinds = [possible] * (tanks - 1) + [[kind for kind in possible if kind != "crossover"]]
    return list(_in_turn(seed, days, [tank % 2 * APART // 2 for tank in range(tanks)], kinds))


def _in_turn(
    seed: int, days: int, turns: Sequence[int], kinds: Sequence[Sequence[FaultKind]]
) -> Iterator[PlannedFault]:
    """Each turn takes, of the kinds that can befall its tank, one that has had the fewest."""
    rng, had = np.random.default_rng(seed), Counter[FaultKind]()
    for first in range(FIRST, days, APART):
        for tank, turn in enumerate(turns):
            kind = min(kinds[tank], key=lambda kind: had[kind] + rng.random())
            had[kind] += 1
            day, size = first + turn + rng.uniform(0, 2), rng.uniform(*SIZES[kind])
            lasts = LASTS if np.isinf(PlannedFault(kind, tank, day).last_day) else None
            if (fault := PlannedFault(kind, tank, day, size, lasts)).last_day + GRACE / DAY < days:
                yield fault
