"""Notices as plain-text e-mail."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from connectors.access import Host, TlsSettings, cause, revealed
from connectors.errors import Unavailable
from connectors.sinks.notice import ChannelSettings, Notice, network_cause

if TYPE_CHECKING:
    from smtplib import SMTP

_PORTS = {"starttls": 587, "tls": 465, "none": 25}


def _address(text: str) -> str:
    if not re.fullmatch(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+", text, re.ASCII):
        raise ValueError("write one bare address in ASCII, such as shift@example.org")
    return text


Address = Annotated[str, AfterValidator(_address)]
Addresses = Annotated[
    list[Address],
    BeforeValidator(
        lambda value: [value] if isinstance(value, str) else value, json_schema_input_type=list[str] | str
    ),
]


class MailSettings(ChannelSettings):
    """E-mail, through an SMTP server."""

    type: Literal["email"]
    host: Host
    """The SMTP server."""
    security: Literal["starttls", "tls", "none"] = "starttls"
    """How the connection is encrypted. The server's certificate is always verified."""
    port: int | None = Field(None, ge=1, le=65535)
    """Left out: 587 for `starttls`, 465 for `tls`, 25 for `none`."""
    tls: TlsSettings = TlsSettings()
    """Certificates for an encrypted connection."""
    username: str | None = None
    """Left out, there is no login."""
    password: SecretStr | None = None
    """The password for `username`."""
    sender: Address
    """The address that the mail comes from."""
    to: Addresses = Field(min_length=1)
    """One address, or a list."""

    @model_validator(mode="after")
    def _login_is_usable(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("a login needs both username and password")
        if self.password and self.security == "none":
            raise ValueError("the password would travel unencrypted; set security to starttls or tls")
        if self.password and not f"{self.username}{self.password.get_secret_value()}".isascii():
            raise ValueError("an SMTP login must be in ASCII")
        return self

    def _check(self) -> str:
        with self._session() as smtp:
            code, reply = smtp.mail(self.sender)
            if code != 250:
                raise Unavailable(
                    f"{self.host} refuses the sender {self.sender}: {self._quoted(code, reply)}"
                )
            replies = {address: smtp.rcpt(address) for address in self.to}
            smtp.rset()
        if refused := {address: reply for address, reply in replies.items() if reply[0] not in (250, 251)}:
            raise Unavailable(self._refusal(refused))
        return f"{self.host} accepts the sender and every recipient; no mail was sent"

    def _send(self, notice: Notice) -> str | None:
        return self._in_time(lambda: self._mail(notice))

    def _mail(self, notice: Notice) -> str | None:
        from email.message import EmailMessage
        from email.utils import formatdate

        mail = EmailMessage()
        mail["From"], mail["To"], mail["Date"] = self.sender, self.to, formatdate(usegmt=True)
        # An encoded word would be decoded on the way in, line breaks and all.
        mail["Subject"] = " ".join(notice.title.split()).replace("=?", "= ?")
        mail["Message-ID"] = f"<{notice.key}@{self.sender.rpartition('@')[2]}>"
        mail["Auto-Submitted"] = "auto-generated"
        if notice.tone == "urgent":
            mail["Importance"] = "high"
        mail.set_content(notice.text, cte="quoted-printable")
        with self._session() as smtp:
            refused = smtp.send_message(mail, self.sender, self.to)
        return self._refusal(refused) if refused else None

    @contextmanager
    def _session(self) -> Iterator[SMTP]:
        import smtplib

        try:
            with closing(self._connect()) as smtp:
                self._greet(smtp)
                yield smtp
                with suppress(OSError):
                    smtp.quit()
        except smtplib.SMTPAuthenticationError:
            raise Unavailable(f"{self.host} refuses the login; check username and password") from None
        except smtplib.SMTPRecipientsRefused as error:
            raise Unavailable(self._refusal(error.recipients)) from None
        except smtplib.SMTPResponseException as error:
            reply = self._quoted(error.smtp_code, error.smtp_error)
            raise Unavailable(f"{self.host} answered {reply}") from None
        except smtplib.SMTPNotSupportedError as error:
            raise Unavailable(f"{self.host}: {error} Check security, port and username") from None
        except OSError as error:
            why = network_cause(error)
            raise Unavailable(f"cannot reach {self.host}: {why}; check host, port and security") from None

    def _connect(self) -> SMTP:
        import smtplib
        import socket

        # Left to itself, smtplib looks this machine's name up, which stalls on a network without DNS.
        route = (self.host, self.port or _PORTS[self.security], socket.gethostname())
        if self.security == "tls":
            return smtplib.SMTP_SSL(*route, timeout=self.timeout.total_seconds(), context=self.tls.context())
        return smtplib.SMTP(*route, timeout=self.timeout.total_seconds())

    def _greet(self, smtp: SMTP) -> None:
        if self.security == "starttls":
            smtp.starttls(context=self.tls.context())
        smtp.ehlo_or_helo_if_needed()
        if self.username and self.password:
            smtp.login(self.username, self.password.get_secret_value())

    def _refusal(self, refused: Mapping[str, tuple[int, bytes]]) -> str:
        reasons = (f"{address} ({self._quoted(*reply)})" for address, reply in refused.items())
        return f"{self.host} refuses mail to {', '.join(reasons)}"

    def _quoted(self, code: int, reply: bytes | str) -> str:
        text = reply if isinstance(reply, str) else reply.decode(errors="replace")
        return f"{code} {cause(text, revealed(self.password))}"
