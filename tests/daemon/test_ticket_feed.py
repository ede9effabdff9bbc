"""Tickets from each type of source into the store."""

import json
import os
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from monitor.cli.app import app
from monitor.clock import MINUTE
from monitor.config.loader import load_site
from monitor.daemon.checkup.trials import check_all
from monitor.daemon.feeds import tickets as ticket_feed
from monitor.daemon.feeds.ticket_pace import Pace
from monitor.daemon.metrics import Metrics
from monitor.daemon.service.worker import Worker
from monitor.ingest.tickets import intake as ticket_intake
from monitor.ingest.tickets.ticket import Ticket, in_force
from monitor.store import partitions, quality, schema
from monitor.store.database import now
from monitor.store.settlement import tickets
from monitor.store.store import open_store
from tests.daemon.plant import ROWS, insert, kafka_source, row_of_day, sql_source, write_config
from tests.daemon.test_commit import contents, failing_after
from tests.servers.process import wait_until

TANK, OTHER = ROWS[0]["tank"], ROWS[1]["tank"]
TICKETS = {"name": "tickets", "carries": "movements"}
FOLDER = TICKETS | {"type": "file", "path": "tickets"}


def row(number, quantity, day="2025-03-04", **more):
    return {
        "id": number,
        "start": f"{day} 10:00",
        "end": f"{day} 11:00",
        "from": TANK,
        "to": "Truck",
        "quantity": quantity,
    } | more


def export(folder, name, *rows, age=0):
    path = folder / "tickets" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        "\n".join(",".join(map(str, line)) for line in (rows[0], *(one.values() for one in rows)))
    )
    os.utime(path, (then := now() / 1e6 - age, then))


class Terminal:
    def __init__(self, store):
        self.store, self.worker = store, Worker(store, Metrics())
        self.feed = self.worker.feeds[-1]

    def ask(self, query, *arguments):
        with self.store.reading() as connection:
            return query(connection, *arguments)

    def versions(self):
        return [(one.id, one.volume_m3) for one in self.ask(tickets.news, 0, 0, 0)]

    def polled(self):
        """The versions that one poll adds."""
        before = len(self.versions())
        self.feed.poll()
        assert self.feed.trouble.error is None
        return self.versions()[before:]

    def rejected(self):
        return self.ask(lambda db: db.scalars(sa.select(schema.rejected.c.place).order_by("id")).all())

    def heard(self):
        return self.ask(tickets.heard_until, self.store.site)

    def last_times(self):
        return {asset.name: asset.last_time for asset in self.store.assets()}


@pytest.fixture
def terminal(tmp_path):
    with ExitStack() as stores:

        def opened(*sources, **sections):
            config = write_config(tmp_path, **{"sources": list(sources), "movements": {}} | sections)
            return Terminal(stores.enter_context(open_store(load_site(config))))

        yield opened


def checked(site, *parts):
    return [f"{line.mark} {line.text}" for line in check_all(site) if line.part in parts]


@pytest.mark.parametrize("posted", ["posted", None])
def test_a_table_gives_new_rows_updates_and_rows_posted_long_ago(store_url, tmp_path, terminal, posted):
    url = store_url.replace("tankwatch.db", "plant.db")
    plant = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)

    def run(statement, *rows):
        with plant.begin() as connection:
            connection.execute(sa.text(statement), list(rows) or None)

    def book(*rows):
        run("INSERT INTO bills VALUES (:id, :start, :end, :from, :to, :quantity, :end, 'open')", *rows)

    run(
        'CREATE TABLE bills (id text, start timestamp, "end" timestamp, "from" text, "to" text,'
        " quantity numeric, posted timestamp, status text)"
    )
    source = TICKETS | {"type": "sql", "url": url, "table": "bills", "look_back": "60d"}
    site = terminal(source, store=store_url, movements={"posted": posted})
    assert site.polled() == []
    book(row("old", 1, "2020-01-01"), row("A", 30), row("bad", None))
    assert site.polled() == [("old", 1), ("A", 30)]
    run("UPDATE bills SET status = 'invoiced'")
    assert site.polled() == []
    book(row("late", 20, "2025-02-01"))
    assert site.polled() == [("late", 20)]
    for quantity in (33.5, 30):
        run("UPDATE bills SET quantity = :to WHERE id = 'A'", {"to": quantity})
        assert site.polled() == [("A", quantity)]
    for quantity in (33.5, 30):
        book(row("A", quantity))
        assert site.polled() == [("A", quantity)]
    run("INSERT INTO bills (id, quantity) VALUES ('A', 0)")
    run("UPDATE bills SET quantity = 2 WHERE id = 'old'")
    assert site.polled() == [("A", 0)]
    assert site.rejected() == ["bills"]


