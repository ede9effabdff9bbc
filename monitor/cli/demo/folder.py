"""The demo's folder. It takes over no file that it did not write, and keeps those that it did."""

from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from connectors.errors import UserError
from monitor.reporting.results.folder import ALERTS, MOVEMENTS, PARTIES, REJECTED, REPORT, SCORES
from monitor.simulator.realistic.depot.site import TICKETS, Depot
from monitor.simulator.realistic.terminal import TABLES
from monitor.simulator.story import demo_depot, latest_reading_time
from monitor.simulator.terminal import READINGS, SITE

STORE, REPORTS = "demo.db", "reconciliation"
_PRICES = {"diesel": 700, "gasoline": 650, "jet fuel": 680, "crude": 450, "fuel oil": 420}
OWN_SECTIONS = {
    "store": f"sqlite:///{STORE}",
    "reports": {"folder": REPORTS, "currency": "EUR", "prices": _PRICES},
}
# Holds the time of the last reading, from which the same terminal is simulated again.
_MARK = ".tankwatch-demo"
_OF_TICKETS = (TICKETS, MOVEMENTS, PARTIES, REJECTED)
_OURS = (READINGS, SITE, TABLES, SCORES, ALERTS, REPORT, STORE, REPORTS, *_OF_TICKETS)


def within(out: Path) -> Path:
    """An earlier release's demo had other tanks and no tickets. It stays, and this one goes below it."""
    is_filled = (out / _MARK).exists() and (out / SCORES).exists()
    return out / "depot" if is_filled and not any((out / name).exists() for name in _OF_TICKETS) else out


def simulate_into(folder: Path) -> Depot:
    """Each file is written only where it is missing, since the user may have edited it."""
    depot = demo_depot(_last_reading(folder))
    with TemporaryDirectory(prefix=".draft-", dir=folder) as drafts:
        depot.write(Path(drafts), **OWN_SECTIONS)
        for draft in list(Path(drafts).rglob("*.*")):
            if not (file := folder / draft.relative_to(drafts)).exists():
                file.parent.mkdir(exist_ok=True)
                draft.replace(file)
    return depot


def _last_reading(folder: Path) -> datetime:
    mark = folder / _MARK
    if folder.is_file():
        raise UserError(f"{folder} is a file; give --out a folder")
    if not mark.exists():
        if taken := [name for name in _OURS if (folder / name).exists()]:
            raise UserError(f"the demo would overwrite {folder / taken[0]}; choose another folder with --out")
        folder.mkdir(parents=True, exist_ok=True)
        mark.write_text(latest_reading_time(datetime.now(UTC)).isoformat(), encoding="utf-8")
    try:
        return datetime.fromisoformat(mark.read_text(encoding="utf-8").strip()).astimezone(UTC)
    except ValueError:
        raise UserError(f"{mark} is damaged; choose another folder with --out") from None
