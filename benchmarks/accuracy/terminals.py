"""Replay simulated sites, each once healthy and once with faults, and tabulate what was found."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import monitor
from benchmarks.accuracy.faults import SIZES, depot_faults, terminal_faults
from benchmarks.accuracy.tally import FAR_OFF, YEAR, Outcome, Tally
from benchmarks.tables import head, row
from monitor.alerts.incident import Incident
from monitor.clock import span
from monitor.simulator.realistic.depot.site import Depot, simulate_depot
from monitor.simulator.realistic.terminal import simulate_realistic
from monitor.simulator.terminal import Terminal, simulate

DAYS = 240


@dataclass(frozen=True)
class Site:
    # Each takes `seed` and `days`. The simulator also takes the `faults` that the other plans.
    simulate: Callable[..., Terminal]
    faults: Callable[..., Sequence[object]]
    draws: int


def _terminal(
    simulator: Callable[..., Terminal], tanks: int, draws: int, meters: bool = True, **options: object
) -> Site:
    faults = partial(terminal_faults, tanks=tanks, meters=meters)
    return Site(partial(simulator, tanks, meters=meters, **options), faults, draws)


SITES = {
    "ideal": _terminal(simulate, 18, 4),
    "poor": _terminal(simulate, 18, 4, poor_instruments=True),
    "realistic": _terminal(simulate_realistic, 18, 4),
    "frequent": _terminal(simulate_realistic, 6, 4, every=timedelta(minutes=10)),
    "unmetered": _terminal(simulate_realistic, 18, 4, meters=False),
    "ticketed": Site(simulate_depot, depot_faults, 8),
}


def replayed(terminal: Terminal) -> tuple[list[Incident], float]:
    """The incidents, and the tank-years that were scored."""
    tickets = terminal.ticket_table() if isinstance(terminal, Depot) else None
    with TemporaryDirectory() as folder:
        result = monitor.replay(terminal.table, terminal.write(Path(folder))[1], tickets=tickets)
    alerts = result.alerts.drop("id").with_columns(pl.col(pl.Datetime).dt.epoch("us"))
    scored = result.scores["score"].count() * span(terminal.site().readings.every)
    return [Incident(**alert) for alert in alerts.iter_rows(named=True)], scored / YEAR


def tallied(site: Site, seeds: range, days: int = DAYS) -> tuple[Tally, Tally]:
    """Healthy, and with faults. Only in the first can no fault hide a false alert."""
    healthy, faulty = Tally(), Tally()
    for seed in seeds:
        for tally, faults in ((healthy, ()), (faulty, site.faults(seed=seed, days=days))):
            terminal = site.simulate(seed=seed, days=days, faults=faults)
            tally.add(f"seed {seed}, {'faulty' if faults else 'healthy'}", terminal, *replayed(terminal))
    return healthy, faulty


def measure(names: Sequence[str], first_seed: int, *, listed: bool) -> Iterator[str]:
    sites = {name: tallied(SITES[name], range(first_seed, first_seed + SITES[name].draws)) for name in names}
    yield from table(sites)
    if listed:
        for name, tallies in sites.items():
            yield from (f"{name}, {line}" for tally in tallies for line in tally.details)


def table(sites: dict[str, tuple[Tally, Tally]]) -> Iterator[str]:
    columns = [_figures(*tallies) for tallies in sites.values()]
    yield head("", *sites)
    yield from (row(title, *(column[title] for column in columns)) for title in columns[0])
    yield "\n" + head("Found, of those planted", *sites)
    for kind in SIZES:
        planted = [[one for one in faulty.outcomes if one.fault.kind == kind] for _, faulty in sites.values()]
        yield row(kind, *(f"{len(_found(own))} of {len(own)}" if own else "" for own in planted))


def _figures(healthy: Tally, faulty: Tally) -> dict[str, str]:
    found = _found(faulty.outcomes)
    leaks, thefts = ([one for one in found if one.fault.kind == kind] for kind in ("slow_leak", "theft"))
    sized = [one.error <= FAR_OFF for one in faulty.outcomes if one.fault.lost_m3]
    return {
        "Faults planted": str(len(faulty.outcomes)),
        "Found, %": f"{100 * len(found) / len(faulty.outcomes):.1f}",
        "Of those, first alert of the right kind, %": f"{100 * np.mean([one.named for one in found]):.0f}",
        "Alerts for each found": f"{np.mean([len(one.alerts) for one in found]):.2f}",
        "Losses and gains found with an amount within half, %": f"{100 * np.mean(sized):.0f}",
        "Healthy tank-years": f"{healthy.tank_years:.0f}",
        "False alerts a healthy tank-year": f"{healthy.false_rate:.2f}",
        "False alerts a tank-year between faults": f"{faulty.false_rate:.2f}",
        "Withdrawn alerts a healthy tank-year": f"{healthy.withdrawn / healthy.tank_years:.1f}",
        "Hours to a leak that is found, median/worst": _spread([one.hours for one in leaks]),
        "Hours to a theft that is found, median/worst": _spread([one.hours for one in thefts]),
        "Error of their amounts, %, median/worst": _spread([100 * one.error for one in leaks + thefts]),
    }


def _found(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.found_by]


def _spread(values: Sequence[float]) -> str:
    return f"{np.median(values):.0f}/{max(values):.0f}" if values else ""
