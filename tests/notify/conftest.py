import pytest

from tests.notify.servers import MailServer, WebServer


def _running(server):
    server.start()
    yield server
    server.stop()


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    yield from _running(WebServer())


@pytest.fixture
def smtp():
    yield from _running(MailServer())
