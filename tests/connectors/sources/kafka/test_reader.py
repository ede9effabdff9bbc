import logging
import re
import threading
import time
import uuid
from contextlib import ExitStack, closing, suppress

import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from connectors.errors import Unavailable
from connectors.layout import ReadingsSettings
from connectors.sources.kafka import reader
from connectors.sources.kafka.settings import KafkaSettings
from connectors.sources.registry import open_source
from tests.servers.kafka import PASSWORD, USER
from tests.servers.ports import HOST, free_port
from tests.servers.process import wait_until


class Worker:
    """Does with a source what the daemon does, with a dict for the store."""

    def __init__(self, settings, store):
        self.source = open_source(settings, ReadingsSettings(time="time", asset="tank"))
        self.group, self.store = settings.group, store
        self.seen, self.problems, self.owned, self.batches = [], [], set(), []

    def claim(self, partition):
        self.owned.add(partition)
        return self.store.get(partition)

    def step(self, commit=True):
        fetched = self.source.poll(self.claim, 0.1)
        self.owned -= set(fetched.revoked)
        for batch in fetched.batches if commit else ():
            assert batch.partition in self.owned
            self.seen += [row["n"] for row in batch.table.to_dicts()]
            self.problems += [f"{row.where}: {row.reason}" for row in batch.unreadable]
            self.store[batch.partition] = batch.position
            self.batches.append(batch)
            self.source.acknowledge([batch])
        return fetched

    def until(self, condition):
        wait_until(lambda: self.step() and condition(), "the worker", 120)

    def despite_outages(self, condition):
        def tried():
            with suppress(Unavailable):
                self.step()
            return condition()

        wait_until(tried, "the worker", 120)

    def catch_up(self):
        self.until(lambda: (lag := self.source.lag()) is not None and not any(lag.values()))
        return self.seen


@pytest.fixture
def hire():
    with ExitStack() as stack:

        def hire(cluster, topic, store=None, options=(), **keys):
            keys = {"servers": cluster.servers, "group": uuid.uuid4().hex, **keys}
            settings = KafkaSettings(
                type="kafka", topic=topic, options=cluster.options | dict(options), **keys
            )
            worker = Worker(settings, {} if store is None else store)
            stack.enter_context(closing(worker.source))
            return worker

        yield hire


def rows(numbers):
    return [{"time": n, "tank": f"T{n % 16}", "n": n, "filler": "x" * 100} for n in numbers]


def test_a_new_group_reads_every_codec_from_the_start_and_commits_what_is_stored(any_kafka, hire):
    topic = any_kafka.new_topic()
    for index, codec in enumerate(["none", "gzip", "snappy", "lz4", "zstd"]):
        any_kafka.produce(topic, rows(range(20 * index, 20 * index + 20)), partition=0, compression=codec)
    worker = hire(any_kafka, topic, options={"max_poll_records": "30"})
    assert worker.source.lag() is None
    assert "messages about 100" in worker.source.check().summary
    assert worker.catch_up() == list(range(100))
    assert [batch.backlog for batch in worker.batches][-2:] == [True, False]
    wait_until(lambda: any_kafka.committed(worker.group, topic) == 100, "the commit")


def test_the_store_says_where_to_go_on_and_a_rewind_goes_back_to_it(any_kafka, hire):
    topic = any_kafka.new_topic()
    any_kafka.produce(topic, rows(range(10)), partition=0)
    worker = hire(any_kafka, topic, {"0": {"topic": topic, "offset": 4}})
    wait_until(lambda: worker.step(commit=False).batches, "a batch")
    worker.source.rewind()
    assert worker.catch_up() == [4, 5, 6, 7, 8, 9]


