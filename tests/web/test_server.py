import socket
import ssl

import httpx
import pytest
from fastapi import FastAPI
from pydantic import ValidationError

from connectors.errors import UserError
from monitor.config.console import ConsoleSettings
from monitor.web import server
from monitor.web.server import serving
from tests.servers.process import self_signed


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.7", "tanks.example", "0"])
def test_any_address_but_loopback_needs_a_login(host):
    with pytest.raises(ValidationError, match="add `users`"):
        ConsoleSettings(host=host)
    assert ConsoleSettings(host=host, users={"anna": "a long password"}).host == host


def test_a_short_password_is_refused_without_being_shown():
    with pytest.raises(ValidationError, match="at least 12") as refusal:
        ConsoleSettings(users={"anna": "hunter2"})
    assert "hunter2" not in str(refusal.value)


def test_it_listens_on_loopback_and_frees_its_port_at_the_end():
    with serving(FastAPI(), ConsoleSettings(port=0)) as url:
        assert httpx.get(f"{url}/openapi.json", trust_env=False).status_code == 200
    with serving(FastAPI(), ConsoleSettings(port=httpx.URL(url).port)) as again:
        assert again == url
        assert url.startswith("http://127.0.0.1:")


def test_a_taken_port_is_an_error_only_when_it_was_asked_for(taken_port, monkeypatch):
    with (
        pytest.raises(UserError, match="already in use"),
        serving(FastAPI(), ConsoleSettings(port=taken_port)),
    ):
        pass
    monkeypatch.setattr(server, "USUAL_PORT", taken_port)
    with serving(FastAPI(), ConsoleSettings()) as url:
        assert httpx.URL(url).port != taken_port


def test_https(tmp_path):
    certificate, key = self_signed(tmp_path)
    settings = ConsoleSettings(port=0, certificate=certificate)
    with pytest.raises(UserError, match="cannot serve HTTPS"), serving(FastAPI(), settings):
        pass
    with serving(FastAPI(), ConsoleSettings(port=0, certificate=certificate, key=key)) as url:
        trust = ssl.create_default_context(cafile=certificate)
        assert httpx.get(f"{url}/openapi.json", verify=trust, trust_env=False).url.scheme == "https"
