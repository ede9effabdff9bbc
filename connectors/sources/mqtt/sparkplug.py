"""Sparkplug B, as a host that only listens: from births, changes and deaths to a value in every slot."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from connectors.formats.decoded import Decoded
from connectors.formats.records import FlatRow
from connectors.formats.rows import table_of
from connectors.formats.unreadable import Unreadable
from connectors.layout import ReadingsSettings
from connectors.sources.mqtt import payload as protobuf
from connectors.sources.mqtt.message import MICROSECOND, Decoder, Message, moment
from connectors.sources.mqtt.node import SKEW, Device, Node, Slots, Value
from connectors.sources.mqtt.plain import long_row
from connectors.sources.mqtt.settings import CERTIFICATES, NAMESPACE, MqttSettings
from connectors.words import printable, some_of

_KINDS = ("NBIRTH", "NDATA", "NDEATH", "DBIRTH", "DDATA", "DDEATH")
_SEQ_WRAPS_AT = 256
# A time further ahead of ours is refused later on, and must not move a node's clock meanwhile.
_AHEAD = 3600 * 10**6
# Spares a node that cannot answer, and the other hosts that get its births too.
_BETWEEN_REQUESTS = 30 * 10**6
_NO_BIRTH, _AWAY = "its birth has not been seen", "tankwatch was not connected"
_OFFLINE = _NODE_OFFLINE, _DEVICE_OFFLINE = "the node is offline", "the device is offline"
_UNKNOWN = "a metric came that no known birth explains"
# A slot never goes back to a value that it has had, so a node's history is gathered before it corrects any.
_GATHERING = 10 * 10**6
_OUTRANKED = "history came for a time in which older values may have been held; if so, correct those readings"


class Sparkplug(Decoder):
    largest = 4 * 2**20

    def __init__(self, settings: MqttSettings, layout: ReadingsSettings, state: Any) -> None:
        self._layout, self._rebirth, self._slots = layout, settings.rebirth, Slots(layout)
        self._good = {code.casefold() for code in layout.good}
        self._nodes: dict[str, Node] = {}
        for name, saved in (state or {}).items():
            self._node(name).restore(saved)
        self._named = set(settings.nodes)
        for name in self._named - self._nodes.keys():
            self._node(name).devices[""] = Device(doubt=_NO_BIRTH)
        self._rows: list[FlatRow] = []
        self._notes: list[Unreadable] = []

    def decode(self, messages: Sequence[Message], complete_to: int | None) -> Decoded:
        for message in messages:
            self._take(message)
        now = complete_to or (messages[-1].arrived if messages else 0)
        for node in list(self._nodes.values()):
            if now >= node.corrections_due:
                self._correct(node)
            if complete_to is not None:
                self._hold(node, node.clock(complete_to))
                self._give_up(node, complete_to)
        rows, notes, self._rows, self._notes = self._rows, self._notes, [], []
        return Decoded(table_of(rows), list(dict.fromkeys(notes)))

    def interrupted(self) -> Decoded:
        for node in self._nodes.values():
            if node.seen:
                self._missed(node, _AWAY)
                node.corrections_due = 0
        return super().interrupted()

    def state(self) -> Any:
        return {name: node.state() for name, node in self._nodes.items()}

    def outage(self) -> str | None:
        doubts: dict[str, list[str]] = {}
        for node in self._nodes.values():
            own = node.devices.get("", Device()).doubt
            for name, device in node.devices.items():
                if device.doubt and (not name or device.doubt != own):
                    doubts.setdefault(device.doubt, []).append(printable(node.tag(name)))
        if not doubts:
            return None if self._nodes else "no Sparkplug node has been heard yet; waiting for a birth"
        causes = "; ".join(f"{some_of(names)}: {doubt}" for doubt, names in doubts.items())
        cure = "" if self._rebirth else ": restart the node, or set rebirth: true"
        return f"values not reported since are unknown ({causes}); waiting for a birth{cure}"

    def requests(self, now: int) -> Iterator[tuple[str, bytes]]:
        for node in self._nodes.values() if self._rebirth else ():
            in_doubt = any(device.doubt not in (None, *_OFFLINE) for device in node.devices.values())
            if in_doubt and (node.asked is None or now - node.asked >= _BETWEEN_REQUESTS):
                node.asked = now
                yield NAMESPACE + node.name.replace("/", "/NCMD/"), protobuf.rebirth_request(now)

    def _node(self, name: str) -> Node:
        return self._nodes.get(name) or self._nodes.setdefault(name, Node(name, self._slots))

    def _take(self, message: Message) -> None:
        levels = message.topic.removeprefix(CERTIFICATES).split("/")[1:]
        if levels[:1] == ["STATE"] or levels[1:2] in (["NCMD"], ["DCMD"]):
            return
        if len(levels) < 3 or levels[1] not in _KINDS or len(levels) != 3 + levels[1].startswith("D"):
            self._notes.append(message.set_aside("not a topic of Sparkplug B"))
            return
        group, kind, name, device = (*levels, "")[:4]
        node = self._node(f"{group}/{name}")
        node.seen = message.arrived
        try:
            if message.too_large:
                raise ValueError(f"the message is over the limit of {self.largest // 2**20} MB")
            payload = protobuf.parse(message.payload)
        except ValueError as error:
            self._notes.append(message.set_aside(str(error)))
            self._missed(node, "a message could not be read")
            return
        if message.retained or message.topic.startswith(CERTIFICATES):
            # A birth of unknown age still says what the aliases mean.
            known = node.devices.get(device) or Device(doubt=_NO_BIRTH)
            if kind.endswith("BIRTH") and known.doubt not in (None, *_OFFLINE):
                node.devices[device] = known
                self._learn(known, payload)
        elif kind == "NDEATH":
            # The broker may announce the end of a former connection after the next has begun.
            number = protobuf.birth_number(payload)
            if None in (number, node.birth_number) or number == node.birth_number:
                self._died(node, {"", *node.devices}, _NODE_OFFLINE)
        # Topics that overlap may each bring a copy.
        elif (mark := message.topic.encode() + message.payload) != node.last_payload:
            node.last_payload = mark
            self._follow(node, kind, device, payload, message)

    def _follow(self, node: Node, kind: str, name: str, payload: Any, message: Message) -> None:
        if kind == "NBIRTH":
            # Whatever came before it may have been missed.
            for device in node.devices.values():
                self._give(message.where, node.forget(device))
            node.devices, node.birth_number = {}, protobuf.birth_number(payload)
        elif not payload.HasField("seq"):
            self._missed(node, "a message has no seq")
        elif node.seq is not None and payload.seq % _SEQ_WRAPS_AT != (node.seq + 1) % _SEQ_WRAPS_AT:
            self._missed(node, "a message was missed")
        node.seq = payload.seq

        time = self._time_of(payload) or (node.time and kind != "NBIRTH" and node.clock(message.arrived))
        time = time or message.arrived
        if time <= message.arrived + _AHEAD:
            if step := node.set_clock(time, message.arrived, born=kind == "NBIRTH"):
                self._stepped(node, step)
        elif kind == "NBIRTH" or not node.time:
            node.set_clock(message.arrived, message.arrived, born=True)
        self._hold(node, node.time)

        if kind == "DDEATH":
            self._died(node, [name], _DEVICE_OFFLINE)
            return
        born = kind.endswith("BIRTH")
        if born:
            self._give(message.where, node.forget(node.devices.get(name, Device())))
            node.devices[name] = Device(born=node.time)
            self._learn(node.devices[name], payload)
        self._report(node, name, payload, message, time, born=born)

    def _stepped(self, node: Node, step: int) -> None:
        reason = (
            "its clock has stepped, so readings near that have wrong times or are missing; synchronise it"
        )
        text = f"by {step / 10**6:+,.0f} s, to {moment(node.time):%Y-%m-%d %H:%M:%S} UTC"
        self._note(node.name, reason, text)

    @staticmethod
    def _time_of(payload: Any) -> int:
        """0 if the message does not say what time it is at its node."""
        live = [metric.timestamp for metric in payload.metrics if not metric.is_historical]
        return protobuf.microseconds(payload.timestamp) or protobuf.microseconds(max(live, default=0))

    def _device(self, node: Node, name: str) -> Device:
        if name not in node.devices or node.devices[name].doubt in _OFFLINE:
            self._doubt(node, [name], _NO_BIRTH)
        return node.devices[name]

    @staticmethod
    def _learn(device: Device, birth: Any) -> None:
        named = [(protobuf.text(metric.name), metric) for metric in birth.metrics if metric.name]
        device.datatypes = {key: one.datatype for pair in named for key, one in protobuf.members(*pair)}
        device.aliases = {}
        for name, metric in named:
            if metric.HasField("alias"):
                # One that stands for two metrics stands for neither.
                device.aliases[metric.alias] = "" if metric.alias in device.aliases else name

    def _report(
        self, node: Node, name: str, payload: Any, message: Message, time: int, *, born: bool
    ) -> None:
        device, where = self._device(node, name), message.where
        if not all(self._name_of(device, metric) for metric in payload.metrics):
            # The node has been born again unseen, so its other aliases may have changed as well.
            device.aliases, device.datatypes = {}, {}
            self._give(where, node.forget(device))
            self._left_out(node, name)
        for key, metric, own_time, historical in self._reports(device, payload):
            # A birth gives the present values, each with the time of its last change.
            when = max(own_time, time) if born and not historical else own_time or time
            if historical and not own_time:
                self._notes.append(Unreadable(where, "a historical value has no time", key))
                continue
            try:
                value = protobuf.value_of(metric, metric.datatype or device.datatypes.get(key, 0))
            except LookupError:
                value = None
                self._left_out(node, name)
            quality = protobuf.quality_of(metric)
            good = quality is None or quality.casefold() in self._good
            given = Value(node.tag(name, key), when, *((value, None) if good else (None, quality)))
            self._give(where, [given])
            if given.value is not None and not node.overtake(given) and historical:
                self._note(node.tag(name), _OUTRANKED)
            if historical and node.corrections:
                node.corrections_due = node.corrections_due or message.arrived + _GATHERING
            before = device.held.get(key)
            if historical:
                is_latest = before is not None and before.time < when <= time
            else:
                # An earlier time is an older value, unless the clock has gone back or the later one is false.
                is_latest = not (before and when < before.time <= time + SKEW and time >= node.time)
            if is_latest and not device.dead:
                device.held.pop(key, None)
                if given.value is not None:
                    device.held[key] = given

    @staticmethod
    def _name_of(device: Device, metric: Any) -> str | None:
        return protobuf.text(metric.name) or (
            device.aliases.get(metric.alias) if metric.HasField("alias") else None
        )

    def _reports(self, device: Device, payload: Any) -> Iterator[tuple[str, Any, int, bool]]:
        """Of each metric that is known: its name, itself, its time, and whether it is historical."""
        for metric in payload.metrics:
            if name := self._name_of(device, metric):
                for key, one in protobuf.members(name, metric):
                    time = protobuf.microseconds(one.timestamp or metric.timestamp)
                    yield key, one, time, one.is_historical or metric.is_historical

    def _left_out(self, node: Node, name: str) -> None:
        device = node.devices[name]
        if not device.unexplained:
            self._note(node.tag(name), f"{_UNKNOWN}; all such are left out until the next birth")
        device.unexplained, device.doubt = True, device.doubt or _UNKNOWN

    def _hold(self, node: Node, time: int) -> None:
        self._give(f"held by node {node.name}", node.hold_until(time))

    def _correct(self, node: Node) -> None:
        self._give(f"held by node {node.name}", sorted(node.corrections.values(), key=lambda one: one.time))
        node.corrections, node.corrections_due = {}, 0

    def _give_up(self, node: Node, now: int) -> None:
        """Or a node that has been taken out of service would be missed for ever."""
        gone = now - node.seen > self._layout.window // MICROSECOND and node.name not in self._named
        if gone and all(device.doubt and not device.held for device in node.devices.values()):
            self._note(node.name, "not heard for readings.window, so the source no longer warns of it")
            del self._nodes[node.name]

    def _missed(self, node: Node, doubt: str) -> None:
        # A birth may be among what was missed: one that ends a death, or gives the aliases other meanings.
        node.seq = node.birth_number = None
        for device in node.devices.values():
            device.dead, device.aliases, device.datatypes = False, {}, {}
        self._doubt(node, list(node.devices), doubt)

    def _died(self, node: Node, names: Iterable[str], doubt: str) -> None:
        self._doubt(node, names := sorted(names), doubt)
        for name in names:
            node.devices[name] = Device(dead=True, doubt=doubt)

    def _doubt(self, node: Node, names: Sequence[str], doubt: str) -> None:
        """The values of these devices are unknown from here on. People are told if that is news."""
        devices = [node.devices.setdefault(name, Device()) for name in names]
        if any(device.held or device.doubt != doubt for device in devices):
            tag = node.tag(names[0] if len(names) == 1 else "")
            self._note(tag, f"{doubt}, so values are unknown until a birth, or a report by name")
        for device in devices:
            self._give(f"held by node {node.name}", node.forget(device))
            device.doubt = doubt

    def _note(self, tag: str, reason: str, text: str = "") -> None:
        self._notes.append(Unreadable(f"Sparkplug {printable(tag)}", reason, text))

    def _give(self, where: str, values: Iterable[Value]) -> None:
        self._rows += (long_row(self._layout, where, *value) for value in values)
