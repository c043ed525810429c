"""Sending a digest through Apprise. An address holds credentials, so none reaches a log or an error."""

import html
import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import apprise
import httpx
from apprise.attachment.memory import AttachMemory
from apprise.plugins import url_to_dict
from apprise.plugins.email import NotifyEmail
from apprise.plugins.slack import NotifySlack

from yieldops.alerts.messages import render
from yieldops.alerts.messages.message import Digest
from yieldops.alerts.recipients import Recipient
from yieldops.errors import DeliveryError

TIMEOUT_S = 20.0
"""For connecting and for each reply. `?cto=` and `?rto=` in an Apprise URL set others."""
USABLE_SHARE = 0.9
"""Of a service's size limit. Apprise's escapes take the rest."""

_ASSET = apprise.AppriseAsset(
    app_id="YieldOps", app_desc="YieldOps", app_url="", image_url_mask="", image_url_logo="", async_mode=False
)
_TONES = {
    "critical": apprise.NotifyType.FAILURE,
    "serious": apprise.NotifyType.FAILURE,
    "warning": apprise.NotifyType.WARNING,
    "good": apprise.NotifyType.SUCCESS,
}
# Apprise logs why it failed, and may quote the address. So its log only selects one of these messages.
_CAUSES = (
    (r"error=(\d{3})", "the service answered HTTP {0}"),
    (r"Connection refused", "the connection was refused"),
    (r"timed out|Timeout", "the service did not answer in time"),
    (r"Name or service|name resolution|nodename", "the host name was not found"),
    (r"(?:Hostname|IP address) mismatch", "the service's certificate is for another name"),
    (r"CERTIFICATE_VERIFY", "the service's certificate is not trusted; SSL_CERT_FILE can name its authority"),
    (r"STARTTLS extension", "the mail server does not offer STARTTLS, so nothing was sent to it"),
    (r"CERTIFICATE|WRONG_VERSION", "no secure connection could be made"),
    (r"\(53[045],|AUTH extension", "the mail server refused the login"),
    (r"\(([45]\d\d), b", "the mail server answered {0}"),
    (r"a web page", "the address is a web page, not a webhook"),
    (r"closed|disconnected|reset", "the service closed the connection"),
)


class _Webhook(NotifySlack):
    """An Apprise plugin for a Slack-style webhook on any host. Apprise's own posts only to slack.com."""

    def __init__(self, address: str) -> None:
        super().__init__(token_a="A", token_b="B", token_c="C", asset=_ASSET)  # Required, but not used.
        self._address = address

    def send(self, body: str, title: str = "", notify_type: Any = None, *args: Any, **kwargs: Any) -> bool:
        """Apprise calls this with a `body` that is already in Slack's markup."""
        message = {"title": html.escape(title, quote=False), "text": body, "color": self.color(notify_type)}
        payload = {"mrkdwn": True, "attachments": [message | {"footer": self.app_id, "ts": time.time()}]}
        try:
            reply = httpx.post(self._address, json=payload, timeout=TIMEOUT_S)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            self.logger.warning("%r", error)
            return False
        if not reply.is_success or reply.text.lstrip().startswith("<"):
            self.logger.warning("a web page" if reply.is_success else f"error={reply.status_code}")
            return False
        return True