def test_unreadable_messages_are_named_and_block_nothing(any_kafka, hire):
    topic = any_kafka.new_topic()
    any_kafka.produce(topic, [b"{oops", None, b"", b"\xff\xfe", *rows([1]), b"3"], partition=0)
    worker = hire(any_kafka, topic)
    assert worker.catch_up() == [1]
    assert [
        problem.removeprefix(f"{topic} partition 0 offset ")[:14] for problem in sorted(worker.problems)
    ] == [
        "0: not valid J",
        "1: a tombstone",
        "2: an empty me",
        "3: not utf-8 t",
        "5: not a JSON ",
    ]


def test_latest_starts_at_the_end_and_stores_that(any_kafka, hire):
    topic = any_kafka.new_topic()
    any_kafka.produce(topic, rows(range(3)), partition=0)
    worker = hire(any_kafka, topic, options={"auto_offset_reset": "latest"})
    assert worker.catch_up() == []
    assert worker.store["0"]["offset"] == 3


@pytest.mark.parametrize(("offset", "words"), [(2, "deleted 4 messages unread"), (99, "ends at offset 10")])
def test_an_offset_that_kafka_no_longer_has_is_said_aloud(kafka, hire, offset, words):
    topic = kafka.new_topic()
    kafka.produce(topic, rows(range(10)))
    delete_before(kafka, topic, 6)
    worker = hire(kafka, topic, {"0": {"topic": topic, "offset": offset}})
    assert worker.catch_up() == [6, 7, 8, 9]
    assert [words in problem for problem in worker.problems] == [True]


@pytest.mark.parametrize("running", [False, True])
def test_a_topic_made_anew_is_read_from_its_start_though_it_has_passed_the_stored_offset(
    kafka, hire, running
):
    topic = kafka.new_topic()
    kafka.produce(topic, rows(range(3)))
    worker = hire(kafka, topic, options={"metadata_max_age_ms": 300})
    worker.catch_up()
    if not running:
        worker.source.close()
    admin = AdminClient(kafka.client_config())
    admin.delete_topics([topic])[topic].result(60)
    kafka.produce(kafka.new_topic(name=topic), rows(range(3, 10)))
    worker.despite_outages(lambda: set(worker.seen) == set(range(10)))
    assert ["made anew" in problem for problem in worker.problems] == [True]


def test_messages_deleted_under_a_running_worker_are_said_aloud(kafka, hire):
    topic = kafka.new_topic()
    for n in range(10):
        kafka.produce(topic, rows([n]))
    worker = hire(kafka, topic, options={"max_partition_fetch_bytes": 1, "fetch_max_wait_ms": 50})
    worker.until(lambda: worker.seen)
    delete_before(kafka, topic, 8)
    assert worker.catch_up()[-2:] == [8, 9]
    assert [f"deleted {10 - len(worker.seen)} messages" in problem for problem in worker.problems] == [True]


def delete_before(kafka, topic, offset):
    admin = AdminClient(kafka.client_config())
    for done in admin.delete_records([TopicPartition(topic, 0, offset)]).values():
        done.result(60)


def test_aborted_transactions_are_skipped_and_their_gaps_leave_no_lag(kafka, hire):
    topic = kafka.new_topic()
    producer = Producer(kafka.client_config(**{"transactional.id": topic}))
    producer.init_transactions(60)
    for n, end in enumerate([producer.abort_transaction, producer.commit_transaction] * 2):
        producer.begin_transaction()
        producer.produce(topic, f'{{"n": {n}}}')
        producer.flush(60)
        end(60)
    worker = hire(kafka, topic)
    worker.until(lambda: worker.store.get("0", {}).get("offset") == 8)
    assert (worker.seen, worker.source.lag()) == ([1, 3], {"0": 0})


