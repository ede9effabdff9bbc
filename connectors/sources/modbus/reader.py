"""Reads registers and coils over Modbus TCP, with function codes 1 to 4 and no others."""

import logging
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from connectors.formats.unreadable import Unreadable
from connectors.layout import ReadingsSettings
from connectors.sources.base import PolledSource
from connectors.sources.devices import Answer, DeviceSource, at_once, require_plain_rows, single_precision
from connectors.sources.modbus.settings import STRUCT_CODES, ModbusSettings, RegisterSettings
from connectors.words import counted

# pymodbus logs every failed request; the source says once which device is gone.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
_LONGEST_REQUEST = 125
_EXCEPTIONS = {
    1: "the device has no such table",
    2: "the device has no such address; addresses count from 0",
    4: "the device reports a failure",
    6: "the device is busy",
    10: "the gateway has no path to this unit",
    11: "the unit does not answer its gateway",
}


@dataclass
class _Block:
    """Neighbouring fields, read in one request. A gap is never bridged: a device may refuse it."""

    table: str
    # Words of 16 bits at each address.
    width: int
    start: int
    end: int
    registers: dict[str, RegisterSettings] = field(default_factory=dict)


class _Refused(Exception):
    """The device answered, but with no values that can be trusted."""


class _Wire:
    """What has come since the last request. pymodbus takes a reply of any length, and hides an odd byte."""

    def __init__(self) -> None:
        self.received = b""

    def trace(self, sending: bool, data: bytes) -> bytes:
        if not sending:
            self.received = data
        return data

    def lengths(self, transaction: int) -> set[int]:
        """Bytes of values in a reply: as its frame has them, and as it counts them itself."""
        # A stray reply may stand before it.
        start = max(self.received.find(struct.pack(">HH", transaction, 0)), 0)
        # The frame's length includes the unit, the function and the count.
        frame, _, _, count = struct.unpack_from(">HBBB", self.received, start + 4)
        return {frame - 3, count}


def open_reader(settings: ModbusSettings, layout: ReadingsSettings) -> PolledSource:
    return ModbusSource(settings, layout)


class ModbusSource(DeviceSource):
    def __init__(self, settings: ModbusSettings, layout: ReadingsSettings) -> None:
        super().__init__(settings.name, layout, [asset for one in settings.devices for asset in one.assets])
        require_plain_rows(settings.name, layout)
        self._settings = settings
        self._blocks = _blocks(settings)
        # Devices allow few connections, so entries with one address share one.
        self._places: dict[tuple[str, int], list[tuple[str, int, int]]] = {}
        for device in settings.devices:
            self._places.setdefault((device.host, device.port), []).extend(device.places())

    def _ask(self) -> list[Answer]:
        return at_once(self._ask_device, list(self._places))

    def _ask_device(self, address: tuple[str, int]) -> list[Answer]:
        host, port = address
        timeout = self._settings.timeout.total_seconds()
        wire = _Wire()
        client: Any = ModbusTcpClient(host, port=port, timeout=timeout, retries=0, trace_packet=wire.trace)
        answers: list[Answer] = []
        silent: set[int] = set()
        reachable = True
        try:
            for asset, unit, offset in self._places[address]:
                where = f"{host}:{port} unit {unit}"
                if not (reachable := reachable and client.connect()):
                    answers.append(Answer.failed(asset, where, "cannot connect; check host and port"))
                elif unit not in silent and (
                    answer := self._ask_asset(client, wire, asset, where, unit, offset)
                ):
                    answers.append(answer)
                else:
                    silent.add(unit)
                    answers.append(Answer.failed(asset, where, f"no answer within {timeout:g} s"))
        finally:
            client.close()
        return answers

    def _ask_asset(
        self, client: Any, wire: _Wire, asset: str, where: str, unit: int, offset: int
    ) -> Answer | None:
        row: dict[str, float | None] = {}
        problems = []
        for block in self._blocks:
            try:
                cells = _request(client, wire, block, unit, offset)
            except _Refused as refusal:
                place = (
                    f"{asset} at {where}, {block.table} {block.start + offset} ({', '.join(block.registers)})"
                )
                problems.append(Unreadable(place, str(refusal), ""))
                continue
            except (ModbusException, OSError):
                # On the same connection, a late reply could pass for the next one.
                client.close()
                return None
            for name, register in block.registers.items():
                first = (register.address - block.start) * block.width
                row[name] = self._value(register, cells[first : first + register.size])
        return Answer(asset, [dict.fromkeys(self._settings.registers) | row] if row else [], problems)

    def _value(self, register: RegisterSettings, cells: Sequence[int]) -> float:
        if not register.is_register:
            return int(cells[0])
        words = reversed(cells) if self._settings.word_order == "little" else cells
        data = b"".join(word.to_bytes(2, self._settings.byte_order) for word in words)
        if register.type is None:
            return int.from_bytes(data) >> (register.bit or 0) & 1
        value: float = struct.unpack(f">{STRUCT_CODES[register.type]}", data)[0]
        return single_precision(value) if register.type == "float32" else value


def _blocks(settings: ModbusSettings) -> list[_Block]:
    blocks: list[_Block] = []
    in_order = sorted(settings.registers.items(), key=lambda item: (item[1].table, item[1].address))
    for name, register in in_order:
        end, width = settings.end(register), settings.width(register)
        last = (
            blocks[-1] if blocks and (blocks[-1].table, blocks[-1].width) == (register.table, width) else None
        )
        if not last or register.address > last.end or (end - last.start) * width > _LONGEST_REQUEST:
            blocks.append(last := _Block(register.table, width, register.address, end))
        last.end = max(last.end, end)
        last.registers[name] = register
    return blocks


def _request(client: Any, wire: _Wire, block: _Block, unit: int, offset: int) -> Sequence[int]:
    function, read = {
        "coil": (1, client.read_coils),
        "discrete": (2, client.read_discrete_inputs),
        "holding": (3, client.read_holding_registers),
        "input": (4, client.read_input_registers),
    }[block.table]
    count, of_bits = block.end - block.start, function <= 2
    # The client may fail to connect again, and then sends nothing.
    wire.received = b""
    try:
        reply = read(block.start + offset, count=count, device_id=unit)
    except ModbusException:
        if not wire.received:
            raise
        client.close()
        raise _Refused(
            "the reply is cut short, or is not Modbus TCP; check the port and the gateway"
        ) from None
    if reply.isError():
        raise _Refused(_EXCEPTIONS.get(reply.exception_code, f"Modbus exception {reply.exception_code}"))
    if reply.function_code != function:
        raise _Refused(f"the device answered function {function} with function {reply.function_code}")
    due = (count + 7) // 8 if of_bits else 2 * block.width * count
    if wrong := wire.lengths(reply.transaction_id) - {due}:
        sent = wrong.pop()
        cure = "check the register map, and the gateway if there is one"
        if not of_bits and sent == 4 * count:
            cure = "it has four bytes a register, so set enron: true and a type of 32 bits"
        elif not of_bits and sent == 2 * count:
            cure = "it has two bytes a register here, so check the type, or remove enron"
        raise _Refused(f"the device sent {counted(sent, 'byte')} instead of {due}; {cure}")
    cells: Sequence[int] = reply.bits if of_bits else reply.registers
    return cells
