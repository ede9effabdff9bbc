"""A broker's messages as a stream of batches, each acknowledged only once it is stored."""

import logging
import secrets
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

import polars as pl

from connectors.formats.decoded import WHERE, Decoded
from connectors.formats.names import listed
from connectors.formats.unreadable import Unreadable
from connectors.layout import ReadingsSettings
from connectors.sources.base import Batch, Checked, Fetched, Position, StreamSource
from connectors.sources.mqtt.connection import BATCH, USUAL_QUEUE, Connection, connect, now
from connectors.sources.mqtt.message import MICROSECOND, Decoder, Message, moment
from connectors.sources.mqtt.plain import Rows, Values
from connectors.sources.mqtt.settings import MqttSettings
from connectors.sources.mqtt.sparkplug import Sparkplug
from connectors.words import counted, printable, some_of

log = logging.getLogger(__name__)
LISTEN_SECONDS = 3.0
_ONLY_PARTITION = ""
# How often an idle broker is asked whether it is there, and how often the store is told that it was.
_PROBE, _HEARTBEAT = 2 * 10**6, 30 * 10**6
# How long a broker may take to send on from its queue.
_RELEASE_SECONDS = 0.2
# New messages join those that waited while they are read.
_FULL_QUEUE = range(USUAL_QUEUE, USUAL_QUEUE + 100)


def open_reader(settings: MqttSettings, layout: ReadingsSettings) -> StreamSource:
    return MqttSource(settings, layout)


def _new_id() -> str:
    """Every broker takes up to 23 letters and digits."""
    return f"tankwatch{secrets.token_hex(6)}"


def _serial(position: Position) -> object:
    """Tells one batch's position from any other."""
    return position.get("serial") if isinstance(position, dict) else None


