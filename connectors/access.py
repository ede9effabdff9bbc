"""What sources and sinks share when they reach a server: addresses, TLS, deadlines and safe messages."""

from __future__ import annotations

import importlib.util
import ipaddress
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Annotated, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, SecretStr, model_validator

from connectors.errors import UserError
from connectors.settings import ConfigPath, Name, Settings

if TYPE_CHECKING:
    import ssl

T = TypeVar("T")
_LONGEST_CAUSE = 300


class TlsSettings(Settings):
    """Certificates for an encrypted connection. The server's certificate is always checked."""

    ca: ConfigPath | None = None
    """PEM file of the authority that signed the server's certificate. Left out, the system's are trusted."""
    certificate: ConfigPath | None = None
    """PEM file of this client's certificate, where the server asks for one."""
    key: ConfigPath | None = None
    """PEM file of that certificate's private key."""
    key_password: SecretStr | None = None
    """Password of the key."""

    @model_validator(mode="after")
    def _key_has_certificate(self) -> Self:
        if self.key and not self.certificate:
            raise ValueError("a key needs its certificate; add the key certificate")
        return self

    def context(self) -> ssl.SSLContext:
        import ssl

        try:
            context = ssl.create_default_context(cafile=self.ca)
            if self.certificate:
                # Without a password OpenSSL would ask for one on the terminal.
                context.load_cert_chain(self.certificate, self.key, revealed(self.key_password))
        except OSError as error:
            files = ", ".join(str(path) for path in (self.ca, self.certificate, self.key) if path)
            raise UserError(
                f"cannot load the TLS files {files}: {error.strerror}; check the paths and key_password"
            ) from None
        return context


def _is_host(name: str) -> bool:
    """Sockets raise an error of their own for a name with an empty or overlong part."""
    try:
        return bool(name.encode("idna")) and not re.search(r"[/@\s]", name) and name.count(":") != 1
    except UnicodeError:
        return False


def _bare_host(host: str) -> str:
    if not _is_host(host):
        raise ValueError("write only a name or an IP address; the port has a key of its own")
    return host


Host = Annotated[Name, AfterValidator(_bare_host)]


def checked_url(url: str, *schemes: str) -> str:
    try:
        parts = urlsplit(url)
        valid = (
            parts.scheme in schemes
            and _is_host(parts.hostname or "")
            and parts.port != 0
            and url.isprintable()
        )
    except ValueError:
        valid = False
    if not valid:
        raise ValueError(f"write an address such as {schemes[0]}://host:port")
    if "@" in parts.netloc:
        raise ValueError("take the login out of the address, and set the keys username and password")
    return url


HttpUrl = Annotated[str, AfterValidator(lambda url: checked_url(url, "http", "https"))]


def is_loopback(url: str) -> bool:
    """A proxy would take such an address for its own, so none is used for it."""
    return is_loopback_host(urlsplit(url).hostname or "")


def is_loopback_host(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def revealed(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""


def cause(error: object, *secrets: str | None) -> str:
    """What a library or server said, as one short line without the secrets."""
    text = str(error) or type(error).__name__
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "***").replace(repr(secret)[1:-1], "***")
    return text.strip().partition("\n")[0][:_LONGEST_CAUSE]


def within(seconds: float, work: Callable[[], T]) -> T:
    """The result of `work`, or TimeoutError: a deadline for clients whose own can be outlasted.

    Work that overruns is left to end by itself, on a thread that does not hold up the program's exit.
    """
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    thread = threading.Thread(target=run, name="deadline", daemon=True)
    thread.start()
    thread.join(seconds)
    if not result.done():
        raise TimeoutError(f"no answer within {seconds:g} s")
    return result.result()


def require_extra(module: str, extra: str) -> None:
    if not importlib.util.find_spec(module):
        raise UserError(f'{module} is not installed; in the tankwatch folder, run: pip install ".[{extra}]"')