def test_files_are_read_once_however_they_are_edited_or_renamed(tmp_path, terminal):
    site = terminal(FOLDER)
    export(tmp_path, "march.csv", row("A", 30), row("B", "much"), age=60)
    export(tmp_path, "april.csv", row("A", 33, "2025-03-01"), age=30)
    assert site.polled() == [("A", 30), ("A", 33)]
    (tmp_path / "tickets/march.csv").write_text("")
    site.feed.poll()
    assert "march.csv is empty" in site.feed.trouble.error
    export(tmp_path, "march.csv", row("A", 30), row("B", "much"), row("C", 10))
    assert site.polled() == [("C", 10)]
    (tmp_path / "tickets/march.csv").rename(tmp_path / "tickets/done.csv")
    assert site.polled() == []
    assert site.rejected() == ["march.csv, line 3"]


def test_a_bad_file_holds_up_no_other_and_is_read_once_the_config_fits(tmp_path, terminal):
    export(tmp_path, "a.csv", *(row(number, 30, "04/03/2025") for number in "AB"))
    export(tmp_path, "b.csv", row("C", 10))
    site = terminal(FOLDER)
    site.feed.poll()
    assert "order of day and month" in site.feed.trouble.error
    assert site.versions() == [("C", 10)]
    site.feed.poll()
    assert "a.csv" in site.feed.trouble.error
    assert site.versions() == [("C", 10)]
    assert terminal(FOLDER | {"readings": {"date_order": "dmy"}}).polled() == [("A", 30), ("B", 30)]
    assert (
        len(terminal(FOLDER | {"readings": {"date_order": "dmy"}}, movements={"quantity_unit": "L"}).polled())
        == 3
    )


def test_a_ticket_that_names_no_tank_is_listed_once_the_tanks_are_known(tmp_path, store_url, terminal):
    typo, mended = row("typo", 5) | {"from": TANK.lower()}, row("mended", 7) | {"from": "Tank"}
    backwards = row("backwards", 6) | {"end": "2025-03-04 09:00"}
    export(tmp_path, "a.csv", typo, mended, backwards, row("empty", ""), row("mended", 7), row("A", 30))
    insert(tmp_path, ROWS[: row_of_day(1)])
    site = terminal(FOLDER, sql_source(), store=store_url)
    assert site.polled() == [("typo", 5), ("mended", 7), ("mended", 7), ("A", 30)]
    assert len(site.rejected()) == 2
    site.worker.feeds[0].poll()
    assert site.polled() == site.polled() == []
    assert [(one.place, one.reason) for one in reversed(site.store.rejected())] == [
        ("a.csv, line 4", "ends before it starts"),
        ("a.csv, line 5", "no quantity"),
        ("ticket typo", f"names no known tank or group; did you mean {TANK}?"),
    ]


def test_a_web_address_gives_what_has_changed_and_fails_on_a_login_page(terminal):
    answers = [[row("A", 30), row("", 1)], [row("A", 31), row("", 1), row("B", 5)], "Please log in"]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"bills": answers.pop(0)}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/bills"
        site = terminal(
            TICKETS | {"type": "http", "url": url + "?key=secret", "readings": {"records": "bills"}}
        )
        found = [site.polled(), site.polled()]
        site.feed.poll()
        server.shutdown()
    assert found == [[("A", 30)], [("A", 31), ("B", 5)]]
    assert site.rejected() == [url]
    assert site.feed.trouble.error.startswith(f"{url}: there is no list")


