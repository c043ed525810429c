"""Typed email addresses, webhooks and mail servers as Apprise URLs. No message here quotes a secret."""

import re
from typing import Literal, Self
from urllib.parse import parse_qs, parse_qsl, quote, unquote, urlencode, urlsplit

from pydantic import Field

from yieldops.common.declarations import Declaration
from yieldops.errors import InputError

LONGEST_ADDRESS = 1000
_HOST = r"[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?"
_EMAIL = r"[A-Za-z0-9_][A-Za-z0-9_.+-]*@([A-Za-z0-9-]+\.)+[A-Za-z][A-Za-z0-9-]+"
_MAIL_URL = r"(?i)(mailtos?://[^/?]*)[^?]*\??(.*)"
_PORTS = {"starttls": 587, "ssl": 465, "insecure": 25}


class MailServer(Declaration):
    host: str = ""
    port: str = ""
    """By default, the usual one for the `security`."""
    security: Literal["starttls", "ssl", "insecure"] = "starttls"
    user: str = ""
    password: str = Field(default="", repr=False)
    sender: str = ""

    @classmethod
    def of_url(cls, url: str) -> Self:
        """What `url` was made from, but for the password."""
        parts = urlsplit(url)
        query = dict(parse_qsl(parts.query))
        port = "" if parts.port == _PORTS[query["mode"]] else str(parts.port)
        known = {"host": query["smtp"], "port": port, "security": query["mode"], "sender": query["from"]}
        return cls.model_validate(known | {"user": unquote(parts.username or "")})

    def url(self) -> str:
        host, port = self.host.strip(), self.port.strip() or str(_PORTS[self.security])
        if len(host) > LONGEST_ADDRESS or not re.fullmatch(_HOST, host):
            raise InputError("give the mail server's name alone, such as smtp.example.com")
        if not (re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 2**16):
            raise InputError("the port is a number from 1 to 65535")
        login = self.user.strip() + self.password
        if bool(self.user.strip()) != bool(self.password):
            raise InputError("give both a user name and a password, or neither")
        if not (login.isascii() and login.isprintable()) or len(login) > LONGEST_ADDRESS:
            raise InputError("the user name and password for a mail server can hold only ASCII characters")
        if login and self.security == "insecure":
            raise InputError("a password is never sent without encryption; choose STARTTLS or TLS")
        credentials = f"{quote(self.user.strip(), '')}:{quote(self.password, '')}@" if login else ""
        query = urlencode({"from": checked_email(self.sender), "smtp": host, "mode": self.security})
        return f"mailto{'s' * (self.security != 'insecure')}://{credentials}{host}:{port}?{query}"


def checked_email(text: str) -> str:
    if len(text) > LONGEST_ADDRESS or not re.fullmatch(_EMAIL, text.strip()):
        raise InputError("give one email address, such as anna@example.com")
    return text.strip()


def checked_webhook(text: str) -> str:
    url = text.strip()
    if len(url) > LONGEST_ADDRESS or not re.fullmatch(
        rf"(?i)https?://{_HOST}(:[0-9]{{1,5}})?(/[!-~]*)?", url
    ):
        raise InputError("a webhook's address starts with https:// and a host's name")
    # Apprise would read the file that it names.
    if "template" in (name.lower().strip() for name in parse_qs(urlsplit(url).query.replace(";", "&"))):
        raise InputError("a webhook with a template has to go into the settings file")
    return url


def is_mail_url(url: str) -> bool:
    return bool(re.fullmatch(_MAIL_URL, url))


def addressed_to(mail_url: str, email: str) -> str:
    """The same server, login and sender, with `email` in the place of everyone else."""
    server, query = re.findall(_MAIL_URL, mail_url)[0]
    kept = [part for part in re.split("[&;]", query) if not re.match(r"(?i)(to|cc|bcc)=|$", part)]
    return f"{server}?{'&'.join([*kept, urlencode({'to': email})])}"


def server_name(url: str) -> str:
    """The host alone, which may be shown."""
    return re.split("[/?#]", url.partition("://")[2])[0].rpartition("@")[2]
