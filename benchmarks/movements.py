"""How well the list of movements tells good paper from bad, on the simulated depot.

python -m benchmarks.movements [--seeds 4] [--days 180] [--list]
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.accuracy.faults import depot_faults
from monitor.clock import iso
from monitor.engine.fleet import Fleet
from monitor.ingest.grouping import rows_by_asset
from monitor.ingest.tickets.ticket import in_force
from monitor.inventory.matching.gauged import Gauged
from monitor.inventory.matching.movements import Movement, count_states, movements_of
from monitor.inventory.matching.parties import totals_by_party
from monitor.inventory.matching.wording import states_in_words
from monitor.simulator.realistic.depot.layout import SHORT_CARRIER
from monitor.simulator.realistic.depot.site import Depot, simulate_depot

# The faults that lie in one movement.
OF_A_MOVEMENT = ("short_delivery", "unbooked_truck", "phantom_ticket")
DISAGREE = ("undocumented", "out_of_tolerance")


def listed(depot: Depot) -> list[Movement]:
    """Those after the warm-up, as they stand at the last reading."""
    with TemporaryDirectory() as folder:
        site, readings = depot.site_in(Path(folder)), depot.readings()
        ledger = Fleet(site).process(readings).scores.ledger
    pools: dict[str, dict[str, Gauged]] = defaultdict(dict)
    for tank, rows in rows_by_asset(readings.assets):
        pools[depot.pool_of(tank)][tank] = Gauged.of([(readings.times[rows], ledger[rows])])
    warm = max(gauged.times[0] for gauges in pools.values() for gauged in gauges.values())
    tickets, now = in_force(depot.tickets), int(readings.times[-1])
    found = (one for pool, gauges in pools.items() for one in movements_of(site, pool, gauges, tickets, now))
    return [one for one in found if one.start > warm]


def told(one: Movement) -> str:
    figures = f"gauge {one.gauge_m3:.1f}, tickets {one.ticket_m3:.1f}, tolerance {one.tolerance_m3:.1f}"
    return f"{one.asset} {iso(one.start)} {one.state}: {figures}. {one.reason}"


def of_healthy(depots: Sequence[Depot], details: list[str]) -> Iterator[str]:
    every, standing_out, parties = list[Movement](), Counter[bool](), Counter[bool]()
    for depot in depots:
        # A ticket that is still wrong at the end is rightly flagged.
        wrong = [slip for slip in depot.slips if slip.mended > (depot.tickets[-1].posted or 0)]
        found = [
            one
            for one in listed(depot)
            if not any(
                one.start <= slip.ticket.end and slip.ticket.start <= one.end and {*slip.tanks} & {*one.tanks}
                for slip in wrong
            )
        ]
        every += found
        for total in totals_by_party(found):
            is_short = (total.party, total.direction) == (SHORT_CARRIER, "in")
            parties[is_short] += total.party is not None
            standing_out[is_short] += total.stands_out
            if total.stands_out or is_short:
                details.append(
                    f"{total.party}, {total.direction}: {total.excess_percent:.2f}%, {total.stands_out}"
                )
    details += [told(one) for one in every if one.state in DISAGREE]
    yield f"Healthy depots: {states_in_words(count_states(every))}."
    tolerances = np.nanquantile([one.tolerance_m3 for one in every], [0.5, 0.99])
    yield "Tolerance: median {:.1f} m³, 99th percentile {:.1f} m³.".format(*tolerances)
    yield f"The short carrier stands out in {standing_out[True]} of {parties[True]} depots."
    yield f"Of the {parties[False]} other totals, {standing_out[False]} stand out."


def of_faulty(depots: Sequence[Depot], details: list[str]) -> Iterator[str]:
    planted, flagged = Counter[str](), Counter[str]()
    for depot in depots:
        found = listed(depot)
        for fault in (fault for fault in depot.planted if fault.kind in OF_A_MOVEMENT):
            own = [one for one in found if one.pool == depot.pool_of(fault.asset)]
            own = [one for one in own if one.start <= fault.end and fault.start <= one.end]
            planted[fault.kind] += 1
            if any(one.state in DISAGREE for one in own):
                flagged[fault.kind] += 1
            else:
                details += [f"missed: {fault}", *(f"    {told(one)}" for one in own)]
    return (f"{kind}: {flagged[kind]} of {count} flagged." for kind, count in sorted(planted.items()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.movements", description=__doc__)
    parser.add_argument("--seeds", type=int, default=4, help="how many")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--days", type=int, default=180)
    parser.add_argument("--minutes", type=int, default=120, help="between readings")
    parser.add_argument("--list", action="store_true", help="each miss and false flag")
    options, details = parser.parse_args(), list[str]()
    days, every = options.days, timedelta(minutes=options.minutes)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    healthy = [simulate_depot(days=days, every=every, seed=seed) for seed in seeds]
    faulty = [simulate_depot(days=days, every=every, seed=s, faults=depot_faults(s, days)) for s in seeds]
    print(*of_healthy(healthy, details), *of_faulty(faulty, details), sep="\n")
    if options.list:
        print("", *details, sep="\n")


if __name__ == "__main__":
    main()