def test_a_topic_is_read_to_the_end_of_every_partition(tmp_path, kafka, terminal):
    topic = kafka.new_topic(partitions=3)
    insert(tmp_path, ROWS[: row_of_day(1)])
    site = terminal(sql_source(), kafka_source(kafka, topic) | TICKETS)
    assert site.polled() == []
    kafka.produce(topic, [row(f"B{n}", 1 + n) for n in range(1500)], key="id")
    kafka.produce(topic, [b"{broken"], partition=0)
    site.worker.feeds[0].poll()
    assert site.heard() == {}
    with failing_after(tickets, "add"):
        site.feed.poll()
    assert (site.versions(), site.heard()) == ([], {})
    assert len(site.polled()) == 1500
    assert site.heard() == site.last_times() != {}
    kafka.produce(topic, [row("B0", 1), row("B0", 2), row("B0", 2), row("B0", 1)], key="id")
    assert site.polled() == [("B0", 2), ("B0", 1)]
    assert len(site.rejected()) == 1
    assert checked(site.store.site, "source tickets")[0].startswith("ok 1,500 tickets")


def test_a_failure_at_any_step_stores_nothing_and_loses_nothing(tmp_path, store_url, terminal):
    site = terminal(FOLDER, store=store_url)
    export(tmp_path, "first.csv", row("first", 1))
    site.polled()
    steps = [
        (partitions, "advance"),
        (tickets, "add"),
        (quality, "set_aside"),
        (ticket_feed.listings, "note_seen"),
    ]
    for owner, step in steps:
        before = contents(site.store)
        export(tmp_path, f"{step}.csv", row(step, 30), row("", 30))
        with failing_after(owner, step):
            site.feed.poll()
        assert contents(site.store) == before
        assert site.polled() == [(step, 30)]
    assert len(site.rejected()) == len(steps)


def test_one_worker_polls_and_another_goes_on_where_it_stopped(tmp_path, postgres, terminal):
    export(tmp_path, "a.csv", row("A", 30), row("A", 33), row("", 1))
    first, second = terminal(FOLDER, store=postgres), terminal(FOLDER, store=postgres)
    assert first.polled() == [("A", 30), ("A", 33)]
    export(tmp_path, "a.csv", row("A", 30), row("A", 33), row("", 1), row("B", 5))
    assert second.polled() == []
    with first.store.transaction() as connection:
        connection.execute(sa.delete(schema.leases))
    assert second.polled() == [("B", 5)]
    assert len(second.rejected()) == 1


def test_a_long_listing_goes_on_where_it_was_cut(tmp_path, terminal, monkeypatch):
    monkeypatch.setattr(ticket_intake, "_ROWS_A_PART", 2)
    export(tmp_path, "all.csv", row("A", 1), row("A", 2), row("", 1), row("A", 1), row("B", 1))
    cut = terminal(FOLDER)
    monkeypatch.setattr(cut.feed, "_tell", lambda *_: cut.worker.pipeline.stopping.set())
    cut.feed.poll()
    assert cut.versions() == [("A", 1), ("A", 2)]
    assert terminal(FOLDER).polled() == [("A", 1), ("B", 1)]
    assert len(cut.rejected()) == 1


def test_tanks_are_heard_as_far_as_they_had_come_when_the_slowest_source_was_asked(
    tmp_path, terminal, monkeypatch
):
    insert(tmp_path, ROWS[: row_of_day(1)])
    export(tmp_path, "a.csv", row("A", 30))
    assert terminal(sql_source()).heard() is None
    own = {OTHER: {"inventory": {"tickets": False}}}
    site = terminal(FOLDER, FOLDER | {"name": "ships"}, sql_source(), assets=own)
    readings, first, second = site.worker.feeds
    readings.poll()
    first.poll()
    assert site.heard() == {}
    noted = {tank: time for tank, time in site.last_times().items() if tank != OTHER}
    insert(tmp_path, ROWS[row_of_day(1) : row_of_day(2)])
    # Readings that come during a poll may be later than its tickets.
    monkeypatch.setattr(second, "_tell", lambda *_: readings.poll())
    second.poll()
    first.poll()
    assert site.heard() == noted
    assert site.last_times()[TANK] > noted[TANK]


