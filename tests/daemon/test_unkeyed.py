"""A topic that was written without keys, so that each tank is scattered over its partitions."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import pytest

from connectors.sources.kafka import merge
from monitor.clock import DAY
from monitor.config.loader import load_site
from monitor.daemon.feeds import streamed, unkeyed
from monitor.daemon.feeds.right_of_way import RightOfWay
from monitor.daemon.judging import pipeline
from monitor.daemon.metrics import Metrics
from monitor.daemon.service.worker import Worker
from monitor.store import partitions
from monitor.store.amending import amendments
from monitor.store.assets import Outdated
from monitor.store.database import now
from monitor.store.store import open_store
from tests.daemon.bench import OUTPUTS, paged, run_once, store_at
from tests.daemon.plant import ROWS, TERMINAL, kafka_source, row_of_day, write_config
from tests.servers.process import wait_until

NOTIFICATIONS = OUTPUTS["notifications"]


def scatter(kafka, topic, rows, count, run=1):
    for partition in range(count):
        own = [row for at, row in enumerate(rows) if at // run % count == partition]
        # A new partition may refuse the first request, which the producer repeats after its second.
        kafka.produce(topic, own[:1], partition=partition)
        kafka.produce(topic, own[1:], partition=partition)


def of_kind(store, kind):
    return [one for one in store.incidents() if one.kind == kind]


@pytest.fixture
def feeds():
    """Each is a worker's, with nothing to send its messages."""
    with ExitStack() as stack:

        def start(config):
            store = stack.enter_context(open_store(load_site(config)))
            (feed,) = Worker(store, Metrics()).feeds
            stack.callback(feed.close)
            return feed

        yield start


@pytest.mark.parametrize("run", [5, row_of_day(25)], ids=["interleaved", "weeks apart"])
def test_one_worker_merges_a_backlog_by_time_through_crashes(
    tmp_path, kafka, reference, monkeypatch, feeds, run
):
    monkeypatch.setattr(merge, "_LOOK_AHEAD_BYTES", 100_000)
    monkeypatch.setattr(streamed, "_LEAST_ROWS", 500)
    topic = kafka.new_topic(4)
    scatter(kafka, topic, ROWS, 3, run)
    source = kafka_source(kafka, topic) | {"options": kafka.options | {"max_poll_records": 200}}
    config = write_config(tmp_path, sources=[source], notifications=NOTIFICATIONS)
    commit, batches = pipeline.commit, []

    def failing_commit(store, work):
        if work.series:
            batches.append(work)
            if len(batches) in (3, 6):
                raise SystemExit
        commit(store, work)

    monkeypatch.setattr(pipeline, "commit", failing_commit)
    for _ in range(2):
        with pytest.raises(SystemExit):
            feeds(config).poll()
    feeds(config).poll()
    with open_store(load_site(config)) as store, store.reading() as connection:
        assert not amendments.tallies(connection)
        reference.assert_stored(store)
        assert not of_kind(store, "silence") + of_kind(store, "unkeyed")
        still_open = {row["id"] for row in reference.alerts if not row["cleared"]}
        assert {page["id"] for page in paged(store)} == still_open


def test_two_workers_store_all_and_page_once_until_the_keys_are_there(
    tmp_path, kafka, postgres, monkeypatch, feeds
):
    monkeypatch.setattr(streamed, "_WATCH_SECONDS", 0.1)
    # What happens first is dated two days back, so that the newest readings come after it.
    monkeypatch.setattr(unkeyed, "now", lambda: now() - 2 * DAY)
    topic = kafka.new_topic(2)
    source = kafka_source(kafka, topic)
    config = write_config(tmp_path, store=postgres, sources=[source], notifications=NOTIFICATIONS)
    workers, rows = [feeds(config), feeds(config)], ROWS[row_of_day(66) :]
    store = workers[0]._store

    def holds(count):
        return sum(len(store.series(asset.name)) for asset in store.assets()) == count

    def pages():
        return [page["state"] for page in paged(store) if page["kind"] == "unkeyed"]

    with ThreadPoolExecutor() as pool, ExitStack() as running:
        for feed in workers:
            pool.submit(feed.follow)
            running.callback(feed._pipeline.stopping.set)
        wait_until(lambda: [len(feed._assigned) for feed in workers] == [1, 1], "a partition each")
        for start in (0, 72):
            scatter(kafka, topic, rows[start : start + 72], 2, run=6)
            wait_until(lambda start=start: holds(start + 72) and pages(), "the readings and the page")
        (incident,) = of_kind(store, "unkeyed")
        assert (incident.asset, incident.cleared, pages()) == ("kafka", None, ["raised"])
        assert "Make the asset the key of each message" in incident.message

        kafka.produce(topic, rows[144:], key="tank")
        wait_until(lambda: holds(len(rows)) and len(pages()) > 1, "the clearing")
    assert pages() == ["raised", "cleared"]


def test_an_asset_is_not_silent_while_its_readings_may_be_in_another_workers_backlog(
    tmp_path, any_kafka, feeds
):
    topic = any_kafka.new_topic()
    any_kafka.produce(
        topic, [*ROWS[-120:-60], *(row for row in ROWS[-60:] if row["tank"] != "T101")], key="tank"
    )
    feed = feeds(write_config(tmp_path, sources=[kafka_source(any_kafka, topic)]))
    store = feed._store
    feed._unkeyed.note(unkeyed.ACROSS_WORKERS, "T101", "9", "0")
    with store.transaction() as connection:
        others = partitions.claim(connection, "kafka", "9", "another worker")
    feed.poll()
    assert not of_kind(store, "silence")
    with store.transaction() as connection:
        partitions.advance(connection, replace(others, backlog=False))
    feed.poll()
    assert [one.asset for one in of_kind(store, "silence")] == ["T101"]


def test_tags_that_are_scattered_are_an_incident_even_with_one_worker(tmp_path, any_kafka):
    topic = any_kafka.new_topic(2)
    tags = [
        {"time": row["time"], "tank": row["tank"], "tag": tag, "value": row[tag]}
        for row in ROWS[-24:]
        for tag in ("level_m", "temperature_c")
    ]
    scatter(any_kafka, topic, tags, 2)
    readings = TERMINAL.config["readings"] | {"tag": "tag", "value": "value"}
    config = write_config(tmp_path, readings=readings, sources=[kafka_source(any_kafka, topic)])
    assert run_once(config) == {}
    with open_store(load_site(config)) as store:
        (incident,) = of_kind(store, "unkeyed")
    assert incident.cleared is None
    assert "The tags of asset T101 have come on partitions" in incident.message


def test_a_worker_that_is_always_overtaken_gets_its_turn(postgres):
    stopping, written, attempts = threading.Event(), [], []

    def slow_write():
        """Outdated if the other worker writes while this one asks the store a few things."""
        before = len(written)
        attempts.append(before)
        if len(attempts) == 1:
            wait_until(lambda: len(written) > before, "the quick worker")
        for _ in range(30):
            slow.assets()
        if len(written) > before:
            raise Outdated("overtaken")

    def keep_writing():
        way = RightOfWay(quick, "kafka", stopping)
        while not stopping.is_set():
            way.run(lambda: written.append(1))

    with store_at(postgres) as slow, store_at(postgres) as quick, ThreadPoolExecutor() as pool:
        pool.submit(keep_writing)
        try:
            RightOfWay(slow, "kafka", stopping).run(slow_write)
            wait_until(lambda: len(written) > attempts[-1] + 1, "the quick worker to go on", 30)
        finally:
            stopping.set()
    assert len(attempts) in (2, 3)
