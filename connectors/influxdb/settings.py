"""The keys that lead to a database or bucket in InfluxDB."""

from datetime import timedelta
from typing import Literal, Self

from pydantic import SecretStr, model_validator

from connectors.access import HttpUrl, TlsSettings
from connectors.settings import Duration, Name, Settings

_KEYS_OF = {"v1": ("database", "retention_policy", "username", "password"), "v2": ("bucket", "org", "token")}


class InfluxAccess(Settings):
    """The same for reading as for writing."""

    url: HttpUrl
    """Address of the server, such as http://localhost:8086."""
    api: Literal["v1", "v2"] = "v2"
    """v2 for InfluxDB 1.8, 2 and 3; v1 for older servers."""
    bucket: Name | None = None
    """For v2: the bucket. On InfluxDB 1.8 and 3, the database. To be read from InfluxDB 2.0 to 2.3, it needs
    a DBRP mapping of its own name."""
    org: Name | None = None
    """For v2: the organisation. Only InfluxDB 2 needs it."""
    token: SecretStr | None = None
    """For v2: the token. On InfluxDB 1.8, username:password."""
    database: Name | None = None
    """For v1: the database, which must exist."""
    retention_policy: Name | None = None
    """For v1: the retention policy, if not the database's default."""
    username: Name | None = None
    """For v1: the user."""
    password: SecretStr | None = None
    """For v1: that user's password."""
    tls: TlsSettings = TlsSettings()
    """Certificates for an https address."""
    timeout: Duration = timedelta(seconds=30)
    """Longest wait for one request."""

    @property
    def target(self) -> str:
        return f"database {self.database}" if self.api == "v1" else f"bucket {self.bucket}"

    @model_validator(mode="after")
    def _keys_fit_api(self) -> Self:
        other = "v1" if self.api == "v2" else "v2"
        for key in _KEYS_OF[other]:
            if getattr(self, key):
                raise ValueError(f"{key} belongs to api {other}; remove it, or set api: {other}")
        if not (self.bucket or self.database):
            raise ValueError(f"api {self.api} needs the key {_KEYS_OF[self.api][0]}; add it")
        return self
