"""Settings of the HTTP source."""

import re
from datetime import timedelta
from typing import Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from connectors.access import HttpUrl, TlsSettings
from connectors.settings import Duration, Name
from connectors.sources.base import PolledSettings
from connectors.sources.templates import PLACEHOLDER, Assets


class HttpSettings(PolledSettings):
    """A web address that answers GET with readings, in JSON unless `readings` names another format."""

    can_carry_tickets = True

    type: Literal["http"]
    name: Name = "http"
    """Names the source in logs and alerts."""
    url: HttpUrl
    """Address to get. With `assets`, one request is made for each, its name in place of {asset}."""
    assets: Assets | None = None
    """Names and ranges, such as [T101..T170]. Left out, the answer names the assets."""
    headers: dict[Name, SecretStr] = Field({})
    """Further headers, such as Authorization."""
    username: Name | None = None
    """User for basic authentication."""
    password: SecretStr | None = None
    """That user's password."""
    tls: TlsSettings = TlsSettings()
    """Certificates for an https address."""
    timeout: Duration = timedelta(seconds=30)
    """Longest wait for one whole answer."""

    @field_validator("headers")
    @classmethod
    def _sendable(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
        for name, value in headers.items():
            if not re.fullmatch(r"[\w-]+:[ -~]*", f"{name}:{value.get_secret_value().strip()}", re.ASCII):
                raise ValueError(f"write the header {name} on one line, in plain ASCII")
        return headers

    @model_validator(mode="after")
    def _template_has_assets(self) -> Self:
        if PLACEHOLDER in self.url and not self.assets:
            raise ValueError(f"the url holds {PLACEHOLDER}; list the names under assets")
        if PLACEHOLDER not in self.url and len(self.assets or ()) > 1:
            raise ValueError(f"put {PLACEHOLDER} in the url where each asset's name goes, or remove assets")
        return self
