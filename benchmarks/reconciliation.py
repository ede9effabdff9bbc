"""How often reconciliation reports and their leak rates are right on simulated tanks, as Markdown tables.

python -m benchmarks.reconciliation
"""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from statistics import median, stdev
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from monitor.config.loader import load_site
from monitor.config.notifications import PeriodKind
from monitor.daemon.embedded import ingest
from monitor.reporting.reconciliation.leak_rate import LeakRate
from monitor.reporting.reconciliation.periods import Period
from monitor.reporting.reconciliation.reconcile import TankReport, reconcile
from monitor.simulator.realistic.terminal import simulate_realistic
from monitor.simulator.terminal import PlannedFault, Terminal, simulate, tank_name
from monitor.store.store import open_store

TANKS, DAYS, SEED = 30, 215, 11
# Whole months of the simulation, after its warm-up and after the leaks have begun.
FIRST, LAST = date(2025, 5, 1), date(2025, 10, 31)
# From 0.1 to 2.5 m³ a day, half of them from the first reading on.
LEAKS = [
    PlannedFault("slow_leak", tank, 25 * (tank % 2), 0.1 * 25 ** (tank / (TANKS - 1)))
    for tank in range(TANKS)
]


def reports(terminal: Terminal) -> Iterator[tuple[PeriodKind, list[TankReport]]]:
    with TemporaryDirectory() as folder, open_store(load_site(terminal.write(Path(folder))[1])) as store:
        ingest(store, terminal.readings())
        for kind in store.site.reports.periods:
            period, tanks = Period(kind, FIRST, ZoneInfo("UTC")), list[TankReport]()
            while period.first_day <= LAST:
                tanks += reconcile(store, period).tanks
                period = period.next()
            yield kind, tanks


def row(case: str, kind: str, tanks: list[TankReport]) -> str:
    counts = Counter(tank.conclusion for tank in tanks)
    detectable = median(tank.account.detectable for tank in tanks if tank.account and tank.account.regimes)
    conclusions = " | ".join(f"{counts[conclusion]:,}" for conclusion in ("pass", "inconclusive", "fail"))
    return f"| {case} | {kind} | {conclusions} | {detectable:.1f} |"


def leak_row(case: str, kind: str, tanks: list[TankReport], rates: dict[str, float]) -> str:
    judged = [(tank.asset, tank.account.regimes) for tank in tanks if tank.account and tank.account.regimes]
    found = [(LeakRate.of(regimes), rates.get(asset, 0.0)) for asset, regimes in judged]
    spread = stdev((leak.rate - true) / leak.error for leak, true in found)
    detectable = median(leak.detectable for leak, _ in found)
    reached = [leak.rate >= leak.threshold for leak, true in found if not true or true >= leak.detectable]
    return f"| {case} | {kind} | {sum(reached):,} of {len(reached):,} | {spread:.2f} | {detectable:.2f} |"


def main() -> None:
    conclusions, leak_rates = [], []
    for case, terminal in (
        ("Healthy", simulate(TANKS, DAYS, seed=SEED)),
        ("Healthy, poor instruments", simulate(TANKS, DAYS, seed=SEED, poor_instruments=True)),
        ("Healthy, no meters", simulate(TANKS, DAYS, seed=SEED, meters=False)),
        ("Healthy, realistic", simulate_realistic(TANKS, DAYS, seed=SEED)),
    ):
        for kind, tanks in reports(terminal):
            conclusions.append(row(case, kind, tanks))
            leak_rates.append(leak_row(case, kind, tanks, {}))
    rates = {tank_name(leak.tank): leak.amount for leak in LEAKS}
    for kind, tanks in reports(simulate(TANKS, DAYS, seed=SEED, faults=LEAKS)):
        for case, above in (("Leak above the detectable", True), ("Leak below it", False)):
            chosen = [t for t in tanks if t.account and (rates[t.asset] > t.account.detectable) == above]
            conclusions.append(row(case, kind, chosen))
        leak_rates.append(leak_row("Leak above the detectable", kind, tanks, rates))
    for kind, tanks in reports(simulate_realistic(TANKS, DAYS, seed=SEED, faults=LEAKS)):
        leak_rates.append(leak_row("Leak above the detectable, realistic", kind, tanks, rates))
    print("| Tanks | Period | Pass | Inconclusive | Fail | Median leak that a pass rules out, m³ a day |")
    print("|---|---|--:|--:|--:|--:|", *conclusions, "", sep="\n")
    print("| Tanks | Period | At the threshold | Error, in s | Median smallest detectable leak, m³ a day |")
    print("|---|---|--:|--:|--:|", *leak_rates, sep="\n")


if __name__ == "__main__":
    main()
