"""How often reconciliation reports are right on simulated tanks, as a Markdown table.

python -m benchmarks.reconciliation
"""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from statistics import median
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from monitor.config.notifications import PeriodKind
from monitor.daemon.embedded import ingest
from monitor.reporting.reconciliation.periods import Period
from monitor.reporting.reconciliation.reconcile import TankReport, reconcile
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
    with TemporaryDirectory() as folder, open_store(terminal.site(store=f"sqlite:///{folder}/s.db")) as store:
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


def main() -> None:
    print("| Tanks | Period | Pass | Inconclusive | Fail | Median detectable leak, m³ a day |")
    print("|---|---|--:|--:|--:|--:|")
    for case, terminal in (
        ("Healthy", simulate(TANKS, DAYS, seed=SEED)),
        ("Healthy, poor instruments", simulate(TANKS, DAYS, seed=SEED, poor_instruments=True)),
        ("Healthy, no meters", simulate(TANKS, DAYS, seed=SEED, meters=False)),
    ):
        for kind, tanks in reports(terminal):
            print(row(case, kind, tanks))
    rates = {tank_name(leak.tank): leak.amount for leak in LEAKS}
    for kind, tanks in reports(simulate(TANKS, DAYS, seed=SEED, faults=LEAKS)):
        for case, above in (("Leak above the detectable", True), ("Leak below it", False)):
            chosen = [t for t in tanks if t.account and (rates[t.asset] > t.account.detectable) == above]
            print(row(case, kind, chosen))


if __name__ == "__main__":
    main()
