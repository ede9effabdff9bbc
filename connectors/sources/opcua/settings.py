"""Settings of the OPC UA source."""

import re
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from connectors.access import checked_url
from connectors.settings import ConfigPath, Duration, Name, Settings
from connectors.sources.base import PolledSettings
from connectors.sources.templates import PLACEHOLDER, Assets


def _node_id(node: str) -> str:
    if not re.fullmatch(r"(ns=\d+;|nsu=[^;]+;)?[isgb]=.+", node):
        raise ValueError(f'write a node id such as "ns=2;s={PLACEHOLDER}.Level", in quotes')
    return node


class SecuritySettings(Settings):
    """A signed and encrypted channel."""

    policy: Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss"] = "Basic256Sha256"
    """Security policy that the server offers."""
    mode: Literal["SignAndEncrypt", "Sign"] = "SignAndEncrypt"
    """Security mode that the server offers."""
    certificate: ConfigPath
    """This client's certificate (.pem or .der), which the server must trust."""
    key: ConfigPath
    """That certificate's private key (.pem or .der)."""
    key_password: SecretStr | None = None
    """Password of the key."""
    server_certificate: ConfigPath
    """The server's certificate (.pem or .der). No other server is trusted."""


class OpcUaSettings(PolledSettings):
    """Present values of nodes on one OPC UA server. Needs the opcua extra."""

    extra_module = "asyncua"

    type: Literal["opcua"]
    name: Name = "opcua"
    """Names the source in logs and alerts."""
    url: Annotated[str, AfterValidator(lambda url: checked_url(url, "opc.tcp"))]
    """Endpoint, such as opc.tcp://scada:4840."""
    assets: Assets
    """Names and ranges, such as [T101..T170]."""
    nodes: dict[Name, Annotated[str, AfterValidator(_node_id)]] = Field(min_length=1)
    """Node id of each field, with {asset} in place of the asset's name. `nsu=URI` in place of `ns=2` outlasts
    a change of the namespace's index."""
    username: Name | None = None
    """User who may read. Left out, the session is anonymous."""
    password: SecretStr | None = None
    """That user's password."""
    security: SecuritySettings | None = None
    """Left out, the channel is neither signed nor encrypted."""
    timeout: Duration = timedelta(seconds=10)
    """Longest wait for one request."""

    @model_validator(mode="after")
    def _assets_are_apart(self) -> Self:
        if len(self.assets) > 1 and not any(PLACEHOLDER in node for node in self.nodes.values()):
            raise ValueError(f"these assets would all read the same nodes; put {PLACEHOLDER} in the node ids")
        return self
