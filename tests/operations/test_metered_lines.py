"""Whether a line with a meter wants tickets, in the store's list and in a replay's."""

import csv

import pytest
import yaml

from monitor.clock import HOUR, iso
from monitor.config.loader import load_site
from monitor.daemon.embedded import ingest
from monitor.ingest.history import History
from monitor.ingest.readings import Readings
from monitor.ingest.tickets.table import read_tickets
from monitor.operations.movements.listing import list_movements
from monitor.operations.operator import Operator
from monitor.reporting.results.of_replay import replay_file
from monitor.store.database import now
from monitor.store.store import open_store
from tests.operations.depot import CONFIG, HEADER

# The hours in which T1 ships 30 m³ through its meter.
SHIPMENTS = (80, 120, 160, 230)


@pytest.mark.parametrize(
    ("destination", "quantities", "states", "party"),
    [
        ("Barge", [30], ["matched", "undocumented", "pending"], "Barge"),
        ("T2", [30], ["matched"], "Transfer from T1 to T2"),
        ("Barge", [30, 0], [], None),
    ],
)
def test_a_metered_line_wants_tickets_from_its_first_with_an_outsider(
    tmp_path, destination, quantities, states, party
):
    start, rows = now() // HOUR * HOUR - 239 * HOUR, ["time,tank,level,meter"]
    for hour in range(240):
        time, shipped = iso(start + hour * HOUR), 30 * sum(hour > one for one in SHIPMENTS)
        level = 8 + hour % 3 / 2000
        rows += [f"{time},T1,{level - shipped / 100},{shipped}", f"{time},T2,{level},0"]
    times = ",".join(iso(start + 120 * HOUR + part * HOUR // 3) for part in (1, 2))
    papers = [HEADER, *(f"N1,{times},T1,{destination},{quantity}" for quantity in quantities)]
    readings, tickets, config = (tmp_path / name for name in ("readings.csv", "tickets.csv", "site.yaml"))
    readings.write_text("\n".join(rows))
    tickets.write_text("\n".join(papers))
    inventory = {"level": "level", "area": 100, "shipped": "meter"}
    config.write_text(yaml.safe_dump(CONFIG | {"inventory": inventory, "groups": {}}))
    site = load_site(config)

    with open_store(site) as store:
        ingest(store, Readings.join(list(History(readings, site))))
        Operator(store, "anna", "cli").enter_tickets(read_tickets(tickets, site))
        stored = list_movements(store, "T1").movements[::-1]
    assert [one.state for one in stored] == states
    assert [one.gauge_m3 for one in stored] == pytest.approx([-30] * len(states), abs=0.2)
    assert [name for one in stored for name in one.parties] == [party] * bool(party)

    replay_file(readings, site, tmp_path / "out", tickets=tickets)
    with (tmp_path / "out/movements.csv").open() as file:
        replayed = [(row["state"], row["parties"]) for row in csv.DictReader(file) if row["asset"] == "T1"]
    assert replayed == [(one.state, "".join(one.parties)) for one in stored]