def test_two_busy_workers_share_the_partitions_and_one_takes_over(kafka, hire):
    topic, store = kafka.new_topic(4), {}
    first = hire(kafka, topic, store)
    second = hire(kafka, topic, store, group=first.group)
    kafka.produce(topic, rows(range(100)), key="tank")
    first.catch_up()
    done = threading.Event()

    def work():
        while not done.wait(0.4):
            second.step()

    thread = threading.Thread(target=work)
    thread.start()
    try:
        first.until(lambda: time.sleep(0.4) or len(first.owned) == len(second.owned) == 2)
        kafka.produce(topic, rows(range(100, 200)), key="tank")
        first.until(lambda: len(first.seen + second.seen) >= 200)
    finally:
        done.set()
        thread.join()
    second.source.close()
    kafka.produce(topic, rows(range(200, 300)), key="tank")
    first.until(lambda: len(first.seen + second.seen) >= 300)
    assert second.seen
    assert sorted(first.seen + second.seen) == list(range(300))


def test_a_dead_broker_is_noticed_and_reading_goes_on_when_it_is_back(kafka, hire, monkeypatch):
    monkeypatch.setattr(reader, "PROBE_SECONDS", 0.5)
    topic = kafka.new_topic()
    kafka.produce(topic, rows(range(5)))
    worker = hire(kafka, topic, options={"request_timeout_ms": 1500, "bootstrap_timeout_ms": 500})
    worker.despite_outages(lambda: len(worker.seen) >= 5)
    kafka.stop()
    worker.source.acknowledge(worker.batches)
    with pytest.raises(Unavailable, match="cannot read Kafka"):
        worker.until(lambda: False)
    with pytest.raises(Unavailable, match="check that it runs"):
        worker.step()
    kafka.start()
    kafka.produce(topic, rows(range(5, 10)))
    worker.despite_outages(lambda: len(worker.seen) >= 10)
    assert worker.seen == list(range(10))


def test_failed_connections_leave_no_thread_behind():
    settings = KafkaSettings(
        type="kafka", servers=f"{HOST}:{free_port()}", topic="t", options={"bootstrap_timeout_ms": 200}
    )
    before = set(threading.enumerate())
    with pytest.raises(Unavailable, match="check that it runs"):
        Worker(settings, {}).step()
    assert set(threading.enumerate()) <= before


def test_a_missing_topic_is_named_and_not_created(kafka, hire):
    with pytest.raises(Unavailable, match="no topic nothing-here"):
        hire(kafka, "nothing-here").step()


def secure(kafka, listener="secure", **keys):
    tls = {"ca": kafka.server.folder / "certificate.pem"}
    if listener == "mutual":
        tls |= {"certificate": tls["ca"], "key": kafka.server.folder / "key.pem"}
    return {"servers": f"{HOST}:{kafka.server.ports[listener]}", "tls": tls, **keys}


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512", None])
def test_sasl_over_tls_and_client_certificates(kafka, hire, caplog, mechanism):
    caplog.set_level(logging.DEBUG)
    topic = kafka.new_topic()
    kafka.produce(topic, rows([1]))
    login = {"mechanism": mechanism, "username": USER, "password": PASSWORD}
    keys = secure(kafka, sasl=login) if mechanism else secure(kafka, "mutual")
    assert hire(kafka, topic, **keys).catch_up() == [1]
    assert PASSWORD not in caplog.text


def test_a_wrong_password_and_an_unknown_authority_are_told_apart(kafka, hire):
    keys = secure(kafka, sasl={"username": USER, "password": "s3cret"})

    def refusal(**keys):
        """The client tries until its time is up, so it gets little, and more only if that was too little."""
        for patience in (500, 2000, 10_000):
            with pytest.raises(Unavailable) as raised:
                hire(kafka, "t", options={"bootstrap_timeout_ms": patience}, **keys).source.check()
            if re.search("Invalid username|disconnected|verify failed", str(raised.value)):
                break
        return str(raised.value)

    wrong_password = refusal(**keys)
    assert re.search("Invalid username or password|socket disconnected", wrong_password)
    assert "s3cret" not in wrong_password
    assert "certificate verify failed" in refusal(**keys | {"tls": {}})
