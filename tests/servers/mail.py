"""A mail server on loopback, which can be stopped and started again."""

import ssl
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.servers.ports import HOST, free_port

PASSWORD = "mail-secret"


class MailServer:
    """Refuses any recipient called nobody. With encryption it demands a login."""

    def __init__(self, security="none", identity=None):
        self.port, self.mails, self.recipients = free_port(), [], []
        self._options = {}
        if security != "none":
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*identity)
            self._options = {"authenticator": self._login, "auth_require_tls": security == "starttls"}
            self._options["tls_context" if security == "starttls" else "ssl_context"] = context

    def start(self):
        self._controller = Controller(
            self, HOST, self.port, ready_timeout=60, server_hostname="mail", **self._options
        )
        self._controller.start()

    def stop(self):
        self._controller.stop()

    def _login(self, _server, _session, _envelope, _mechanism, login):
        return AuthResult(success=login.password.decode() == PASSWORD, handled=False)

    async def handle_RCPT(self, _server, session, envelope, address, _options):
        if self._options and not session.authenticated:
            return "530 Log in first"
        if address.startswith("nobody@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        self.recipients.append(envelope.rcpt_tos)
        return "250 OK"