class MqttSource:
    def __init__(self, settings: MqttSettings, layout: ReadingsSettings) -> None:
        self._settings, self._layout = settings, layout
        # Sparkplug's data is sent at QoS 0, which no session keeps, and its hosts must connect without one.
        self._persistent = settings.payload != "sparkplug"
        self._connection: Connection | None = None
        self._decoder = self._new_decoder(None)
        self._claimed = False
        # As of the last batch, and of the last that is known to be stored.
        self._position: dict[str, Any] = {}
        self._stored: Position = None
        self._unstored: list[Batch] = []
        self._unacknowledged: list[Message] = []
        # Digests of messages that are stored, though the broker may not know.
        self._unconfirmed: set[int] = set()
        # The broker may be keeping messages back until others are acknowledged.
        self._behind = True
        # When this connection had got all that waited for it, and how many messages that were.
        self._caught_up: int | None = None
        self._queued = self._probed = 0
        # As of the last batch since the claim.
        self._outage: str | None = None

    def check(self) -> Checked:
        """As another client and without a session, so the daemon loses nothing."""
        own, decoder = self._settings.client_id, self._new_decoder(None)
        name = f"{own}-{secrets.token_hex(3)}" if own else _new_id()
        with closing(connect(self._settings, name, decoder.largest, persistent=False)) as connection:
            connection.subscribe(self._settings.topics)
            connection.wait(BATCH, LISTEN_SECONDS)
            if connection.lost:
                raise connection.lost
            messages = connection.take()
        sample = decoder.decode(messages, None)
        topics = some_of([printable(topic) for topic in dict.fromkeys(one.topic for one in messages)])
        summary = f"subscribed; {counted(len(messages), 'message')} in {LISTEN_SECONDS:g} s"
        summary += f", on {topics}" if topics else ""
        summary += f"; keys beside the value that are ignored: {listed(decoder.ignored)}" * bool(
            decoder.ignored
        )
        columns = [name for name in sample.table.columns if name != WHERE]
        return Checked(summary, columns, sample=sample, outage=decoder.outage())

    def poll(self, claim: Callable[[str], Position], timeout: float) -> Fetched:
        if not self._claimed:
            self._resume(claim(_ONLY_PARTITION))
            if self._unstored:
                return Fetched(list(self._unstored))
        if "client_id" not in self._position:
            # Stored before it is used, or each failed start would leave a session at the broker.
            self._position["client_id"] = _new_id()
            return self._batch(Decoded(pl.DataFrame()))
        if self._connection is None:
            return self._open()
        if self._connection.lost and not self._connection.waiting:
            return self._end(self._connection)
        try:
            return self._fetch(self._connection, timeout)
        except BaseException:
            # Messages that are in no batch must not be acknowledged with the next.
            self.close()
            raise

    def acknowledge(self, batches: Sequence[Batch]) -> None:
        self._stored, self._unstored = batches[-1].position, []
        messages, self._unacknowledged = self._unacknowledged, []
        if (connection := self._connection) and messages:
            before = connection.waiting
            connection.acknowledge([message.number for message in messages])
            if connection.round_trip():
                self._unconfirmed.difference_update(message.digest for message in messages)
            # A broker with a queue sends another message for each that is acknowledged.
            self._behind = connection.wait(before + len(messages), _RELEASE_SECONDS * self._behind)

    def rewind(self) -> None:
        """The connection stays, since nothing would bring back a message of QoS 0."""
        self._claimed = False

    def lag(self) -> dict[str, int] | None:
        """A broker does not say how many it has, so this counts one for them."""
        if self._connection is None or self._connection.lost:
            return None
        return {_ONLY_PARTITION: self._connection.waiting + self._in_doubt()}

    def merging(self) -> bool:
        return False

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()
        self._claimed, self._unstored, self._unacknowledged = False, [], []

    def _new_decoder(self, state: Any) -> Decoder:
        if self._settings.payload == "sparkplug":
            return Sparkplug(self._settings, self._layout, state)
        return Values(self._layout) if self._settings.payload == "values" else Rows(self._layout)

    def _resume(self, stored: Position) -> None:
        if self._connection is None or _serial(stored) != _serial(self._stored):
            # Another worker has been here, or a commit that seemed to fail did not.
            self.close()
            self._stored = stored
            self._position = dict(stored) if isinstance(stored, dict) and "client_id" in stored else {}
        self._claimed, self._outage = True, None

    def _open(self) -> Fetched:
        settings, position = self._settings, self._position
        self._decoder = self._new_decoder(position.get("decoder"))
        self._unconfirmed = set(position.get("unconfirmed", ()))
        name = settings.client_id or position["client_id"]
        connection = connect(settings, name, self._decoder.largest, persistent=self._persistent)
        try:
            connection.subscribe(settings.topics, position.get("topics", ()))
        except BaseException:
            connection.close()
            raise
        self._connection, self._behind, self._caught_up, self._queued = connection, True, None, 0
        notes = []
        if self._persistent and "topics" in position and not connection.session_present:
            notes.append(self._gap("the broker has lost the session", "turn on its persistence"))
        elif self._persistent and now() - position.get("qos_0", 0) < self._layout.window // MICROSECOND:
            notes.append(self._gap("the broker keeps no message of QoS 0", "publish at QoS 1"))
        position |= {"topics": list(settings.topics), "heard": position.get("heard", now())}
        return self._batch(self._decoder.interrupted(), *notes)

    def _end(self, connection: Connection) -> Fetched:
        """What follows from the loss is stored first, as the broker may stay away for long."""
        assert connection.lost
        if (decoded := self._decoder.interrupted()).unreadable:
            return self._batch(decoded)
        self.close()
        raise connection.lost

    def _fetch(self, connection: Connection, timeout: float) -> Fetched:
        asked = None
        if connection.wait(1, timeout) or self._in_doubt() or abs(now() - self._probed) >= _PROBE:
            self._probed = now()
            asked = self._probed if connection.round_trip() else None
        messages = connection.take()
        complete_to = None if connection.waiting else asked
        if complete_to and not self._unacknowledged and not any(one.number for one in messages):
            self._behind = False
        decoded = self._decoder.decode(self._new(messages), complete_to)
        for request in self._decoder.requests(now()):
            connection.publish(*request)
        beat, notes = self._heartbeat_due(), []
        settled = complete_to and not self._behind
        was_full = settled and self._caught_up is None and self._persistent and self._queued in _FULL_QUEUE
        if connection.overrun or was_full:
            connection.overrun = False
            cause = "as many messages waited as a broker usually keeps"
            notes.append(self._gap(cause, "if there is a gap, raise its max_queued_messages", "may be"))
        if settled:
            self._position["heard"], self._caught_up = complete_to, self._caught_up or complete_to
        if messages or decoded.table.height or notes or beat or self._outage != self._decoder.outage():
            return self._batch(decoded, *notes)
        return Fetched()

    def _new(self, messages: Sequence[Message]) -> list[Message]:
        """Without those that were stored just before a crash: with a new time of arrival they would count."""
        self._unacknowledged += (message for message in messages if message.number)
        if any(not message.number and not message.retained for message in messages):
            self._position["qos_0"] = now()
        new = [one for one in messages if not (one.repeated and one.digest in self._unconfirmed)]
        if self._caught_up:
            return new
        self._queued += sum(not message.retained for message in messages)
        patience = (self._layout.every + self._layout.wait) // MICROSECOND
        return [one._replace(overdue=one.arrived - self._position["heard"] > patience) for one in new]

    def _in_doubt(self) -> bool:
        """Whether more may be waiting, or the store has yet to learn that nothing is."""
        return self._behind or self._caught_up is None or self._heartbeat_due()

    def _heartbeat_due(self) -> bool:
        return bool(abs(now() - (self._stored or {}).get("heard", 0)) >= _HEARTBEAT)

    def _gap(self, cause: str, cure: str, are: str = "are") -> Unreadable:
        since = f"{moment(self._position['heard']):%Y-%m-%d %H:%M:%S} UTC"
        reason = f"{cause}, so messages from while tankwatch was away or behind {are} lost; {cure}"
        log.warning(reason, extra={"source": self._settings.name, "since": since})
        return Unreadable(f"broker {self._settings.host}", reason, f"since {since}")

    def _batch(self, decoded: Decoded, *notes: Unreadable) -> Fetched:
        if self._caught_up and self._connection and not self._connection.lost:
            self._unconfirmed.clear()
        self._unconfirmed.update(message.digest for message in self._unacknowledged)
        if self._connection:
            self._position |= {"decoder": self._decoder.state(), "unconfirmed": sorted(self._unconfirmed)}
        waiting = self._connection.waiting if self._connection else 0
        self._outage = self._decoder.outage() if self._connection else None
        batch = Batch(
            decoded.table,
            self._position | {"serial": secrets.token_hex(8)},
            [*notes, *decoded.unreadable],
            _ONLY_PARTITION,
            backlog=self._behind or waiting >= BATCH,
            outage=self._outage,
        )
        self._unstored.append(batch)
        return Fetched([batch])
