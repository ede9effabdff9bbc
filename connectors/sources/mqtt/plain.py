"""Plain MQTT: messages that hold table rows, or the value of their topic."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from zoneinfo import ZoneInfo

from pydantic_core import from_json

from connectors.formats.decoded import WHERE, Decoded
from connectors.formats.messages import MAX_MESSAGE_BYTES, decode_messages
from connectors.formats.names import Columns
from connectors.formats.records import FlatRow, json_rows
from connectors.formats.rows import table_of
from connectors.formats.unreadable import Unreadable
from connectors.layout import ReadingsSettings
from connectors.sources.mqtt.message import Decoder, Message, moment
from connectors.words import counted, some_of

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# Gateways' usual keys, tried after the configured one. A time that went unnoticed would become the present.
_TIMES = ("time", "timestamp", "ts", "t", "source*timestamp", "server*timestamp", "datetime", "date_time")
_VALUES, _QUALITIES = ("value", "v"), ("quality", "q", "quality.*")
# OPC UA's, of which 0 is good. A plain status is a quality only beside a value; elsewhere it may be a field.
_CODES, _STATUS = ("status*code*", "status.symbol"), "status"
_RETAINED = "retained by the broker without a time, so of unknown age; the next value counts"
_OVERDUE = "waited at the broker without a time, so of unknown age; have the sender add one"


def _too_large(messages: Sequence[Message], largest: int) -> list[Unreadable]:
    reason = f"the message is over the limit of {largest // 2**20} MB"
    return [message.set_aside(reason) for message in messages if message.too_large]


def long_row(
    layout: ReadingsSettings, where: str, tag: str, time: object, value: object, quality: object
) -> FlatRow:
    names = (WHERE, layout.tag, layout.time, layout.value[0], layout.quality)
    return dict(zip(map(str, names), (where, tag, time, value, quality), strict=True))


class Rows(Decoder):
    """A row has its own time, so a retained one is a reading of that time, and mostly a duplicate."""

    largest = MAX_MESSAGE_BYTES

    def __init__(self, layout: ReadingsSettings) -> None:
        self._layout = layout

    def decode(self, messages: Sequence[Message], complete_to: int | None) -> Decoded:
        whole = [(one.where, one.payload) for one in messages if not one.too_large]
        decoded = decode_messages(whole, self._layout)
        empty = [one.set_aside("an empty message") for one in messages if not one.payload]
        return Decoded(decoded.table, [*_too_large(messages, self.largest), *empty, *decoded.unreadable])


class Values(Decoder):
    largest = 2**20

    def __init__(self, layout: ReadingsSettings) -> None:
        self._layout = layout

    def decode(self, messages: Sequence[Message], complete_to: int | None) -> Decoded:
        rows, unreadable = [], _too_large(messages, self.largest)
        ageless: dict[str, list[str]] = {}
        ignored: dict[str, None] = {}
        for message in (one for one in messages if not one.too_large):
            try:
                values = list(self._values(message, ignored))
            except ValueError as error:
                unreadable.append(message.set_aside(str(error)))
                continue
            for tag, time, value, quality in values:
                if time is None and (message.retained or message.overdue):
                    ageless.setdefault(_RETAINED if message.retained else _OVERDUE, []).append(tag)
                else:
                    when = self._written(message.arrived) if time is None else time
                    rows.append(long_row(self._layout, message.where, tag, when, value, quality))
        for reason, tags in ageless.items():
            topics = some_of(list(dict.fromkeys(tags)), 10)
            unreadable.append(Unreadable(counted(len(tags), "value"), reason, topics))
        self.ignored = list(ignored)
        return Decoded(table_of(rows), unreadable)

    def _values(
        self, message: Message, ignored: dict[str, None]
    ) -> Iterator[tuple[str, object, object, object]]:
        """Tag, time, value and quality. An object without a value has one under each of its keys."""
        layout = self._layout
        for record in self._records(message.payload):
            keys = Columns(list(record))
            times, values, qualities, codes = (
                [key for name in names if name for key in keys.matching(name)]
                for names in (
                    (layout.time, *_TIMES),
                    (*layout.value, *_VALUES),
                    (layout.quality, *_QUALITIES),
                    _CODES,
                )
            )
            record |= {key: None for key in codes if str(record[key]) == "0"}
            qualities += codes + (keys.called(_STATUS) if values else [])
            time, value, quality = (
                next((record[key] for key in found if record[key] not in (None, "")), None)
                for found in (times, values, qualities)
            )
            others = [key for key in keys.names if key not in (*times, *values, *qualities)]
            ignored |= dict.fromkeys(others if values else ())
            # This is counted as a bad value if the topic itself stands for a field.
            yield message.topic, time, value, quality if values else f"no key {layout.value[0]}"
            for key in () if values else others:
                yield f"{message.topic}/{key}", time, record[key], quality

    def _records(self, payload: bytes) -> list[FlatRow]:
        try:
            text = payload.decode(self._layout.encoding).strip("\ufeff\0 \t\r\n")
        except UnicodeError:
            raise ValueError(f"not {self._layout.encoding} text; check readings.encoding") from None
        if text.startswith(("{", "[")):
            return json_rows(text, self._layout.records)
        with suppress(ValueError):
            text = from_json(text) if text.startswith('"') else text
        return [{_VALUES[0]: text}]

    def _written(self, time: int) -> object:
        """As the messages that have a time write it."""
        pattern = self._layout.time_format
        if pattern in _PER_SECOND:
            return time * _PER_SECOND[pattern] / 10**6
        local = moment(time).astimezone(ZoneInfo(self._layout.timezone))
        return local.strftime(pattern) if pattern else local.isoformat(timespec="microseconds")
