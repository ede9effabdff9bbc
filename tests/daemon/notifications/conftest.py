import pytest

from tests.servers.mail import MailServer
from tests.servers.web import WebServer


def _running(server):
    server.start()
    yield server
    server.stop()


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    yield from _running(WebServer(lambda _: (200, b"ok")))


@pytest.fixture
def smtp():
    yield from _running(MailServer())
