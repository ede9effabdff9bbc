import asyncio
import struct
import threading

import pytest
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from connectors.errors import Unavailable
from connectors.sources.modbus.settings import ModbusSettings
from tests.connectors.sources.polling import Poller
from tests.servers.background import BackgroundServer
from tests.servers.ports import HOST, free_port

LEVEL = {"level": {"address": 0, "type": "uint16"}}


class Plc(BackgroundServer):
    """pymodbus's server, with holding registers by unit. `before(unit)` is awaited ahead of each answer."""

    def __init__(self, units, before=None):
        super().__init__()
        self.units, self.before, self.functions = units, before, []

    def device(self, unit, holding):
        async def action(function, *_):
            self.functions.append(function)
            if self.before:
                await self.before(unit)

        bits = [[SimData(0, values=[on, not on] * 8, datatype=DataType.BITS)] for on in (True, False)]
        words = [[SimData(0, values=values, datatype=DataType.REGISTERS)] for values in (holding, [7, 8])]
        return SimDevice(unit, (*bits, *words), action=action)

    async def _start(self):
        devices = [self.device(*unit) for unit in self.units.items()]
        self._server = ModbusTcpServer(devices, address=(HOST, self.port))
        await self._server.serve_forever(background=True)

    async def _stop(self):
        await self._server.shutdown()

    def serving(self, *assets, **keys):
        return {"host": HOST, "port": self.port, "assets": assets, **keys}


def poller(devices, registers=LEVEL, **keys):
    return Poller(
        ModbusSettings(type="modbus", devices=devices, registers=registers, **{"timeout": "30s"} | keys)
    )


@pytest.mark.parametrize(
    ("words", "word_order", "byte_order"),
    [
        ([0x4145, 0x851F], "big", "big"),
        ([0x851F, 0x4145], "little", "big"),
        ([0x4541, 0x1F85], "big", "little"),
        ([0x1F85, 0x4541], "little", "little"),
    ],
    ids=["ABCD", "CDAB", "BADC", "DCBA"],
)
def test_each_order_of_words_and_bytes(words, word_order, byte_order):
    with Plc({1: words}) as plc:
        registers = {"level": {"address": 0, "type": "float32"}}
        source = poller([plc.serving("T1")], registers, word_order=word_order, byte_order=byte_order)
        assert source.column("level") == [12.345]


def test_each_type_and_table_is_read_and_nothing_written():
    numbers = {"int16": -2, "uint16": 65_000, "int32": -70_000, "uint32": 2**32 - 1, "int64": -(2**40)}
    numbers |= {"uint64": 2**50, "float64": 0.1}
    words = list(struct.unpack(">18H", struct.pack(">hHiIqQd", *numbers.values())))
    registers = {
        kind: {"address": at, "type": kind} for kind, at in zip(numbers, [0, 1, 2, 4, 6, 10, 14], strict=True)
    }
    registers |= {f"bit{bit}": {"address": 0, "bit": bit} for bit in (0, 1)}
    registers |= {table: {"address": 1, "table": table} for table in ("coil", "discrete")}
    registers["input"] = {"address": 1, "table": "input", "type": "uint16"}
    with Plc({1: words}) as plc:
        (row,) = poller([plc.serving("T1")], registers, word_order="big").poll()
    del row["time"]
    assert row == {"tank": "T1", **numbers, "bit0": 0, "bit1": 1, "coil": 0, "discrete": 1, "input": 8}
    assert sorted(plc.functions) == [1, 2, 3, 4]


def test_one_template_reads_seventy_tanks_by_offset_and_by_unit():
    with Plc({1: list(range(400))}) as plc, Plc({unit: [unit] for unit in range(11, 46)}) as gateway:
        source = poller(
            [
                plc.serving("T101..T135", offset=5, offset_step=10),
                gateway.serving("T136..T170", unit=11, unit_step=1),
            ]
        )
        assert source.source.check().summary == "70 rows read"
        rows = source.poll()
    assert [row["tank"] for row in rows] == [f"T{number}" for number in range(101, 171)]
    assert [row["level"] for row in rows] == [*range(5, 355, 10), *range(11, 46)]


def test_a_late_reply_is_never_taken_for_the_next_units_and_a_dead_device_holds_up_no_other():
    other_was_asked = threading.Event()

    async def first_is_late(unit):
        await asyncio.to_thread(other_was_asked.wait, 60)
        await asyncio.sleep(2.2 if unit == 1 else 0)

    async def note(_):
        other_was_asked.set()

    with Plc({1: [11, 12], 2: [22]}, first_is_late) as gateway, Plc({1: [33]}, note) as plc:
        absent = {"host": HOST, "port": free_port(), "assets": ["E"]}
        late = gateway.serving("A1", "A2", offset_step=1)
        source = poller([late, gateway.serving("B", unit=2), absent, plc.serving("C")], timeout="2s")
        assert [(row["tank"], row["level"]) for row in source.poll()] == [("B", 22), ("C", 33)]
    assert source.problems == [
        f"A1 at {HOST}:{gateway.port} unit 1: no answer within 2 s",
        f"A2 at {HOST}:{gateway.port} unit 1: no answer within 2 s",
        f"E at {HOST}:{absent['port']} unit 1: cannot connect; check host and port",
    ]
    assert len(gateway.functions) == 2


def test_a_wrong_address_leaves_only_its_field_missing_and_fails_the_check():
    with Plc({1: [5]}) as plc:
        source = poller([plc.serving("T1")], LEVEL | {"heat": {"address": 900, "type": "int16"}})
        assert [(row["level"], row["heat"]) for row in source.poll()] == [(5, None)]
        with pytest.raises(Unavailable, match=r"holding 900 \(heat\): the device has no such address"):
            source.source.check()


def test_a_restart():
    with Plc({1: [5, 6]}) as plc:
        source = poller([plc.serving("T1", "T2", offset_step=1)])
        assert source.column("level") == [5, 6]
        plc.stop()
        with pytest.raises(Unavailable, match="and 1 more: cannot connect"):
            source.poll()
        plc.units = {1: [7, 8]}
        plc.start()
        assert source.column("level") == [7, 8]
