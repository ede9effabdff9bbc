"""How well `replay` judges the simulated depot, which has tickets and no meters.

python -m benchmarks.tickets [--seeds 4] [--days 240] [--list]
"""

import argparse
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from monitor.alerts.incident import Incident
from monitor.clock import DAY, iso, span
from monitor.engine.replay import Replay
from monitor.simulator.faults import FaultKind, PlannedFault, Planted
from monitor.simulator.realistic.depot.layout import LAYOUT, Service
from monitor.simulator.realistic.depot.paperwork import DUE_HOURS
from monitor.simulator.realistic.depot.site import Depot, simulate_depot

# After a fault's end, its alert may wait for the tickets and then take this much longer.
GRACE = DUE_HOURS * DAY // 24 + 2 * DAY
# In days: the first fault, the time between two of one tank, and the length of one that would go on.
FIRST, APART, LASTS = 24, 42, 14
# When each tank's turn comes. Tanks that share a rack or a line are far apart.
TURNS = (0, 21, 7, 10, 31, 28)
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


def can_befall(kind: FaultKind, tank: Service, beside: Sequence[Service]) -> bool:
    if kind == "crossover":
        return any(other.design.grade == tank.design.grade for other in beside)
    return tank.drawn_by == "truck" or kind not in ("unbooked_truck", "phantom_ticket")


def faults_for(seed: int, days: int) -> Iterator[PlannedFault]:
    """Each turn takes, of the kinds that can befall its tank, one that has had the fewest."""
    rng, had = np.random.default_rng(seed), Counter[FaultKind]()
    for first in range(FIRST, days, APART):
        for tank, turn in enumerate(TURNS):
            kinds = [kind for kind in SIZES if can_befall(kind, LAYOUT[tank], LAYOUT[tank + 1 : tank + 2])]
            kind = min(kinds, key=lambda kind: had[kind] + rng.random())
            had[kind] += 1
            day, size = first + turn + rng.uniform(0, 2), rng.uniform(*SIZES[kind])
            lasts = LASTS if np.isinf(PlannedFault(kind, tank, day).last_day) else None
            if (fault := PlannedFault(kind, tank, day, size, lasts)).last_day + GRACE / DAY < days:
                yield fault


def replayed(depot: Depot, *, tickets: bool = True) -> tuple[list[Incident], float]:
    """The incidents, and the processor's seconds."""
    without: dict[str, Any] = {} if tickets else {"movements": None, "groups": {}}
    with TemporaryDirectory() as folder:
        site, readings = depot.site_in(Path(folder), **without), depot.readings()
        start = time.process_time()
        replay = Replay(site, "depot", depot.tickets) if tickets else Replay(site, "depot")
        for _ in replay.run([readings]):
            pass
        return replay.incidents(), time.process_time() - start


def follows(incident: Incident, fault: Planted) -> bool:
    """Whatever its kind, and also on another tank of the group."""
    return fault.start <= incident.raised <= fault.end + GRACE


def told(incident: Incident) -> str:
    return f"{incident.asset} {iso(incident.raised)} {incident.kind}: {incident.message}"


