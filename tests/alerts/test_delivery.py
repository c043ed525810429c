import json
import logging
import re
import socket
from dataclasses import replace
from http.server import BaseHTTPRequestHandler

import pytest
from apprise.plugins.discord import NotifyDiscord
from pydantic import ValidationError

from tests.alerts.situations import digest, fields, situation
from tests.http_faults import Fault
from tests.servers import MailServer, serve_slack
from tests.sources.loopback import on_loopback
from yieldops.alerts import delivery
from yieldops.alerts.messages import render
from yieldops.alerts.recipients import Recipient
from yieldops.errors import DeliveryError

NAME = "<b>x</b> <!channel>"
SECRET = "hunter2hunter2"


@pytest.fixture(scope="module")
def told():
    return digest(situation(fields([0.25] + [0.0] * 9, prefix=f"{NAME}\r\nBcc: a@b.example *é*")))


@pytest.fixture(scope="module")
def webhook():
    with serve_slack() as server:
        yield server


def send(url, told):
    for channel in delivery.channels(Recipient(name="reader", url=url)):
        channel.send(told)


def test_email_has_html_text_and_a_chart_and_names_stay_text(told):
    with MailServer() as mail:
        send(mail.url, told)
    (email,) = mail.emails
    html, text = (email.get_body((kind,)).get_content() for kind in ("html", "plain"))
    (chart,) = (part for part in email.walk() if part.get_content_type() == "image/png")
    assert NAME in email["subject"] and NAME in text and "25% below its normal" in text
    assert NAME not in html and "&lt;b&gt;x&lt;/b&gt; &lt;!channel&gt;" in html
    assert email["bcc"] is None
    assert chart.get_content().startswith(b"\x89PNG")
    assert f'src="cid:{chart["content-id"][1:-1]}"' in html


def test_each_mailbox_is_its_own_channel(told):
    with MailServer() as mail:
        first, second = delivery.channels(Recipient(name="two", url=mail.url_to("a@x.example,b@x.example")))
        second.send(told)
    assert (first.mailbox, second.mailbox) == ("a@x.example", "b@x.example")
    assert [email["to"] for email in mail.emails] == ["b@x.example"]


def test_a_mailbox_keeps_its_name(told):
    with MailServer() as mail:
        send(mail.url_to("Ann%20Lee:a@x.example,b@x.example"), told)
    assert [email["to"] for email in mail.emails] == ["Ann Lee <a@x.example>", "b@x.example"]


def test_a_timeout_in_the_url_replaces_only_that_default():
    (channel,) = delivery.channels(Recipient(name="reader", url="json://127.0.0.1/hook?rto=3"))
    assert channel.service.request_timeout == (delivery.TIMEOUT_S, 3)


def test_slack_gets_its_own_formatting_and_no_mention(told, webhook, caplog):
    caplog.set_level(logging.DEBUG)
    send(webhook.slack_url, told)
    (message,) = webhook.slack_messages[-1]["attachments"]
    assert "*&lt;b&gt;x&lt;/b&gt; &lt;!channel&gt; " in message["text"]
    assert "_Why:_ Rain" in message["text"]
    assert "<" not in message["text"] + message["title"] and "*é*" not in message["text"]
    assert "B000" not in caplog.text


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("500", "HTTP 500"), ("429", "HTTP 429"), ("hang", "did not answer in time"), ("cut", "closed")],
)
def test_a_failing_webhook_is_named_without_its_address(told, webhook, fault, cause, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    if fault == "hang":
        monkeypatch.setattr(delivery, "TIMEOUT_S", 0.3)
    webhook.faults = [Fault(fault, times=1)]
    with pytest.raises(DeliveryError, match=cause) as failure:
        send(f"{webhook.slack_url}?token={SECRET}", told)
    assert SECRET not in f"{failure.value}{failure.value.__context__}{caplog.text}"


@pytest.mark.parametrize(("listening", "cause"), [(False, "was refused"), (True, "did not answer in time")])
def test_a_dead_or_silent_mail_server_is_named_without_the_password(told, listening, cause, caplog):
    caplog.set_level(logging.DEBUG)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listening:
            server.listen()
        url = f"mailto://me:{SECRET}@127.0.0.1:{server.getsockname()[1]}?from=a@x.example&cto=0.3"
        with pytest.raises(DeliveryError, match=cause) as failure:
            send(url, told)
    assert SECRET not in f"{failure.value}{caplog.text}"


def test_a_mail_server_that_is_down_says_so(told):
    with MailServer() as mail, pytest.raises(DeliveryError, match="answered 421"):
        mail.down = True
        send(mail.url, told)


def test_a_bad_address_is_refused_without_being_shown(monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("FARM_URL", f"pigeon://{SECRET}")
    with pytest.raises(DeliveryError, match="not one that Apprise can send to"):
        delivery.channels(Recipient(name="a", url_env="FARM_URL"))
    monkeypatch.delenv("FARM_URL")
    with pytest.raises(DeliveryError, match="FARM_URL is not set"):
        delivery.channels(Recipient(name="a", url_env="FARM_URL"))
    with pytest.raises(ValidationError, match="name of an environment variable") as failure:
        Recipient(name="a", url_env=f"slack://{SECRET}")
    assert SECRET not in f"{failure.value}{caplog.text}{Recipient(name='a', url=f'slack://{SECRET}')!r}"


@pytest.fixture
def discord(monkeypatch):
    """The messages that a server took. Like Discord, it refuses one of over 2,000 characters."""
    taken = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            content = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["content"]
            taken.extend([content] * (len(content) <= 2000))
            self.send_response(204 if len(content) <= 2000 else 400)
            self.end_headers()

        def log_message(self, *_):
            pass

    with on_loopback(Handler) as url:
        monkeypatch.setattr(NotifyDiscord, "notify_url", url)
        monkeypatch.setattr(NotifyDiscord, "request_rate_per_sec", 0)
        yield taken


@pytest.fixture(scope="module")
def long_digest():
    return digest(situation(fields([0.4] + [0.15] * 39 + [0.0] * 600)))


def test_a_digest_is_shortened_to_the_limit_of_its_service(told, long_digest, discord):
    url = f"discord://{'1' * 18}/{'a' * 64}"
    assert len(render.text(long_digest)) > 4000
    send(url, long_digest)
    send(url, told)
    short, whole = discord
    _, worst, *others, last = short.splitlines()
    assert worst.startswith("Serious, home 0") and "40% below" in worst
    assert last == f"And {39 - len(others)} more. See YieldOps."
    assert "Why: Rain" in whole

    send(f"{url}?overflow=split", long_digest)
    assert len(discord) > 4 and "Why: Rain" in discord[2]


def test_a_text_message_keeps_the_subject_and_where_to_look(long_digest):
    linked = replace(long_digest, link="https://farm.example/")
    assert render.text_that_fits(linked, lambda body: len(body) < 40) == "See https://farm.example/"


def test_no_message_tells_its_reader_to_run_a_command(long_digest):
    linked = replace(long_digest, link="https://farm.example/")
    for form in (render.html, render.slack, render.text):
        assert "https://farm.example/" in form(linked)
        assert not re.search(r"yieldops [a-z]|`|<code", form(linked) + form(long_digest))