def test_once_takes_tickets_after_readings_and_the_daemon_soon_after(tmp_path, terminal):
    insert(tmp_path, ROWS[: row_of_day(1)])
    export(tmp_path, "a.csv", row("A", 30))
    once = terminal(FOLDER, sql_source())
    once.worker.run_once()
    assert once.heard() == once.last_times() != {}
    assert not once.ask(partitions.catching_up)
    site = terminal(FOLDER | {"every": "1w"}, sql_source())
    with site.worker.running():
        wait_until(lambda: site.feed.tried, "the first poll")
        before = site.heard()
        export(tmp_path, "b.csv", row("B", 10))
        insert(tmp_path, ROWS[row_of_day(1) : row_of_day(2)])
        wait_until(lambda: site.heard() != before, "a poll ahead of its time")
    assert site.versions() == [("A", 30), ("B", 10)]


@pytest.mark.parametrize(("readings_wait", "takes", "polls"), [(False, 0, 6), (True, 0, 65), (True, 10, 18)])
def test_readings_that_never_stop_do_not_hammer_a_source(readings_wait, takes, polls):
    pace, times = Pace(every=600), []
    for second in range(3600):
        if pace.is_due(second, lambda: readings_wait):
            pace.polled(second, second + takes)
            times.append(second)
    assert len(times) == polls


def test_a_source_that_keeps_failing_is_an_incident_and_a_quiet_one_is_not(tmp_path, terminal):
    site = terminal(FOLDER)
    site.feed.poll()
    assert site.feed.trouble.error
    assert not site.store.incidents()
    with site.store.transaction() as connection:
        quality.note_source(connection, "tickets", failing_since=now() - 20 * MINUTE)
    # As with `run --once`, each in a process of its own.
    terminal(FOLDER).feed.poll()
    terminal(FOLDER).feed.poll()
    (incident,) = site.store.incidents()
    assert (incident.asset, incident.kind, incident.priority, incident.cleared) == (
        "tickets",
        "silence",
        "high",
        None,
    )
    assert "failing for 20 min, so no tank is being judged against its tickets" in incident.message
    (tmp_path / "tickets").mkdir()
    assert site.polled() == site.polled() == []
    (incident,) = site.store.incidents()
    assert incident.cleared


def test_every_version_is_kept_and_a_repeat_undoes_no_correction(store_url, terminal):
    site = terminal(FOLDER, store=store_url)

    def add(*volumes, id="A", posted=None, **origin):
        with site.store.transaction() as connection:
            return tickets.add(
                connection, [Ticket(id, 5, 9, "T1", "", v, posted=posted) for v in volumes], **origin
            )

    assert [add(30, 30, source="erp"), add(30, 33, source="erp"), add(30, 33, source="erp")] == [1, 1, 0]
    assert [add(30, source="erp"), add(30, by="clerk"), add(28, by="clerk"), add(30, source="erp")] == [
        1,
        0,
        1,
        0,
    ]
    assert [add(28, source="erp"), add(30, by="clerk"), add(28, source="erp")] == [0, 1, 0]
    with site.store.transaction() as connection:
        bare = [Ticket("A", time, time, "", "", 0) for time in (77, 78)]
        assert [tickets.add(connection, [one], by="chief") for one in bare] == [1, 0]
    kept = site.ask(tickets.versions_of, "A")
    assert [(one.ticket.volume_m3, one.source or one.entered_by) for one in kept] == [
        *[(30, "erp"), (33, "erp"), (30, "erp")],
        *[(28, "clerk"), (30, "clerk"), (0, "chief")],
    ]
    assert (kept[-1].ticket.start, kept[-1].ticket.origin) == (5, "T1")
    assert not in_force(one.ticket for one in kept)
    assert [add(volume, id="B", posted=volume, by="clerk") for volume in (1, 3, 2, 1, 2, 3)] == [
        1,
        1,
        1,
        0,
        0,
        0,
    ]


