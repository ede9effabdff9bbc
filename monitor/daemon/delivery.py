"""Empty the outbox: each channel in its own thread, on one worker at a time."""

import logging
from collections.abc import Iterator, Sequence
from typing import Protocol

from connectors.formats.unreadable import Unreadable
from connectors.sinks.influxdb.settings import LINES_PER_REQUEST, InfluxSettings
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.logs import Throttle
from monitor.daemon.trouble import Trouble
from monitor.store import leases, outbox, quality

log = logging.getLogger(__name__)
_IDLE_SECONDS = 0.25
# Live messages hold a few points each, and those of a backlog thousands.
_MESSAGES_AT_ONCE = 10


class Sender(Protocol):
    def deliver(self, *, hurry: bool = False) -> bool:
        """Send some of what waits, and then remove it. False when there is nothing to do just now."""


class InfluxSender:
    def __init__(self, settings: InfluxSettings, pipeline: Pipeline) -> None:
        # A site without InfluxDB does not wait for its client to load.
        from connectors.sinks.influxdb.writer import InfluxWriter

        self._sink, self._store, self._metrics = InfluxWriter(settings), pipeline.store, pipeline.metrics
        self._warnings = Throttle()

    def deliver(self, *, hurry: bool = False) -> bool:
        with self._store.reading() as connection:
            waiting = outbox.waiting(connection, outbox.INFLUXDB, _MESSAGES_AT_ONCE)
        sent, refused = list[outbox.Message](), list[tuple[str, str]]()
        try:
            for messages, lines in _requests(waiting):
                refused += self._sink.write(lines)
                sent += messages
        finally:
            # Once, as this waits for a batch's commit. Even after a failure, or a quota might stall it.
            if sent:
                self._remove(sent, refused)
        return bool(sent)

    def _remove(self, sent: Sequence[outbox.Message], refused: Sequence[tuple[str, str]]) -> None:
        with self._store.transaction() as connection:
            outbox.remove(connection, sent)
            points = [Unreadable("point", reason, line) for line, reason in refused]
            quality.set_aside(connection, outbox.INFLUXDB, points)
        self._metrics.refused_points.inc(len(refused))
        if refused and self._warnings.allows():
            log.warning(
                "InfluxDB refused points; they are set aside",
                extra={"points": len(refused), "first": refused[0][1]},
            )

    def close(self) -> None:
        self._sink.close()


def _requests(waiting: Sequence[outbox.Message]) -> Iterator[tuple[list[outbox.Message], list[str]]]:
    """Whole messages and their points. Were one split, a failure would have its first part sent again."""
    messages, lines = list[outbox.Message](), list[str]()
    for message in waiting:
        own = message.body.split("\n")
        if messages and len(lines) + len(own) > LINES_PER_REQUEST:
            yield messages, lines
            messages, lines = [], []
        messages.append(message)
        lines += own
    if messages:
        yield messages, lines


class Channel:
    def __init__(self, name: str, sender: Sender, pipeline: Pipeline) -> None:
        self._name, self._sender = name, sender
        self._store, self._stopping = pipeline.store, pipeline.stopping
        self.trouble = Trouble(name, pipeline.metrics)

    def follow(self) -> None:
        while not self._stopping.wait(self.trouble.wait or _IDLE_SECONDS):
            self.drain()

    def drain(self, hurry: bool = False) -> None:
        # Each message has its own guard, so that an outage is over as soon as one gets through.
        more = True
        while more and not self._stopping.is_set():
            more = False
            with self.trouble.guard():
                more = self._has_turn() and self._sender.deliver(hurry=hurry)

    def _has_turn(self) -> bool:
        with self._store.reading() as connection:
            waiting = outbox.any_waiting(connection, self._name)
        return waiting and leases.hold(self._store.database, self._name)