@dataclass
class Tally:
    planted: Counter[str] = field(default_factory=Counter)
    # With an alert of the fault's own kind, and with any.
    named: Counter[str] = field(default_factory=Counter)
    found: Counter[str] = field(default_factory=Counter)
    alerts: Counter[str] = field(default_factory=Counter)
    # Of each fault that moved stock and was named rightly: how far its alerts' amount is off, as a part.
    errors: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    # Of the faults found in a group: whose name the alerts bear.
    blamed: Counter[str] = field(default_factory=Counter)
    # Alerts without a fault: `false`, and `withdrawn` once a late or mistyped ticket was put right.
    others: Counter[str] = field(default_factory=Counter)
    tank_years: float = 0
    details: list[str] = field(default_factory=list)

    def add(self, seed: int, depot: Depot, incidents: Sequence[Incident]) -> None:
        site = depot.site()
        warmup = timedelta(microseconds=site.model.warmup_at(span(site.readings.every)))
        self.tank_years += (len(depot.table) * site.readings.every - len(LAYOUT) * warmup) / timedelta(365)
        unexplained = {incident.id: incident for incident in incidents}
        for fault in depot.planted:
            place = fault.group or fault.asset
            alerts = [i for i in incidents if depot.pool_of(i.asset) == place and follows(i, fault)]
            for alert in alerts:
                unexplained.pop(alert.id, None)
            paper = [alert for alert in alerts if depot.came_of_a_slip(alert)]
            self.others["withdrawn"] += len(paper)
            # Inside a group, each side of a crossover has its own alert.
            twins = {other.asset for other in depot.planted if other.start == fault.start} - {fault.asset}
            self._fault(seed, fault, [a for a in alerts if a not in paper and a.asset not in twins])
        for incident in unexplained.values():
            verdict = "withdrawn" if depot.came_of_a_slip(incident) else "false"
            self.others[verdict] += 1
            if verdict == "false":
                self.details.append(
                    f"seed {seed}, {'faulty' if depot.planted else 'healthy'}: false: {told(incident)}"
                )

    def _fault(self, seed: int, fault: Planted, alerts: Sequence[Incident]) -> None:
        named = [alert for alert in alerts if fault.shows_in(alert, GRACE)]
        self.planted[fault.kind] += 1
        self.found[fault.kind] += bool(alerts)
        self.named[fault.kind] += bool(named)
        self.alerts[fault.kind] += len(alerts)
        if named and fault.lost_m3:
            self.errors[fault.kind].append(abs(sum(one.lost_m3 or 0 for one in named) / fault.lost_m3 - 1))
        # Nothing can tell from which tank a truck did not load, or which of a rack's trucks had no ticket.
        if fault.group and alerts and fault.kind not in ("phantom_ticket", "unbooked_truck"):
            assets = {alert.asset for alert in alerts} - {fault.group}
            self.blamed[
                "the right tank" if assets == {fault.asset} else "another" if assets else "the group"
            ] += 1
        if not named or len(alerts) > 1:
            verdict = "missed" if not alerts else "repeated" if named else "misnamed"
            what = f"{fault.asset} {iso(fault.start)} {fault.kind}, {fault.lost_m3:.1f} m³"
            self.details += [f"seed {seed}: {verdict}: {what}", *(f"    {told(alert)}" for alert in alerts)]

    def table(self) -> Iterator[str]:
        yield "| Fault | Planted | Found | Named rightly | Alerts for each found | Amount off by, median |"
        yield "|---|--:|--:|--:|--:|--:|"
        counters = (self.planted, self.found, self.named, self.alerts)
        rows = {kind: [counter[kind] for counter in counters] for kind in sorted(self.planted)}
        errors = self.errors | {"all": [error for own in self.errors.values() for error in own]}
        for kind, (planted, found, named, alerts) in (rows | {"all": [c.total() for c in counters]}).items():
            each = f"{alerts / found:.2f}" if found else ""
            off = f"{np.median(errors[kind]):.0%}" if errors[kind] else ""
            yield f"| {kind} | {planted} | {found / planted:.0%} | {named / planted:.0%} | {each} | {off} |"

    def rates(self) -> str:
        false, withdrawn = (self.others[verdict] / self.tank_years for verdict in ("false", "withdrawn"))
        return f"{false:.2f} false and {withdrawn:.2f} withdrawn, over {self.tank_years:.1f} tank-years"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tickets", description=__doc__)
    parser.add_argument("--seeds", type=int, default=4, help="how many")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--days", type=int, default=240)
    parser.add_argument("--minutes", type=int, default=120, help="between readings")
    parser.add_argument("--list", action="store_true", help="each miss, repeat and false alert")
    options = parser.parse_args()
    if options.seeds < 1 or options.days < APART:
        parser.error(f"give at least one seed and {APART} days")
    every, healthy, faulty = timedelta(minutes=options.minutes), Tally(), Tally()
    replayed(simulate_depot(days=30))  # compiles the detector
    with_tickets = without = 0.0
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        depot = simulate_depot(days=options.days, every=every, seed=seed)
        incidents, seconds = replayed(depot)
        healthy.add(seed, depot, incidents)
        with_tickets, without = with_tickets + seconds, without + replayed(depot, tickets=False)[1]
        faults = list(faults_for(seed, options.days))
        depot = simulate_depot(days=options.days, every=every, seed=seed, faults=faults)
        faulty.add(seed, depot, replayed(depot)[0])
    print(*faulty.table(), "", sep="\n")
    print(f"Alerts a tank-year, healthy depots: {healthy.rates()}")
    print(f"Alerts a tank-year, between faults: {faulty.rates()}")
    print("In a group, the alerts name:", ", ".join(f"{who} {n}" for who, n in faulty.blamed.most_common()))
    print(f"A replay with tickets takes {with_tickets / without:.2f} times as long as one without.")
    if options.list:
        print("", *healthy.details, *faulty.details, sep="\n")


if __name__ == "__main__":
    main()
