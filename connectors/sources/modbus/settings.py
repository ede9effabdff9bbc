"""Settings of the Modbus TCP source."""

import struct
from datetime import timedelta
from typing import Literal, Self

from pydantic import Field, model_validator

from connectors.access import Host
from connectors.settings import Duration, Name, Settings
from connectors.sources.base import PolledSettings
from connectors.sources.templates import Assets, distinct

_LAST_ADDRESS, _LAST_UNIT = 65_535, 255
STRUCT_CODES = {
    "int16": "h",
    "uint16": "H",
    "int32": "i",
    "uint32": "I",
    "int64": "q",
    "uint64": "Q",
    "float32": "f",
    "float64": "d",
}


class RegisterSettings(Settings):
    """Where one field is kept in a device."""

    address: int = Field(ge=0, le=_LAST_ADDRESS)
    """Address as sent, counted from 0: what a manual calls holding register 40001 is 0."""
    table: Literal["holding", "input", "coil", "discrete"] = "holding"
    """Holding or input registers, coils or discrete inputs."""
    type: Literal["int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"] | None = None
    """Type of the number in a register."""
    bit: int | None = Field(None, ge=0, le=15)
    """Instead of a type: one bit of a register, 0 being the lowest."""

    @property
    def is_register(self) -> bool:
        return self.table in ("holding", "input")

    @property
    def size(self) -> int:
        """In words of 16 bits."""
        return struct.calcsize(f">{STRUCT_CODES[self.type]}") // 2 if self.type else 1

    @model_validator(mode="after")
    def _type_is_explicit(self) -> Self:
        given = (self.type is not None) + (self.bit is not None)
        if self.is_register and given != 1:
            raise ValueError("give either the type of the register, such as float32, or one bit of it")
        if not self.is_register and given:
            raise ValueError(f"a {self.table} is on or off; remove type and bit")
        return self


class DeviceSettings(Settings):
    """A device or gateway, and the assets that it serves."""

    host: Host
    """Name or IP address."""
    port: int = Field(502, ge=1, le=65_535)
    """TCP port."""
    assets: Assets
    """Names and ranges, such as [T101..T170]."""
    unit: int = Field(1, ge=0, le=_LAST_UNIT)
    """Unit identifier of the first asset."""
    unit_step: int = Field(0, ge=0)
    """Added to the unit for each further asset."""
    offset: int = Field(0, ge=0)
    """Added to every address of the first asset."""
    offset_step: int = Field(0, ge=0)
    """Added to the offset for each further asset."""

    def places(self) -> list[tuple[str, int, int]]:
        """Each asset with its unit and offset."""
        return [
            (asset, self.unit + index * self.unit_step, self.offset + index * self.offset_step)
            for index, asset in enumerate(self.assets)
        ]

    @model_validator(mode="after")
    def _assets_are_apart(self) -> Self:
        if len(self.assets) > 1 and not (self.unit_step or self.offset_step):
            raise ValueError("these assets would all read the same registers; set offset_step or unit_step")
        asset, unit, _ = self.places()[-1]
        if unit > _LAST_UNIT:
            raise ValueError(f"{asset} would be unit {unit}, and the last is {_LAST_UNIT}; check unit_step")
        return self


class ModbusSettings(PolledSettings):
    """Modbus TCP devices that share one register map. Needs the modbus extra."""

    extra_module = "pymodbus"

    type: Literal["modbus"]
    name: Name = "modbus"
    """Names the source in logs and alerts."""
    devices: list[DeviceSettings] = Field(min_length=1)
    """The devices, all asked at the same time."""
    registers: dict[Name, RegisterSettings] = Field(min_length=1)
    """The register map of one asset, by field."""
    word_order: Literal["big", "little"] | None = None
    """Needed for numbers over 16 bits: big if the high register comes first (ABCD), little if last (CDAB)."""
    byte_order: Literal["big", "little"] = "big"
    """Within a register: big as the standard says, little for devices that swap the bytes. With `word_order:
    big` that is BADC, and with `little` DCBA."""
    enron: bool = False
    """For Enron (Daniel) Modbus, where a number of 32 bits takes one address instead of two. The address is
    usually the manual's own, such as 7001."""
    timeout: Duration = timedelta(seconds=3)
    """Longest wait for one request."""

    def width(self, register: RegisterSettings) -> int:
        """Words of 16 bits at each of its addresses. Enron devices keep their short numbers as usual."""
        return 2 if self.enron and register.size > 1 else 1

    def end(self, register: RegisterSettings) -> int:
        """The address after its last."""
        return register.address + register.size // self.width(register)

    @model_validator(mode="after")
    def _map_is_readable(self) -> Self:
        distinct(asset for device in self.devices for asset in device.assets)
        if self.word_order is None and any(register.size > 1 for register in self.registers.values()):
            raise ValueError(
                "set word_order as the device's manual says: big (high register first, ABCD) or little (CDAB)"
            )
        last = max(map(self.end, self.registers.values())) - 1
        for asset, _, offset in (device.places()[-1] for device in self.devices):
            if last + offset > _LAST_ADDRESS:
                raise ValueError(f"{asset} would be read beyond address {_LAST_ADDRESS}; check the offsets")
        return self
