"""Sparkplug B's payload. The field numbers and data types are those of the specification 3.0, chapter 6."""

from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from connectors.sources.devices import single_precision

# Only what is read. Text is taken as bytes, since devices do not all keep to UTF-8.
_SCHEMA = {
    "Payload": "1 uint64 timestamp, 2 Metric[] metrics, 3 uint64 seq",
    "Metric": "1 bytes name, 2 uint64 alias, 3 uint64 timestamp, 4 uint32 datatype, 5 bool is_historical, "
    "7 bool is_null, 9 PropertySet properties, 10 uint32 int_value, 11 uint64 long_value, "
    "12 float float_value, 13 double double_value, 14 bool boolean_value, 15 bytes string_value, "
    "18 Template template_value",
    "PropertySet": "1 bytes[] keys, 2 PropertyValue[] values",
    "PropertyValue": "3 uint32 int_value, 4 uint64 long_value, 8 bytes string_value",
    "Template": "2 Metric[] metrics, 5 bool is_definition",
}
_INTEGERS = ("int_value", "long_value")
_OTHERS = ("double_value", "float_value", "boolean_value", "string_value")
# By data type: Int8 to Int64, UInt8 to UInt64, and DateTime.
_BITS = {1: 8, 2: 16, 3: 32, 4: 64, 5: 8, 6: 16, 7: 32, 8: 64, 13: 64}
_SIGNED, _BOOLEAN = (1, 2, 3, 4), 11
_YEAR_2000 = 946_684_800_000
Scalar = float | bool | str


def _payload_class() -> Any:
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug_b.proto", syntax="proto2")
    for name, fields in _SCHEMA.items():
        message = file.message_type.add(name=name)
        for number, kind, key in map(str.split, fields.split(",")):
            single = kind.removesuffix("[]")
            label = kinds.LABEL_OPTIONAL if single == kind else kinds.LABEL_REPEATED
            field = message.field.add(name=key, number=int(number), label=label)
            if single in _SCHEMA:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{single}"
            else:
                field.type = kinds.Type.Value(f"TYPE_{single.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


Payload = _payload_class()


def parse(data: bytes) -> Any:
    try:
        return Payload.FromString(data)
    except DecodeError:
        raise ValueError("not a Sparkplug B payload") from None


def rebirth_request(time: int) -> bytes:
    metric = {"name": b"Node Control/Rebirth", "datatype": _BOOLEAN, "boolean_value": True}
    return bytes(Payload(timestamp=time // 1000, metrics=[metric]).SerializeToString())


def microseconds(timestamp: int) -> int:
    """0 for a time before 2000, which comes of a clock that was never set."""
    return 1000 * timestamp if timestamp >= _YEAR_2000 else 0


def text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def members(name: str, metric: Any) -> Iterator[tuple[str, Any]]:
    """The metric itself, or those of its template, named by their path."""
    if not metric.HasField("template_value"):
        yield name, metric
    elif not metric.template_value.is_definition:
        for member in metric.template_value.metrics:
            yield from members(f"{name}/{text(member.name)}", member)


def _first(holder: Any, keys: Iterable[str]) -> Any:
    return next((getattr(holder, key) for key in keys if holder.HasField(key)), None)


def value_of(metric: Any, datatype: int) -> Scalar | None:
    """None if it has none, or is a table or an array. Raises LookupError if it takes the type to tell."""
    if metric.is_null:
        return None
    if (whole := _first(metric, _INTEGERS)) is not None:
        if not datatype and whole >= 2**7:
            raise LookupError
        # A negative number comes filled up to its own width, or to that of its field.
        bits = _BITS.get(datatype, 64)
        whole %= 2**bits
        return int(whole - 2**bits if datatype in _SIGNED and whole >= 2 ** (bits - 1) else whole)
    if metric.HasField("float_value"):
        return single_precision(metric.float_value)
    value: float | bool | bytes | None = _first(metric, _OTHERS)
    return text(value) if isinstance(value, bytes) else value


def quality_of(metric: Any) -> str | None:
    for key, value in zip(metric.properties.keys, metric.properties.values, strict=False):
        if key.lower() == b"quality" and (code := _first(value, (*_INTEGERS, "string_value"))) is not None:
            return text(code) if isinstance(code, bytes) else str(code)
    return None


def birth_number(payload: Any) -> int | None:
    """`bdSeq`, which pairs a node's death with its birth."""
    return next((_first(one, _INTEGERS) for one in payload.metrics if one.name == b"bdSeq"), None)
