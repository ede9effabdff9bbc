"""A webhook on loopback that keeps what it is told."""

from tests.servers.web import WebServer


class Receiver(WebServer):
    def __init__(self):
        super().__init__(self._keep)
        self.events, self.settings = [], [{"type": "webhook", "url": self.url, "pause": "1ms"}]

    def _keep(self, request):
        self.events += request.json["events"] if request.method == "POST" else []
        return 204, b""

    def told(self):
        return sorted((event["id"], event["state"]) for event in self.events if event["kind"] != "silence")
