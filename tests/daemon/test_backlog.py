"""A backlog goes in large batches, which must neither hold back what has come nor fill the memory."""

from itertools import count
from types import SimpleNamespace

import polars as pl
import pytest

from connectors.errors import Unavailable
from connectors.sinks.influxdb.settings import LINES_PER_REQUEST
from connectors.sinks.influxdb.writer import InfluxWriter
from connectors.sources.base import Batch, Fetched
from monitor.daemon.commit import queue_points
from monitor.daemon.delivery import InfluxSender
from monitor.daemon.feeds import streamed
from monitor.daemon.judging.pipeline import Pipeline
from tests.daemon.bench import store_at
from tests.daemon.plant import ROWS, queued


class Trickle:
    """Always far from its end, as with a throttled broker. Its last poll stops the daemon."""

    def __init__(self, pipeline, rows, polls):
        self.pipeline, self.table, self.polls, self.stored = pipeline, pl.DataFrame(rows), polls, []

    def poll(self, claim, timeout):
        claim("0")
        self.polls -= 1
        if self.polls <= 0:
            self.pipeline.stopping.set()
        return Fetched([Batch(self.table, None, partition="0", backlog=True)])

    def lag(self):
        return {"0": 10**6}

    def acknowledge(self, batches):
        self.stored.append(len(batches))

    def rewind(self):
        pass


@pytest.fixture
def store(tmp_path):
    source = {"type": "kafka", "servers": "127.0.0.1:1", "topic": "unused"}
    with store_at(f"sqlite:///{tmp_path}/store.db", sources=[source]) as opened:
        yield opened


@pytest.fixture
def batches(store, monkeypatch):
    """How many polls went into each batch."""

    def follow(rows, polls):
        stream = Trickle(pipeline := Pipeline(store), rows, polls)
        monkeypatch.setattr(streamed, "open_source", lambda *_: stream)
        feed = streamed.StreamedFeed(store.site.sources[0], pipeline)
        feed.follow()
        assert feed.trouble.error is None
        return stream.stored

    return follow


def test_a_stop_does_not_wait_for_a_batch_to_fill(batches):
    assert batches(ROWS[:50], polls=3) == [3]


def test_a_slow_backlog_is_judged_as_it_comes(batches, monkeypatch):
    monkeypatch.setattr(streamed, "time", SimpleNamespace(monotonic=count(step=6).__next__))
    assert batches(ROWS[:50], polls=6) == [2, 2, 2]


def test_a_batch_is_bounded_in_rows_however_few_cells_they_have(batches, monkeypatch):
    monkeypatch.setattr(streamed, "_MOST_ROWS", 100)
    assert batches(ROWS[:50], polls=4) == [2, 2]


def test_columns_that_are_not_read_count_towards_the_size_of_a_batch(batches, monkeypatch):
    monkeypatch.setattr(streamed, "_MOST_RAW_CELLS", 10_000)
    unread = {f"other_{number}": 0.5 for number in range(100)}
    assert batches([row | unread for row in ROWS[:50]], polls=4) == [2, 2]


def test_points_get_through_a_quota_of_one_request_at_a_time(store, monkeypatch):
    def post(_writer, lines):
        if next(requests) % 2:
            raise Unavailable("too many requests")
        received.extend(lines)

    requests, received, points = count(), [], [f"m v=1 {time}" for time in range(2 * LINES_PER_REQUEST + 1)]
    monkeypatch.setattr(InfluxWriter, "_post", post)
    with store.transaction() as connection:
        # A heartbeat's message, so that the others do not add up to whole requests.
        queue_points(connection, points[:1])
        queue_points(connection, points[1:])
    sender = InfluxSender(store.site.outputs.influxdb, Pipeline(store))
    for _ in range(2):
        with pytest.raises(Unavailable):
            sender.deliver()
    sender.deliver()
    assert received == points
    assert not queued(store, "influxdb")
