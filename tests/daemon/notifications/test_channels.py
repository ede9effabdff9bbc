"""Each kind of channel against a real server."""

import logging
import shutil
import socket
import threading
from contextlib import suppress
from dataclasses import replace

import pytest
from pydantic import ValidationError

from connectors.errors import Unavailable
from connectors.sinks.chat import ChatSettings
from connectors.sinks.mail import MailSettings
from connectors.sinks.notice import Notice
from connectors.sinks.webhook import WebhookSettings
from tests.servers.mail import PASSWORD, MailServer
from tests.servers.ports import HOST, free_port
from tests.servers.process import self_signed

NOTICE = Notice("key1", "HIGH: slow loss on Tänk 1", "12 m³ lost.", "urgent", {"events": [1]})
SECRET = "s3cr3t-t0ken"


def webhook(port, **keys):
    url = f"http://user:{SECRET}@{HOST}:{port}/hook/{SECRET}?token={SECRET}"
    return WebhookSettings(**{"type": "webhook", "url": url, "headers": {"X-Key": SECRET}} | keys)


def mail(port, **keys):
    usual = {
        "type": "email",
        "host": HOST,
        "security": "none",
        "sender": "tw@example.org",
        "to": "a@example.org",
    }
    return MailSettings(port=port, **usual | keys)


def chat(port):
    return ChatSettings(type="chat", url=f"json://user:{SECRET}@{HOST}:{port}/{SECRET}")


def test_a_webhook_gets_the_json_with_its_headers(web):
    webhook(web.port).send(NOTICE)
    (request,) = web.requests
    assert (request.method, request.path) == ("POST", f"/hook/{SECRET}?token={SECRET}")
    assert request.json == {"events": [1]}
    assert (request.headers["X-Key"], request.headers["Idempotency-Key"]) == (SECRET, "key1")


def test_checking_a_webhook_names_neither_its_path_nor_its_secrets(web):
    assert "answers" in webhook(web.port).check()
    (request,) = web.requests
    assert (request.method, request.path) == ("OPTIONS", "*")
    assert not {"Authorization", "X-Key"} & set(request.headers)


@pytest.mark.parametrize(
    ("status", "words"), [(302, "redirects are not followed"), (401, "check the url"), (503, "503 Service")]
)
def test_anything_but_success_is_a_failure(web, status, words):
    web.answer = lambda _: (status, b"", {"Location": "/elsewhere"})
    with pytest.raises(Unavailable, match=words):
        webhook(web.port).send(NOTICE)
    assert len(web.requests) == 1


def test_an_answer_that_never_ends_meets_the_deadline():
    over = threading.Event()

    def trickle(listener):
        with suppress(OSError), listener.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while not over.wait(0.05):
                connection.sendall(b".")

    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=trickle, args=(listener,), daemon=True).start()
        with pytest.raises(Unavailable):
            webhook(listener.getsockname()[1], timeout="500ms").send(NOTICE)
        over.set()


@pytest.mark.parametrize("channel", [webhook, chat])
def test_secrets_reach_no_log_or_message(web, caplog, channel):
    caplog.set_level(logging.DEBUG)
    said = [channel(web.port).check(), repr(channel(web.port))]
    channel(web.port).send(NOTICE)
    web.answer = lambda _: (500, b"")
    for port, words in ((web.port, "answered 500"), (free_port(), "reach")):
        with pytest.raises(Unavailable, match=words) as failure:
            channel(port).send(NOTICE)
        said.append(str(failure.value))
    assert SECRET not in caplog.text + "".join(said)


@pytest.mark.parametrize(
    "keys",
    [
        {"url": f"ftp://{HOST}/{SECRET}"},
        {"url": f"http://{HOST}:{SECRET}/"},
        {"url": f"http://{HOST}/a {SECRET}"},
        {"headers": {"X-Key": f"{SECRET}\r\nX-Other: 1"}},
        {"headers": {"X Key": SECRET}},
    ],
)
def test_a_malformed_webhook_is_refused_without_being_quoted(keys):
    with pytest.raises(ValidationError) as refusal:
        webhook(1, **keys)
    assert SECRET not in str(refusal.value)


def test_a_mail_arrives_as_written(smtp):
    mail(smtp.port, to=["a@example.org", "b@example.org"]).send(NOTICE)
    (received,) = smtp.mails
    assert (received["Subject"], received.get_content().strip()) == (NOTICE.title, NOTICE.text)
    assert (received["To"], received["Importance"]) == ("a@example.org, b@example.org", "high")


@pytest.mark.parametrize("title", ["T1\r\nBcc: c@example.org", "T1 =?utf-8?q?=0D=0ABcc:_c@example.org?="])
def test_a_title_stays_inside_the_subject(smtp, title):
    mail(smtp.port).send(replace(NOTICE, title=title))
    assert smtp.mails[0]["Bcc"] is None
    assert "c@example.org" in smtp.mails[0]["Subject"]


def test_checking_mail_tries_each_recipient_and_sends_nothing(smtp):
    assert "no mail was sent" in mail(smtp.port).check()
    with pytest.raises(Unavailable, match=r"nobody@example.org \(550 No such user\)"):
        mail(smtp.port, to=["a@example.org", "nobody@example.org"]).check()
    assert not smtp.mails


def test_one_bad_recipient_does_not_keep_the_mail_from_the_others(smtp, caplog):
    mail(smtp.port, to=["nobody@example.org", "a@example.org"]).send(NOTICE)
    assert smtp.recipients == [["a@example.org"]]
    assert "nobody@example.org" in caplog.text
    with pytest.raises(Unavailable, match="No such user"):
        mail(smtp.port, to="nobody@example.org").send(NOTICE)


def test_mail_is_never_sent_in_the_clear_in_place_of_encrypted(smtp):
    with pytest.raises(Unavailable, match="STARTTLS"):
        mail(smtp.port, security="starttls").send(NOTICE)
    with pytest.raises(ValidationError, match="unencrypted"):
        mail(smtp.port, username="tw", password=PASSWORD)
    assert not smtp.mails


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is missing")
@pytest.mark.filterwarnings("ignore::DeprecationWarning:aiosmtpd")
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_encrypted_mail_verifies_the_server_and_logs_in(tmp_path, security):
    certificate, key = self_signed(tmp_path)
    server = MailServer(security, (certificate, key))
    login = {"security": security, "username": "tw", "password": PASSWORD}
    server.start()
    try:
        with pytest.raises(Unavailable, match="certificate verify failed"):
            mail(server.port, **login).send(NOTICE)
        login["tls"] = {"ca": certificate}
        with pytest.raises(Unavailable, match="refuses the login"):
            mail(server.port, **login | {"password": "wrong"}).check()
        mail(server.port, **login).send(NOTICE)
    finally:
        server.stop()
    assert len(server.mails) == 1


def test_chat_is_checked_without_posting(web):
    assert "valid URL" in chat(web.port).check()
    assert not web.requests
    with pytest.raises(Unavailable, match="does not understand") as failure:
        ChatSettings(type="chat", url=f"nonesuch://{SECRET}").check()
    assert SECRET not in str(failure.value)


def test_names_make_no_mention_link_or_emphasis_in_chat(web):
    name = "<!channel> @everyone [T1](x) *a* `b`"
    chat(web.port).send(replace(NOTICE, title=name, text=name))
    posted = web.requests[0].json
    assert posted["type"] == "failure"
    for text in (posted["title"], posted["message"]):
        assert "everyone" in text
        assert not set(text) & set("<>@[]*`")
