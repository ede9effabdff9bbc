"""The time of every page of the console with 1,000 tanks and a year of history. It fails above a second.

python -m benchmarks.pages [--keep FOLDER] [--only PATH]
"""

import argparse
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from jinja2 import Template
from sqlalchemy import func, select

from benchmarks.pages_store import DAYS, build
from monitor.clock import DAY, HOUR, iso, to_datetime
from monitor.config.loader import load_site
from monitor.operations.inventory.ahead import keep_holdings
from monitor.operations.movements.listing import keep_movements
from monitor.reporting.reconciliation.ahead import keep_report, periods_to_keep
from monitor.store.database import now
from monitor.store.settlement.schema import tickets
from monitor.store.store import Store, open_store
from monitor.web.app import create_app
from monitor.web.rendering import link

LONGEST_SECONDS = 1
# Without users, /login only leads to the overview.
_NO_PAGES = ("/api/", "/static/", "/openapi.json", "/login")


def _addresses(store: Store) -> dict[str, list[str]]:
    """For the pages that need a parameter, or have a heavier form. Any other is asked for as it is."""
    site, records = store.site, store.assets()
    tank, metered = (next(r for r in records if bool(site.pool_of(r.name)) == has) for has in (True, False))
    incident = next(one for one in reversed(store.incidents(tank.name)) if one.lost_m3)
    with store.reading() as connection:
        ticket = connection.scalar(select(func.max(tickets.c.id)))
    year_ago, month_ago = iso(now() - DAYS * DAY), _month_ago()
    return {
        "/asset": [link("/asset", name=one.name) for one in (tank, metered)],
        "/incidents": ["/incidents", link("/incidents", show="all"), link("/incidents", show="no_verdict")],
        "/incidents/{key}": [f"/incidents/{incident.id}"],
        "/maintenance/{number}": ["/maintenance/1"],
        "/readings": [link("/readings", asset=tank.name)],
        "/reading": [link("/reading", asset=tank.name, time=iso(tank.last_time))],
        "/ticket": [link("/ticket", id=ticket)],
        "/report": [link("/report", period=period, day=month_ago) for period in ("daily", "monthly")],
        "/register/change": [link("/register/change", do="retire", names=metered.name)],
        "/shift": ["/shift", link("/shift", back=100), link("/shift", start=year_ago)],
        "/alarms": ["/alarms", link("/alarms", start=year_ago)],
        "/audit": ["/audit", link("/audit", who="day", search="t2", action="acknowledge")],
    }


def _work_ahead(store: Store) -> str:
    """What the daemon's jobs have stored since the last readings. Of its reports, those that are timed."""
    began, day = time.process_time(), _month_ago()
    asked = [period for period in periods_to_keep(store) if period.first_day <= day < period.next().first_day]
    jobs = keep_holdings(store), keep_movements(store), *(keep_report(store, period) for period in asked)
    count = sum(1 for job in jobs for _ in job)
    return f"the daemon works out {count:,} values ahead, in {time.process_time() - began:.1f} s of processor"


def _month_ago() -> date:
    return to_datetime(now() - 31 * DAY).date()


def _peer(file: Path) -> FastAPI:
    """The least that a console could do: each tank's last reading as a table, straight from SQLite."""
    app = FastAPI()
    table = Template("{% for row in rows %}<tr>{% for cell in row %}<td>{{ cell }}{% endfor %}{% endfor %}")
    query = "SELECT name, time, score FROM assets CROSS JOIN readings ON asset = name AND time = last_time"

    @app.get("/")
    def latest() -> HTMLResponse:
        with closing(sqlite3.connect(file)) as connection:
            return HTMLResponse(table.render(rows=connection.execute(query)))

    return app


def _timed(client: TestClient, address: str) -> tuple[float, float, int]:
    """Seconds by the clock and of the processor, and the status."""
    start, used = time.perf_counter(), time.process_time()
    status = client.get(address).status_code
    return time.perf_counter() - start, time.process_time() - used, status


def _pages(store: Store, file: Path, only: str | None) -> Iterator[str]:
    app, addresses, failed = create_app(store.site, store), _addresses(store), []
    bare = TestClient(_peer(file))
    peer = min(_timed(bare, "/")[1] for _ in range(5))
    yield f"pages with {len(store.assets()):,} tanks; a bare FastAPI table of them takes {peer:.3f} s"
    client = TestClient(app, base_url="http://localhost", raise_server_exceptions=False)
    paths = (route.path or "" for route in iter_route_contexts(app.routes) if "GET" in (route.methods or ()))
    for path in sorted({path for path in paths if not path.startswith(_NO_PAGES) and only in (None, path)}):
        for address in addresses.get(path, [path]):
            # The first request counts, since a cache that hides its cost expires with each new reading.
            seconds, used, status = _timed(client, address)
            fault = f"status {status}" if status != 200 else "too slow" if seconds > LONGEST_SECONDS else ""
            failed += [f"{address} ({fault})"] if fault else []
            yield (
                f"  {seconds:6.2f} s, {used:6.2f} s of processor,"
                f" {used / peer:6.1f} times that  {address}  {fault}".rstrip()
            )
    if failed:
        raise SystemExit(f"these pages must answer within {LONGEST_SECONDS} s: {', '.join(failed)}")


def measure(keep: Path | None = None, only: str | None = None) -> Iterator[str]:
    with TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        if not (built := folder / "built").exists():
            folder.mkdir(parents=True, exist_ok=True)
            if any(folder.iterdir()):
                raise SystemExit(f"{folder} holds no finished store; empty it, or choose another folder")
            built.write_text(build(folder).name, encoding="utf-8")
        with open_store(load_site(folder / built.read_text("utf-8"))) as store:
            # The clock is set back, or else every tank of a kept store would be overdue.
            age, clock = now() - max(record.last_time for record in store.assets()) - HOUR, time.time_ns
            with patch("time.time_ns", lambda: clock() - 1000 * max(age, 0)):
                # In a store of its own, so that the pages gain only what is in the file.
                with open_store(store.site) as daemons:
                    yield _work_ahead(daemons)
                yield from _pages(store, folder / "tankwatch.db", only)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pages", description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build the store here once, and reuse it")
    parser.add_argument("--only", metavar="PATH", help="one route, such as /report")
    options = parser.parse_args()
    for line in measure(options.keep, options.only):
        print(line, flush=True)


if __name__ == "__main__":
    main()
