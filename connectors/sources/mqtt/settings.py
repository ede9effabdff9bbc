"""Settings of the MQTT source."""

import re
from datetime import timedelta
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from connectors.access import Host, TlsSettings
from connectors.layout import Names, ReadingsSettings
from connectors.settings import Duration, Name
from connectors.sources.base import StreamSettings

NAMESPACE = "spBv1.0/"
# Where a broker that is "Sparkplug Aware" retains a copy of each birth.
CERTIFICATES = "$sparkplug/certificates/"
_FILTER = re.compile(r"((\+|[^+#/\0]*)/)*([+#]|[^+#/\0]*)")
# A node counts its messages of all types and devices together.
_WHOLE_NODES = re.compile(r"spBv1\.0/([^/]+/(\+/([^/]+/)?)?)?#")
LAST_TWO_LEVELS = {"*/{asset}/{field}": "{field}", "{asset}/{field}": "{field}"}


class MqttSettings(StreamSettings):
    """Topics of an MQTT broker."""

    one_worker = True

    type: Literal["mqtt"]
    name: Name = "mqtt"
    """Keys the stored position, and with it the session at the broker."""
    host: Host
    """Name or address of the broker."""
    port: int | None = Field(None, ge=1, le=65_535)
    """Left out, 1883, or 8883 with `tls`."""
    topics: Names = Field(min_length=1)
    """Topics to subscribe to, in which `+` is any one level and a last `#` any number. If the broker retains
    Sparkplug births, add `$sparkplug/certificates/#`."""
    payload: Literal["rows", "values", "sparkplug"] = "rows"
    """What a message holds: table rows, its topic's value, or Sparkplug B, the default under `spBv1.0/`."""
    rebirth: bool = False
    """Sparkplug: ask a node for its values when they are unknown. Nothing else is ever published."""
    client_id: Name | None = None
    """Where the broker prescribes one. Left out, one is made up and kept in the store."""
    username: Name | None = None
    """Login, where the broker asks for one."""
    password: SecretStr | None = None
    """That user's password."""
    tls: TlsSettings | None = None
    """Encrypts the connection. Write {} to trust the system's authorities."""
    timeout: Duration = timedelta(seconds=15)
    """Longest wait for an answer from the broker."""

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.tls else 1883)

    @property
    def nodes(self) -> list[str]:
        """The Sparkplug nodes that the topics name, as GROUP/NODE."""
        found = (re.fullmatch(r"spBv1\.0/([^/+]+)/\+/([^/+]+)/#", topic) for topic in self.topics)
        return ["/".join(match.groups()) for match in found if match]

    def layout(self, written: ReadingsSettings) -> ReadingsSettings:
        """Single values come as the long layout, with the topic for a tag."""
        if self.payload == "rows":
            return written
        keys: dict[str, Any] = {
            "tag": "#topic",
            "tags": written.tags or LAST_TWO_LEVELS,
            "asset": None,
            "date": None,
            "time": written.time or "time",
            "value": written.value or ["value"],
            "quality": written.quality or "quality",
            "good": written.good or ["192", "good*", "ok", "true"],
        }
        if self.payload == "sparkplug":
            # The protocol says how a value is written and how long it holds, whatever other sources do.
            good = (self.readings and self.readings.good) or ["192"]
            keys |= {"time_format": "us", "carry": None, "good": good}
        return written.model_copy(update=keys)

    @model_validator(mode="before")
    @classmethod
    def _namespace_tells_payload(cls, keys: Any) -> Any:
        topics = keys.get("topics") if isinstance(keys, dict) else None
        if any(str(one).startswith(NAMESPACE) for one in (topics if isinstance(topics, list) else [topics])):
            return {"payload": "sparkplug"} | keys
        return keys

    @field_validator("topics")
    @classmethod
    def _filters(cls, topics: list[str]) -> list[str]:
        for topic in topics:
            if not _FILTER.fullmatch(topic):
                raise ValueError(f"in {topic}, + and # must each be a whole level, and # the last")
        return topics

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        if self.password and not self.username:
            raise ValueError("a password needs its username; add it")
        if self.rebirth and self.payload != "sparkplug":
            raise ValueError("rebirth is for Sparkplug only; remove it")
        for topic in self.topics if self.payload == "sparkplug" else ():
            if not _WHOLE_NODES.fullmatch(topic) and not topic.startswith(CERTIFICATES):
                raise ValueError(
                    f"{topic} does not cover whole Sparkplug nodes, so a missed message could not be "
                    "noticed; write spBv1.0/GROUP/# or spBv1.0/GROUP/+/NODE/#"
                )
        return self