def test_check_shows_a_ticket_and_what_is_wrong(tmp_path, terminal):
    insert(tmp_path, ROWS[: row_of_day(1)])
    export(tmp_path, "a.csv", row("B", 5) | {"from": TANK.lower()}, row("C", ""), row("A", 30, "2025-03-05"))
    site = terminal(FOLDER, sql_source(), groups={"RACK": [TANK, "T999"]})
    site.worker.feeds[0].poll()
    found, set_aside, stray, member, unread = checked(site.store.site, "source tickets", "group RACK")
    assert "is new" in unread
    assert f"ok 2 tickets tried, such as A: 30 m³ from {TANK} to Truck, 2025-03-05T10:00:00Z" in found
    assert "1 row set aside: no quantity (first at a.csv, line 3" in set_aside
    assert f"ticket B names no known tank or group; did you mean {TANK}?" in stray
    assert "no reading of T999" in member
    assert not any(line.mark == "FAILED" for line in check_all(site.store.site))
    assert site.versions() == []
    wrong, _ = checked(terminal(FOLDER, movements={"posted": "booked"}).store.site, "source tickets")
    assert wrong.startswith("FAILED")
    assert "no column booked" in wrong


def test_check_says_where_tanks_and_tickets_cannot_meet(tmp_path, any_kafka):
    def lines(*sources):
        config = write_config(tmp_path, sources=list(sources), movements={}, groups={"RACK": [TANK, OTHER]})
        return checked(load_site(config), "tickets", "groups")

    typed, alone, unknown = lines(kafka_source(any_kafka, any_kafka.new_topic()))
    assert "typed or uploaded" in typed
    assert "only worker in the consumer group" in alone
    assert "no readings yet" in unknown
    assert lines(FOLDER)[0] == "FAILED no source here gives readings; add a source of readings"


def test_check_says_when_a_member_of_a_group_is_no_longer_fed(tmp_path, store_url, terminal):
    insert(tmp_path, ROWS[: row_of_day(1)])
    site = terminal(FOLDER, sql_source(), store=store_url, groups={"RACK": [TANK, OTHER]})
    site.worker.feeds[0].poll()
    assert checked(site.store.site, "group RACK") == ["ok its 2 tanks and their tickets meet in this store"]
    insert(tmp_path, [one for one in ROWS[row_of_day(1) : row_of_day(3)] if one["tank"] != OTHER])
    site.worker.feeds[0].poll()
    (line,) = checked(site.store.site, "group RACK")
    assert line.startswith(
        f"note this store has no reading of {OTHER} since {ROWS[row_of_day(1) - 1]['time']}"
    )


def test_a_group_on_several_partitions_meets_its_tickets_in_the_shared_store(kafka, store_url, terminal):
    readings, bills = kafka.new_topic(partitions=2), kafka.new_topic(partitions=2)
    for partition, tank in enumerate((TANK, OTHER)):
        kafka.produce(
            readings, [one for one in ROWS[: row_of_day(1)] if one["tank"] == tank], partition=partition
        )
        kafka.produce(bills, [row(f"B{partition}", 30) | {"from": "RACK"}], partition=partition)
    sources = kafka_source(kafka, readings), kafka_source(kafka, bills) | TICKETS
    site = terminal(*sources, store=store_url, groups={"RACK": [TANK, OTHER]})
    site.worker.run_once()
    assert site.heard() == site.last_times()
    assert site.heard().keys() == {TANK, OTHER}
    assert sorted(one.id for one in site.ask(tickets.touching, ["RACK"], 0, now())) == ["B0", "B1"]
    assert site.rejected() == []


def test_preview_prints_the_tickets_of_a_file_or_of_the_sources(tmp_path):
    export(tmp_path, "a.csv", row("=A", "30000 L"), row("B", ""))
    config = write_config(tmp_path, sources=[FOLDER], movements={})
    for file in ([], [str(tmp_path / "tickets/a.csv")]):
        result = CliRunner().invoke(app, ["preview", *file, "-c", str(config), "--movements"])
        assert result.stdout.splitlines() == [
            "id,start,end,from,to,volume_m3,mass_t,posted,party",
            f"'=A,2025-03-04T10:00:00Z,2025-03-04T11:00:00Z,{TANK},Truck,30.0,,,",
        ]
        assert "1 row set aside: no quantity" in result.stderr
