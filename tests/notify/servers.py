"""A web server and a mail server on loopback, which can be stopped and started again."""

import json
import ssl
import subprocess
import threading
from dataclasses import dataclass
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.servers.process import HOST, free_port

PASSWORD = "mail-secret"


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        web = self.server.owner
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        web.requests.append(Request(self.command, self.path, dict(self.headers), body))
        if web.trickling:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while not web.stopping.wait(0.05):
                self.wfile.write(b".")
            return
        self.send_response(web.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(b"ok")

    do_POST = do_OPTIONS = answer

    def log_message(self, *_):
        pass


class WebServer:
    def __init__(self):
        self.port, self.requests, self.status, self.trickling = free_port(), [], 200, False
        self.address, self.stopping = f"{HOST}:{self.port}", threading.Event()

    def start(self):
        self._server = ThreadingHTTPServer((HOST, self.port), _Handler)
        self._server.owner = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()


class MailServer:
    """Refuses any recipient called nobody. With encryption it demands a login."""

    def __init__(self, security="none", certificate=None):
        self.port, self.mails, self.recipients = free_port(), [], []
        self._options = {}
        if security != "none":
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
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


def self_signed(folder):
    certificate = folder / "server.pem"
    request = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mail -addext subjectAltName=IP:{HOST}"
    files = ["-out", certificate, "-keyout", certificate.with_suffix(".key")]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    return certificate
