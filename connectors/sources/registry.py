"""Every type of source. A new source is its settings, a reader that they open, and one entry here."""

from typing import Annotated

from pydantic import Field

from connectors.sources.file import FileSettings
from connectors.sources.http import HttpSettings
from connectors.sources.kafka import KafkaSettings
from connectors.sources.modbus import ModbusSettings
from connectors.sources.opcua import OpcUaSettings
from connectors.sources.sql import SqlSettings

AnySource = Annotated[
    SqlSettings | FileSettings | KafkaSettings | HttpSettings | ModbusSettings | OpcUaSettings,
    Field(discriminator="type"),
]
