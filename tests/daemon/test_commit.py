"""A batch is stored whole or not at all, and memory follows the store."""

from contextlib import contextmanager

import pytest
from sqlalchemy import select

from connectors.errors import Unavailable
from monitor.config.loader import load_site
from monitor.daemon import commit
from monitor.daemon.judging import pipeline
from monitor.daemon.metrics import Metrics
from monitor.daemon.service.worker import Worker
from monitor.store import schema
from monitor.store.store import open_store
from tests.daemon.bench import OUTPUTS, paged
from tests.daemon.plant import ROWS, insert, kafka_source, row_of_day, sql_source, write_config

STEPS = [
    (commit, "advance_positions"),
    (commit.assets, "advance"),
    (commit, "add_readings"),
    (commit, "save_incidents"),
    (commit, "queue_points"),
    (commit, "queue_notifications"),
    (commit.models, "save"),
    (commit.models, "record_refits"),
    (commit.quality, "set_aside"),
    (commit.quality, "count_bad_cells"),
]
DAYS_OF_HISTORY, STRIDE = 10, row_of_day(6)
BROKEN_ROW = ROWS[0] | {"time": "yesterday-ish"}


def contents(store):
    """All but the source's health and who has claimed it, which a failed attempt may change."""
    tables = [
        table
        for table in schema.metadata.sorted_tables
        if table.name not in ("sources", "partitions", "leases")
    ]
    positions = select(schema.partitions.c.position, schema.partitions.c.intake).order_by("name")
    with store.reading() as connection:
        rows = {
            table.name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for table in tables
        }
        return rows, connection.execute(positions).all()


@contextmanager
def failing_after(owner, name):
    step = getattr(owner, name)

    def fail(*arguments):
        step(*arguments)
        raise Unavailable("cut short")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, fail)
        yield


def test_a_failure_at_any_step_stores_nothing_and_loses_nothing(tmp_path, store_url, reference):
    site = load_site(write_config(tmp_path, store=store_url, sources=[sql_source()], **OUTPUTS))
    with open_store(site) as store:
        (source,) = Worker(store, Metrics()).feeds
        start = row_of_day(DAYS_OF_HISTORY)
        insert(tmp_path, ROWS[:start])
        source.poll()
        for step, end in zip(STEPS, range(start + STRIDE, len(ROWS) + 1, STRIDE), strict=True):
            before = contents(store)
            insert(tmp_path, ROWS[end - STRIDE : end])
            with failing_after(*step), pytest.MonkeyPatch.context() as patch:
                patch.setattr(source, "_watch_silence", lambda: None)
                source.poll()
            assert source.trouble.error == "cut short"
            assert contents(store) == before, step
            source.poll()
            assert source.trouble.error is None
        reference.assert_stored(store)


def test_a_commit_that_succeeds_unnoticed_is_not_repeated(tmp_path, store_url, reference):
    """As when the connection breaks before the database's answer arrives."""
    site = load_site(write_config(tmp_path, store=store_url, sources=[sql_source()], **OUTPUTS))
    with open_store(site) as store:
        (source,) = Worker(store, Metrics()).feeds
        insert(tmp_path, [*ROWS[:2000], BROKEN_ROW])
        with failing_after(pipeline, "commit"):
            source.poll()
        assert source.trouble.error == "cut short"
        insert(tmp_path, ROWS[2000:])
        source.poll()
        reference.assert_stored(store)
        assert len(store.rejected()) == 1
        assert len({(event["id"], event["state"]) for event in paged(store)}) == len(paged(store)) > 0


def test_a_stream_goes_back_to_its_stored_position(tmp_path, any_kafka, reference):
    topic = any_kafka.new_topic(2)
    any_kafka.produce(topic, [*ROWS[:100], BROKEN_ROW, *ROWS[100:]], key="tank")
    any_kafka.produce(topic, [b"\xff{", None], partition=0)
    with open_store(
        load_site(write_config(tmp_path, sources=[kafka_source(any_kafka, topic)], **OUTPUTS))
    ) as store:
        (source,) = Worker(store, Metrics()).feeds
        with failing_after(commit.quality, "count_bad_cells"):
            source.poll()
        assert (source.trouble.error, store.assets()) == ("cut short", [])
        source.poll()
        source.close()
        reference.assert_stored(store)
        assert len(store.rejected()) == 3