@dataclass(frozen=True, repr=False)
class Channel:
    """One destination whose delivery succeeds or fails by itself: a mailbox, a webhook or another service."""

    mailbox: str
    """The email address. Empty for other services."""
    service: apprise.NotifyBase

    def send(self, digest: Digest) -> None:
        """Send a digest in the format that this service shows best."""
        with _private_logs(), apprise.LogCapture(level=logging.DEBUG) as log:
            sent = apprise.Apprise(self.service, asset=_ASSET).notify(
                title=digest.subject, notify_type=_TONES[digest.tone], **self._content(digest)
            )
            if not sent:
                raise DeliveryError(_cause(log.getvalue()))

    def _content(self, digest: Digest) -> dict[str, Any]:
        if isinstance(self.service, NotifyEmail):
            files = [
                AttachMemory(content=data, name=name, mimetype=kind)
                for name, kind, data in render.files(digest)
            ]
            return {"body": render.html(digest), "body_format": apprise.NotifyFormat.HTML, "attach": files}
        if isinstance(self.service, NotifySlack):
            return {"body": render.slack(digest), "body_format": apprise.NotifyFormat.MARKDOWN}
        body = render.text_that_fits(digest, partial(self._fits, digest.subject))
        return {"body": body, "body_format": apprise.NotifyFormat.TEXT}

    def _fits(self, title: str, body: str) -> bool:
        service = self.service
        if service.overflow_mode != apprise.OverflowMode.TRUNCATE or service.body_maxlen <= 0:
            return True
        sent = (
            f"{title}\r\n{body}" if service.title_maxlen <= 0 or service.overflow_amalgamate_title else body
        )
        return len(sent.encode() if service.maxlen_in_bytes else sent) <= USABLE_SHARE * service.body_maxlen


def channels(recipient: Recipient) -> list[Channel]:
    """A recipient's channels: one for each mailbox, so that a retry for one is not sent to the others."""
    address = recipient.address()
    service = _service(address)
    if service is None and address.lower().startswith(("http://", "https://")):
        service = _Webhook(address)
    if service is None:
        raise DeliveryError("the url is not one that Apprise can send to; an email URL needs ?from= and to=")
    if not isinstance(service, NotifyEmail):
        # Apprise's default is to send any length, which the service then refuses.
        if service.overflow_mode == apprise.OverflowMode.UPSTREAM and not isinstance(service, NotifySlack):
            service.overflow_mode = apprise.OverflowMode.TRUNCATE
        return [Channel("", service)]
    if not service.targets:
        raise DeliveryError("the url has no valid email address after to=")
    if not f"{service.user}{service.password}".isascii():
        raise DeliveryError("the user name and password for a mail server can hold only ASCII characters")
    options: dict[str, object] = {"inline": True}
    # For mailto://, one letter short of mailtos://, Apprise would send the password unencrypted.
    if service.password and service.secure_mode == "insecure" and "secure_mode" not in _arguments(address):
        options |= {"secure_mode": "starttls", "port": service.port}
    return [
        Channel(mailbox, _service(address, targets=[f"{name} <{mailbox}>" if name else mailbox], **options))
        for name, mailbox in service.targets
    ]


def _arguments(address: str) -> dict[str, Any]:
    with _private_logs():
        return url_to_dict(address) or {}


def _service(address: str, **overrides: object) -> Any:
    """The Apprise plugin for a URL, with some of its arguments replaced. None if no plugin takes the URL."""
    if not (arguments := _arguments(address)):
        return None
    with _private_logs():
        timeouts = {"cto": TIMEOUT_S, "rto": TIMEOUT_S}
        return apprise.Apprise.instantiate(timeouts | arguments | overrides, asset=_ASSET)


def _cause(log: str) -> str:
    failures = "\n".join(re.findall(r"^.*(?:WARNING|ERROR|Exception).*$", log, re.MULTILINE))
    for pattern, cause in _CAUSES:
        if found := re.search(pattern, failures):
            return cause.format(*found.groups())
    return "the service did not accept the message"


@contextmanager
def _private_logs() -> Iterator[None]:
    """Keep the libraries that log whole URLs away from the program's log handlers."""
    loggers = [logging.getLogger(name) for name in ("apprise", "httpx", "httpcore", "urllib3")]
    propagated = [logger.propagate for logger in loggers]
    for logger in loggers:
        logger.propagate = False
    try:
        yield
    finally:
        for logger, propagate in zip(loggers, propagated, strict=True):
            logger.propagate = propagate
