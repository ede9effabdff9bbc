"""A webhook on loopback that keeps what it is told."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Receiver:
    def __init__(self):
        self.events = events = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                events.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["events"])
                self.send_response(204)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.settings = [
            {"type": "webhook", "url": f"http://127.0.0.1:{self._server.server_port}/", "pause": "1ms"}
        ]

    def told(self):
        return sorted((event["id"], event["state"]) for event in self.events if event["kind"] != "silence")

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
