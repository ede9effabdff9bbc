"""The demo's folder. It takes over no file that it did not write, and keeps those that it did."""

from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from connectors.errors import UserError
from monitor.reporting.results.folder import ALERTS, REPORT, SCORES
from monitor.simulator.realistic.terminal import TABLES
from monitor.simulator.story import demo_terminal, latest_reading_time
from monitor.simulator.terminal import READINGS, SITE, Terminal

STORE, REPORTS = "demo.db", "reconciliation"
# Holds the time of the last reading, from which the same terminal is simulated again.
_MARK = ".tankwatch-demo"
_OURS = (READINGS, SITE, TABLES, SCORES, ALERTS, REPORT, STORE, REPORTS)


def simulate_into(folder: Path) -> Terminal:
    """Each file is written only where it is missing, since the user may have edited it."""
    terminal = demo_terminal(_last_reading(folder))
    with TemporaryDirectory(prefix=".draft-", dir=folder) as drafts:
        terminal.write(Path(drafts), store=f"sqlite:///{STORE}", reports={"folder": REPORTS})
        for draft in list(Path(drafts).rglob("*.*")):
            if not (file := folder / draft.relative_to(drafts)).exists():
                file.parent.mkdir(exist_ok=True)
                draft.replace(file)
    return terminal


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
