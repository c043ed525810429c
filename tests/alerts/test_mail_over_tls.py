"""Mail to a real SMTP server on loopback that asks for a login, with a certificate of a test authority."""

import logging
import ssl
from urllib.parse import quote

import pytest
import trustme
from aiosmtpd.smtp import SMTP, AuthResult

from tests.alerts.situations import digest, fields, situation
from yieldops.alerts import delivery
from yieldops.alerts.recipients import Recipient
from yieldops.demo.servers.mail import MailServer
from yieldops.errors import DeliveryError

USER, PASSWORD = "office@farm.example", "p@ss/w?rd#1: 100%+x"


class LoginServer(MailServer):
    """Offers STARTTLS if it has a certificate. It would take a password in the clear, and records each."""

    def __init__(self, certificate=None):
        super().__init__()
        self.logins, self.context = [], None
        if certificate:
            self.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            certificate.configure_cert(self.context)

    def url_with(self, scheme="mailtos", password=PASSWORD):
        login = f"{quote(USER, safe='')}:{quote(password, safe='')}"
        return self.url.replace("mailto://", f"{scheme}://{login}@")

    async def handle_MAIL(self, server, session, envelope, address, options):
        envelope.mail_from = address
        return "250 OK" if session.authenticated else "530 Log in first"

    def _check_login(self, server, session, envelope, mechanism, login):
        given = login.login.decode(), login.password.decode()
        self.logins.append((*given, "encrypted" if session.ssl else "clear"))
        return AuthResult(success=given == (USER, PASSWORD), handled=False)

    def _accept(self):
        return SMTP(
            self,
            hostname="localhost",
            loop=self._loop,
            tls_context=self.context,
            authenticator=self._check_login,
            auth_require_tls=False,
        )


@pytest.fixture(scope="module")
def told():
    return digest(situation(fields([0.25] + [0.0] * 9)))


@pytest.fixture
def authority(tmp_path, monkeypatch):
    """Trusted as a user would trust their own."""
    made = trustme.CA()
    made.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    return made


def send(url, told):
    (channel,) = delivery.channels(Recipient(name="office", url=url))
    channel.send(told)


@pytest.mark.parametrize("scheme", ["mailtos", "mailto"])
def test_the_login_and_the_digest_go_over_starttls(told, authority, scheme, caplog):
    caplog.set_level(logging.ERROR, "mail.log")  # The server's own.
    caplog.set_level(logging.DEBUG)
    with LoginServer(authority.issue_cert("127.0.0.1")) as mail:
        send(mail.url_with(scheme), told)
    assert mail.logins == [(USER, PASSWORD, "encrypted")]
    assert [email["subject"] for email in mail.emails] == [told.subject]
    assert PASSWORD not in caplog.text and quote(PASSWORD, safe="") not in caplog.text


@pytest.mark.parametrize("scheme", ["mailtos", "mailto"])
@pytest.mark.parametrize(
    ("certificate", "cause"),
    [
        (lambda trusted: trustme.CA().issue_cert("127.0.0.1"), "certificate is not trusted"),
        (lambda trusted: trusted.issue_cert("mail.farm.example"), "certificate is for another name"),
        (lambda trusted: None, "does not offer STARTTLS"),
    ],
    ids=["untrusted", "other name", "no STARTTLS"],
)
def test_a_server_that_cannot_prove_its_name_gets_no_password(told, authority, scheme, certificate, cause):
    with LoginServer(certificate(authority)) as mail, pytest.raises(DeliveryError, match=cause):
        send(mail.url_with(scheme), told)
    assert (mail.logins, mail.emails) == ([], [])


@pytest.mark.parametrize(("password", "cause"), [("wrong", "refused the login"), ("Mühle", "only ASCII")])
def test_a_login_that_fails_is_named_without_the_password(told, authority, password, cause):
    with (
        LoginServer(authority.issue_cert("127.0.0.1")) as mail,
        pytest.raises(DeliveryError, match=cause) as failure,
    ):
        send(mail.url_with(password=password), told)
    assert password not in str(failure.value) and mail.emails == []


def test_a_password_goes_in_the_clear_only_where_the_url_asks_for_that(told):
    with LoginServer() as mail:
        send(f"{mail.url_with('mailto')}&mode=insecure", told)
    assert mail.logins == [(USER, PASSWORD, "clear")] and len(mail.emails) == 1
