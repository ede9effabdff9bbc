"""A small depot with round figures whose last reading is recent, and its fixtures.

Each tank has 100 m² and starts with 800 m³. T1 and T2 share a rack.
"""

import shutil
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
import yaml

from monitor.config.loader import load_site
from monitor.daemon.embedded import ingest
from monitor.ingest.history import History
from monitor.ingest.readings import Readings
from monitor.ingest.tickets.table import read_tickets
from monitor.operations.operator import Operator
from monitor.store.store import Store, open_store

HOURS = 240
START = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(hours=HOURS - 1)
# A carrier's name, which must stay text everywhere.
ODD = "=1+<script>alert(1)</script>"
CONFIG = {
    "readings": {"time": "time", "asset": "tank", "every": "1h"},
    "instances": {"live": {"kind": "measurement", "fields": ["level"]}},
    "model": {"warmup": 48},
    "inventory": {"level": "level", "area": 100, "inlet": "inlet", "outlet": "outlet"},
    "groups": {"RACK": ["T1", "T2"]},
    "movements": {"due": "24h"},
}
# By tank and hour.
FLOWS = {"T1": {80: -30}, "T2": {140: -25}, "T3": {100: 200, 120: 190, 230: -40}}
HEADER = "id,start,end,from,to,quantity"
# Oldest first: the asset, the state, the gauge's figure and the tickets'.
EXPECTED = [
    ("RACK", "matched", -30, -30),
    ("T3", "matched", 200, 200),
    ("T3", "out_of_tolerance", 190, 200),
    ("T2", "undocumented", -25, None),
    ("RACK", "out_of_tolerance", 0, -35),
    ("T3", "pending", -40, None),
]


def at(hours):
    return f"{START + timedelta(hours=hours):%Y-%m-%d %H:%M}"


def paper(number, hour, origin, destination, quantity):
    times = {"start": at(hour + 0.3), "end": at(hour + 0.7)}
    return {"id": number, **times, "from": origin, "to": destination, "quantity": quantity}


TICKETS = [
    paper("A1", 80, "RACK", ODD, 30),
    paper("B1", 100, "Ship", "T3", 200),
    paper("B2", 120, "Ship", "T3", 200),
    paper("A2", 160, "RACK", "Haulier", 35),
]


def as_csv(tickets):
    return "\n".join([HEADER, *(",".join(map(str, ticket.values())) for ticket in tickets)]) + "\n"


def write_depot(folder, **sections):
    rng, lines = np.random.default_rng(0), ["time,tank,level,inlet,outlet"]
    for hour in range(HOURS):
        for tank, flows in FLOWS.items():
            level = (800 + sum(flow for start, flow in flows.items() if start < hour)) / 100
            near = flows.get(hour, 0) + flows.get(hour - 1, 0)
            lines.append(f"{at(hour)},{tank},{level + rng.normal(0, 3e-4):.4f},{near > 0:d},{near < 0:d}")
    (folder / "readings.csv").write_text("\n".join(lines))
    (folder / "tickets.csv").write_text(as_csv(TICKETS))
    (folder / "site.yaml").write_text(yaml.safe_dump(CONFIG | sections))
    return folder / "site.yaml"


def figures(rows):
    """As in `EXPECTED`, from JSON or CSV."""

    def rounded(cell):
        return None if cell in (None, "") else round(float(cell))

    return [(row["asset"], row["state"], rounded(row["gauge_m3"]), rounded(row["ticket_m3"])) for row in rows]


@dataclass
class SmallDepot:
    config: Path
    store: Store


def fill(store, folder):
    ingest(store, Readings.join(list(History(folder / "readings.csv", store.site))))
    Operator(store, "clerk", "cli").enter_tickets(read_tickets(folder / "tickets.csv", store.site))


@pytest.fixture(scope="session")
def depot_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("depot")
    with open_store(load_site(write_depot(folder))) as store:
        fill(store, folder)
    return folder / "tankwatch.db"


@pytest.fixture
def depot(depot_store, tmp_path):
    shutil.copy(depot_store, tmp_path)
    with open_store(load_site(config := write_depot(tmp_path))) as store:
        yield SmallDepot(config, store)
