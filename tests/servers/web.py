"""An HTTP server on loopback that answers as a test tells it to."""

import contextlib
import json
import ssl
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.servers.ports import HOST, free_port


@dataclass
class Request:
    method: str
    path: str
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class WebServer:
    """`answer(request)` gives status, body and perhaps headers. The body is bytes, or pieces of bytes."""

    def __init__(self, answer, identity=None):
        self.answer, self.requests, self._identity = answer, [], identity
        self.port = free_port()
        self.url = f"{'https' if identity else 'http'}://{HOST}:{self.port}"
        self._server = None

    def start(self):
        self._server = _Server((HOST, self.port), _Handler)
        self._server.owner = self
        if self._identity:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*self._identity)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        self.server.owner.requests.append(request)
        status, body, *headers = self.server.owner.answer(request)
        with contextlib.suppress(OSError):
            self.send_response(status)
            for name, value in dict(*headers).items():
                self.send_header(name, value)
            self.end_headers()
            for piece in [body] if isinstance(body, bytes) else body:
                self.wfile.write(piece)

    do_GET = do_OPTIONS = do_POST = respond

    def log_message(self, *_):
        pass
