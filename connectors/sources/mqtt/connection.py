"""One connection to a broker. It is never reopened, as a message's number means nothing on another."""

import ssl
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

from connectors.access import cause, revealed, within
from connectors.errors import Unavailable
from connectors.formats.unreadable import EXCERPT
from connectors.sources.mqtt.message import Message
from connectors.sources.mqtt.settings import MqttSettings

# Unacknowledged messages that the broker may send: nearly all that MQTT can number. Before MQTT 5 it cannot
# be told, and Mosquitto stops at 20.
_WINDOW, _OLD_WINDOW = 60_000, 20
# What Mosquitto, EMQX and HiveMQ keep beyond those, or for an absent client. They drop the rest unannounced.
USUAL_QUEUE = 1000
BATCH = 5000
_SESSION_SECONDS = 30 * 86_400
_KEEPALIVE_SECONDS, _PARTING_SECONDS = 60, 2
# With so much waiting, the socket is left unread. A message takes about 300 bytes beside its text.
_MOST_BYTES, _OVERHEAD_BYTES = 64 * 2**20, 300
# Unsubscribing from what was never subscribed to changes nothing, and is answered in turn.
_NO_TOPIC = "tankwatch/none"


def now() -> int:
    return time.time_ns() // 1000


class _Unanswered(Unavailable):
    """As a broker before MQTT 5 treats a client of that version."""


def connect(settings: MqttSettings, client_id: str, largest: int, *, persistent: bool) -> "Connection":
    try:
        return Connection(settings, client_id, largest, persistent, MQTTv5)
    except _Unanswered:
        return Connection(settings, client_id, largest, persistent, MQTTv311)


def _size(message: Message) -> int:
    return _OVERHEAD_BYTES + len(message.topic) + len(message.payload)


