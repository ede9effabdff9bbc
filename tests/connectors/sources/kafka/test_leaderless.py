"""One broker cannot lose a single partition, so these use librdkafka's mock cluster."""

from contextlib import closing

import pytest

from connectors.errors import Unavailable
from connectors.layout import ReadingsSettings
from connectors.sources.kafka import member, reader
from connectors.sources.kafka.settings import KafkaSettings
from connectors.sources.registry import open_tickets
from monitor.config.loader import load_site
from monitor.daemon.metrics import Metrics
from monitor.daemon.service.worker import Worker as Daemon
from monitor.store import partitions
from monitor.store.store import open_store
from tests.connectors.sources.kafka.test_reader import Worker
from tests.servers.process import wait_until
from tests.servers.topics import FailingCluster

GROUP = "tankwatch"


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setattr(reader, "PROBE_SECONDS", 0.1)
    monkeypatch.setattr(member, "_ASK_MS", 300)
    with closing(FailingCluster(GROUP)) as cluster:
        yield cluster


def settings(cluster, topic):
    return KafkaSettings(type="kafka", servers=cluster.servers, topic=topic, options=cluster.options)


def send(cluster, topic, *numbers):
    """Without keys: one tank's readings go round the partitions, so a backlog has to be merged."""
    for partition in {n % 3 for n in numbers}:
        rows = [{"time": 1_700_000_000 + n, "tank": "T1", "n": n} for n in numbers if n % 3 == partition]
        cluster.produce(topic, rows, partition=partition)


def test_the_others_go_on_and_it_is_taken_up_where_it_was(cluster):
    topic = cluster.new_topic()
    send(cluster, topic, *range(9))
    cluster.lead(topic, 2, -1)
    worker = Worker(settings(cluster, topic), {"2": {"topic": topic, "offset": 1}})
    with closing(worker.source):
        with pytest.raises(Unavailable, match=f"no leader answers for partition 2 of the topic {topic}"):
            worker.source.check()
        assert sorted(worker.catch_up()) == [0, 1, 3, 4, 6, 7]
        assert (worker.step().away, worker.source.lag()) == (["2"], {"0": 0, "1": 0})
        assert not worker.source.merging()
        assert worker.store["2"]["offset"] == 1
        cluster.lead(topic, 2, 2)
        worker.until(lambda: worker.source.lag().get("2") == 0)
        assert worker.seen[6:] == [5, 8]

        # Under a running worker, the broker dies with messages unread. Only later does it lose the lead.
        send(cluster, topic, 9, 10)
        cluster.lead(topic, 2, 1)
        send(cluster, topic, 11)
        cluster.switch(2, on=False)
        cluster.lead(topic, 2, -1)
        # A question that was on its way to that broker may fail the source, which then connects anew.
        worker.despite_outages(lambda: (worker.source.lag() or {}).keys() == {"0", "1"})
        send(cluster, topic, 12)
        worker.despite_outages(lambda: 12 in worker.seen)
        cluster.switch(2, on=True)
        cluster.lead(topic, 2, 2)
        worker.despite_outages(lambda: (worker.source.lag() or {}).get("2") == 0)
        assert sorted(worker.seen[8:]) == [9, 10, 11, 12]
        assert (worker.step().outage, worker.problems) == (None, [])


def test_tickets_are_taken_from_the_others_and_the_poll_fails(cluster):
    topic, taken = cluster.new_topic(), []
    send(cluster, topic, *range(3))
    cluster.lead(topic, 2, -1)
    tickets = open_tickets(settings(cluster, topic), ReadingsSettings(), {})
    with pytest.raises(Unavailable, match="partition 2"):
        taken.extend(tickets.read(None))
    assert sorted(part.rows.table["n"].item() for part in taken) == [0, 1]
    cluster.lead(topic, 2, 2)
    assert [part.rows.table["n"].item() for part in tickets.read(taken[-1].position)] == [2]


def test_the_daemon_shows_it_and_does_not_take_it_for_caught_up(cluster, tmp_path):
    topic = cluster.new_topic()
    for n in range(3):
        rows = [{"time": 1_700_000_000 + 7200 * step, "tank": f"T{n}", "n": 1} for step in range(3)]
        cluster.produce(topic, rows, partition=n)
    cluster.lead(topic, 2, -1)
    (tmp_path / "site.yaml").write_text(
        "readings: {time: time, asset: tank}\ninstances: {live: {kind: measurement, fields: [n]}}\n"
        f"sources: [{settings(cluster, topic).model_dump_json(exclude_none=True, exclude={'options'})[:-1]},"
        " options: {api_version: '2.3', session_timeout_ms: 3000}}]"
    )
    with open_store(load_site(tmp_path / "site.yaml")) as store:
        daemon = Daemon(store, Metrics())
        with closing(daemon.feeds[0]) as feed:
            feed.poll()
            assert [asset.name for asset in store.assets()] == ["T0", "T1"]
            assert [trouble.part for trouble in daemon.failing()] == ["assets:kafka"]
            assert "partition 2" in store.sources()[0].warning
            with store.reading() as connection:
                assert partitions.backfilling(connection) == {("kafka", "2")}
            cluster.lead(topic, 2, 2)
            wait_until(lambda: feed.poll() or len(store.assets()) == 3, "the partition")
            assert (daemon.failing(), store.sources()[0].warning) == ([], None)
