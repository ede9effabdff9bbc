"""Settings of the Kafka source."""

import difflib
import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr, TypeAdapter, field_validator

from connectors.access import TlsSettings, revealed
from connectors.settings import Name, Settings
from connectors.sources.base import StreamSettings

_DEFAULTS = {
    "client_id": "tankwatch",
    "isolation_level": "read_committed",
    "allow_auto_create_topics": False,
    "metrics_enabled": False,
    "max_poll_records": 5000,
    # After a crash, the partitions wait this long for their next worker.
    "session_timeout_ms": 15_000,
    "request_timeout_ms": 15_000,
    "bootstrap_timeout_ms": 10_000,
    "reconnect_backoff_max_ms": 2000,
}
_NOT_OPTIONS = {
    "bootstrap_servers": "use the key servers",
    "group_id": "use the key group",
    "key_deserializer": "messages are decoded as readings says",
    "value_deserializer": "messages are decoded as readings says",
}


def _split(servers: object) -> object:
    return servers.replace(",", " ").split() if isinstance(servers, str) else servers


class SaslSettings(Settings):
    """A login to the brokers."""

    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    """As the brokers are set up. PLAIN sends the password itself, so use it with tls."""
    username: Name
    """A user who may read the topic and join the group."""
    password: SecretStr
    """That user's password."""


class KafkaSettings(StreamSettings):
    """A Kafka topic, read as a member of a consumer group."""

    can_carry_tickets = True

    type: Literal["kafka"]
    name: Name = "kafka"
    """Keys the stored position."""
    servers: Annotated[list[str] | str, BeforeValidator(_split)]
    """Brokers to ask first, as host:port, in a list or with commas."""
    topic: Name
    """Key its messages by asset, or by ticket. Several workers and the long layout need that."""
    group: Name = "tankwatch"
    """Consumer group. Workers that share a store share a group. Tickets are read without one."""
    sasl: SaslSettings | None = None
    """Login, where the brokers ask for one."""
    tls: TlsSettings | None = None
    """Encrypts the connection. Write {} to trust the system's authorities."""
    options: dict[str, Any] = Field({}, repr=False)
    """Further settings of kafka-python's KafkaConsumer. `auto_offset_reset: latest` starts a new partition at
    its end. A dead worker's partitions move after `session_timeout_ms`, here 15,000 by default."""

    @field_validator("servers")
    @classmethod
    def _addresses(cls, servers: list[str]) -> list[str]:
        if not servers or not all(re.fullmatch(r"([\w.-]+|\[[\w:.%]+\])(:\d{1,5})?", one) for one in servers):
            raise ValueError("write each broker as host:port")
        return servers

    @field_validator("topic")
    @classmethod
    def _topic_name(cls, topic: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", topic):
            raise ValueError("a topic's name holds only letters, digits, dots, dashes and underscores")
        return topic

    @field_validator("options")
    @classmethod
    def _typed_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        return {key: _option(key, value) for key, value in options.items() if value is not None}

    def consumer_config(self) -> dict[str, Any]:
        protocol = ("SASL_" if self.sasl else "") + ("SSL" if self.tls else "PLAINTEXT")
        config: dict[str, Any] = _DEFAULTS | {"security_protocol": protocol}
        if self.tls:
            config["ssl_context"] = self.tls.context()
        if self.sasl:
            config["sasl_mechanism"] = self.sasl.mechanism
            config["sasl_plain_username"] = self.sasl.username
            config["sasl_plain_password"] = revealed(self.sasl.password)
        config |= self.options
        config.setdefault("heartbeat_interval_ms", min(2000, config["session_timeout_ms"] // 3))
        # Left to itself, the client would jump over messages without a word.
        fixed = {"enable_auto_commit": False, "auto_offset_reset": "none"}
        return config | fixed | {"bootstrap_servers": self.servers}


def _option(key: str, value: Any) -> Any:
    """The value in the type that kafka-python expects; YAML hands over text."""
    from kafka import KafkaConsumer

    known = KafkaConsumer.DEFAULT_CONFIG
    if key not in known:
        close = difflib.get_close_matches(key, known, n=1)
        raise ValueError(
            f"kafka-python has no option {key}" + (f"; did you mean {close[0]}?" if close else "")
        )
    if key in _NOT_OPTIONS:
        raise ValueError(f"remove the option {key}; {_NOT_OPTIONS[key]}")
    kind: Any = str
    if key == "api_version":
        kind, value = tuple[int, ...], re.findall(r"\d+", str(value))
    elif isinstance(known[key], bool):
        kind = bool
    elif isinstance(known[key], int | float) or key.endswith("_bytes"):
        kind = int
    elif not isinstance(known[key], str | None):
        raise ValueError(f"the option {key} takes Python objects, which a config cannot hold; remove it")
    try:
        value = TypeAdapter(kind).validate_python(value)
    except ValueError:
        wanted = {bool: "true or false", int: "a whole number"}.get(kind, "one value")
        raise ValueError(f"write {wanted} for the option {key}") from None
    if key == "enable_auto_commit" and value:
        raise ValueError("remove the option enable_auto_commit; offsets are committed once they are stored")
    if key == "auto_offset_reset" and value not in ("earliest", "latest"):
        raise ValueError("write earliest or latest for the option auto_offset_reset")
    return value