class Connection:
    """The client's own thread fills the inbox, so the connection outlives a slow commit."""

    def __init__(
        self,
        settings: MqttSettings,
        client_id: str,
        largest: int,
        persistent: bool,
        version: MQTTProtocolVersion,
    ) -> None:
        self._settings, self._largest, self._modern = settings, largest, version == MQTTv5
        self._timeout = settings.timeout.total_seconds()
        self._changed = threading.Condition()
        self._inbox: deque[Message] = deque()
        self._bytes = self._last_arrival = 0
        # By the number of the request; the one to connect has none.
        self._answers: dict[int | None, Any] = {}
        self._closing = False
        self._window, self._unacknowledged = _WINDOW if self._modern else _OLD_WINDOW, 0
        # Messages that have been through the broker's queue since the window filled. None while it is empty.
        self._queued: int | None = None
        # So many did that the queue may have run over. For the reader to reset.
        self.overrun = False
        self.lost: Unavailable | None = None
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if self._modern else not persistent,
            protocol=version,
            reconnect_on_failure=False,
            manual_ack=True,
        )
        client.connect_timeout = self._timeout
        client.on_connect = lambda _, __, flags, reason, ___: self._answered(None, (flags, reason))
        client.on_subscribe = client.on_unsubscribe = lambda _, __, number, codes, ___: self._answered(
            number, codes
        )
        client.on_disconnect = lambda *_: self._ended()
        client.on_message = lambda _, __, message: self._received(message)
        if settings.username:
            client.username_pw_set(settings.username, revealed(settings.password) or None)
        if settings.tls:
            client.tls_set_context(settings.tls.context())
        try:
            self.session_present = self._open(persistent)
        except BaseException:
            self.close()
            raise

    @property
    def waiting(self) -> int:
        return len(self._inbox)

    def subscribe(self, topics: Sequence[str], former: Collection[str] = ()) -> None:
        """A session keeps its `former` topics until they are given up."""
        if dropped := sorted(set(former).difference(topics)):
            self._client.unsubscribe(dropped)
        options: Any = 1
        if self._modern:
            options = SubscribeOptions(1, retainHandling=SubscribeOptions.RETAIN_SEND_IF_NEW_SUB)
        codes = self._answer(self._client.subscribe([(topic, options) for topic in topics])[1])
        if self.lost:
            raise self.lost
        for topic, code in zip(topics, codes or (), strict=False):
            if code.is_failure:
                raise self._failure(f"it refuses the topic {topic} ({code}); check this user's rights")

    def wait(self, count: int, seconds: float) -> bool:
        """Whether so many messages are waiting by then."""
        with self._changed:
            self._changed.wait_for(lambda: self.waiting >= count or self.lost, seconds)
            return self.waiting >= count

    def round_trip(self) -> bool:
        """True once all has come that the broker had sent. An idle one is told from a dead one by this."""
        answered = not self.lost and self._answer(self._client.unsubscribe(_NO_TOPIC)[1]) is not None
        with self._changed:
            if answered and self._unacknowledged < self._window:
                self._queued = None
        return answered

    def take(self) -> list[Message]:
        with self._changed:
            messages = [self._inbox.popleft() for _ in range(min(BATCH, self.waiting))]
            self._bytes -= sum(map(_size, messages))
            self._changed.notify_all()
        return messages

    def acknowledge(self, numbers: Sequence[int]) -> None:
        with self._changed:
            self._unacknowledged -= len(numbers)
        for number in numbers:
            self._client.ack(number, 1)

    def publish(self, topic: str, payload: bytes) -> None:
        self._client.publish(topic, payload)

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        if not self._client.disconnect():
            with self._changed:
                self._changed.wait_for(lambda: self.lost, _PARTING_SECONDS)

    def _open(self, persistent: bool) -> bool:
        options: dict[str, Any] = {}
        if self._modern:
            wishes = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            wishes.ReceiveMaximum = _WINDOW
            wishes.SessionExpiryInterval = _SESSION_SECONDS if persistent else 0
            options = {"clean_start": not persistent, "properties": wishes}
        host, port = self._settings.address
        try:
            # The client sets no deadline on looking up the name.
            within(self._timeout, lambda: self._client.connect(host, port, _KEEPALIVE_SECONDS, **options))
        except OSError as error:
            cure = "the keys under tls" if isinstance(error, ssl.SSLError) else "host, port and tls"
            raise self._failure(f"{cause(error)}; check that it runs, and {cure}") from None
        self._client.loop_start()
        if not self._until(lambda: None in self._answers):
            raise self._failure("no answer; check host, port and tls")
        flags, reason = self._answers.pop(None, (None, None))
        if reason is None or reason == "Unsupported protocol version":
            raise _Unanswered(*self._failure("it closed the connection; check port and tls").args)
        if reason.is_failure:
            raise self._failure(f"it refuses this client ({reason}); check username, password and client_id")
        return bool(flags.session_present)

    def _answer(self, request: int | None) -> Any:
        """None if the connection is lost, or the answer is stuck behind a full inbox."""
        while True:
            heard = self._last_arrival
            if self._until(lambda: request in self._answers or self._bytes >= _MOST_BYTES):
                return self._answers.pop(request, None)
            if heard == self._last_arrival:
                self.lost = self._failure("it has stopped answering")

    def _until(self, condition: Callable[[], bool]) -> bool:
        with self._changed:
            return bool(self._changed.wait_for(lambda: condition() or self.lost, self._timeout))

    def _failure(self, reason: str) -> Unavailable:
        host, port = self._settings.address
        return Unavailable(f"cannot read the MQTT broker at {host}:{port}: {reason}")

    def _answered(self, request: int | None, answer: Any) -> None:
        with self._changed:
            self._answers[request] = answer
            self._changed.notify_all()

    def _ended(self) -> None:
        cure = "check that it runs, and that no other client has the same client_id"
        with self._changed:
            self.lost = self.lost or self._failure(f"the connection was lost; {cure}")
            self._changed.notify_all()

    def _count(self) -> None:
        self._unacknowledged += 1
        if self._queued is not None:
            self._queued += 1
            self.overrun |= self._queued == USUAL_QUEUE
        elif self._unacknowledged >= self._window:
            self._queued = 0

    def _received(self, got: MQTTMessage) -> None:
        too_large = len(got.payload) > self._largest
        payload = bytes(got.payload[:EXCERPT] if too_large else got.payload)
        with self._changed:
            # Of two values of a topic, the later must have the later time, unless the clock was set back.
            arrived, following = now(), self._last_arrival + 1
            arrived = self._last_arrival = following if 0 < following - arrived < 10**6 else arrived
            number = got.mid if got.qos else 0
            message = Message(got.topic, payload, arrived, bool(got.retain), number, bool(got.dup), too_large)
            if number:
                self._count()
            self._inbox.append(message)
            self._bytes += _size(message)
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._bytes < _MOST_BYTES or self._closing)
