"""Recipients through the pages, down to the mail that they get."""

import pytest
import trustme

from db.engine.connection import execute
from db.services import outbox
from tests.alerts.test_mail_over_tls import PASSWORD, USER, LoginServer
from tests.records.office import Office
from tests.servers import serve_slack
from tests.web.names import HOSTILE_NAME, LATEST
from tests.web.setting_up import HILL, HOME, words
from yieldops.alerts.addresses import addressed_to
from yieldops.operations.recipients import list_all
from yieldops.operations.removal import plan_removal, remove_units

pytestmark = pytest.mark.usefixtures("quick_hashes")


@pytest.fixture
def admin(farm, site, log_in):
    yield log_in(farm, site, "admin")
    with farm.database.transaction() as connection:
        execute(connection, "TRUNCATE recipient, mail_server, delivery")


@pytest.fixture
def grower(farm, site, log_in, admin, mail):
    set_server(admin, port=mail.port, security="insecure")
    return log_in(farm, site, farms=["Home farm"])


def set_server(client, **server):
    form = {"host": "127.0.0.1", "sender": "yieldops@farm.example"} | server
    return client.post("/recipients/mail-server", data=form, follow_redirects=True)


def add(client, address, **form):
    return client.post("/recipients", data={"address": address} | form, follow_redirects=True)


def newest(farm):
    return farm.sql("SELECT max(id) AS id FROM recipient")["id"][0]


def queue(farm):
    with farm.database.transaction() as connection:
        outbox.queue_news(connection, farm.workspace.config, None, send=True)


def test_a_grower_adds_an_address_that_gets_only_their_farms_alerts_once(farm, grower, mail):
    page = add(grower, "anna+farm@farm.example", farm="Home farm", name=HOSTILE_NAME)
    assert f"{HOSTILE_NAME} anna+farm@farm.example Home farm; every crop" in words(page)
    for sent in ([HOSTILE_NAME], []):
        queue(farm)
        assert outbox.deliver(farm.workspace, LATEST) == (sent, [])
    (email,) = mail.emails
    assert email["to"] == "anna+farm@farm.example"
    text = email["subject"] + email.get_body(("html",)).get_content()
    others = ["Low farm", *farm.sql("SELECT name FROM units WHERE parent = 'Low farm'")["name"]]
    assert "Home farm" in text and [name for name in others if name in text] == []


def test_a_removed_recipient_gets_nothing_that_was_waiting(farm, grower, mail):
    add(grower, "anna@farm.example", farm="Home farm")
    queue(farm)
    assert len(farm.sql("SELECT id FROM delivery WHERE state = 'pending'")) > 0
    page = grower.post(f"/recipients/{newest(farm)}/remove", follow_redirects=True)
    assert "Nobody" in words(page) and f"by {grower.name}" in words(page)
    assert (outbox.deliver(farm.workspace, LATEST), mail.emails) == (([], []), [])


def test_a_grower_neither_sees_nor_changes_the_recipients_of_others(farm, admin, grower, mail):
    for farms in ({"all_farms": "on"}, {"farm": ["Home farm", "Low farm"]}):
        add(admin, "boss@farm.example", **farms)
        for action in ("test", "remove"):
            assert "no recipient" in words(grower.post(f"/recipients/{newest(farm)}/{action}"))
    page = grower.get("/recipients")
    assert "boss" not in page.text and "Low farm" not in page.text and "127.0.0.1" not in page.text
    assert "There is no farm Low farm" in words(add(grower, "anna@farm.example", farm="Low farm"))
    assert add(grower, "anna@farm.example", farm="Home farm", operator="on").status_code == 400
    assert add(grower, f"http://127.0.0.1:{mail.port}/", farm="Home farm").status_code == 400
    assert set_server(grower).status_code == 403
    assert "boss@farm.example Home farm;" in words(add(grower, "boss@farm.example", all_farms="on"))
    assert (len(list_all(farm.workspace)), mail.emails) == (3, [])


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"address": "a@farm.example, b@farm.example"}, "one email address"),
        ({"address": "a@farm.example\nbcc: b@farm.example"}, "one email address"),
        ({"address": "syslog://"}, "starts with https://"),
        ({"address": "https://127.0.0.1/secret?template=a.json"}, "settings file"),
        ({"name": "two\nlines"}, "one line"),
        ({"crop": "kelp"}, "not known"),
        ({"all_farms": "false"}, "at least one farm"),
        ({"all_farms": "false", "farm": "a\0"}, "no farm"),
    ],
)
def test_a_bad_recipient_is_refused(farm, admin, grower, form, cause):
    page = add(admin, **{"address": "a@farm.example", "all_farms": "on"} | form)
    assert page.status_code == 400 and cause in words(page) and "secret" not in page.text
    assert list_all(farm.workspace) == []


def test_a_mail_server_that_an_admin_sets_is_used_over_starttls(farm, admin, tmp_path, monkeypatch):
    early = add(admin, "anna@farm.example", all_farms="on")
    assert "no mail server" in words(early) and early.text.count('value="anna@farm.example"') == 2
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    with LoginServer(authority.issue_cert("127.0.0.1")) as mail:
        login = {"port": mail.port, "user": USER, "password": PASSWORD, "address": "anna@farm.example"}
        refused, saved = set_server(admin, security="insecure", **login), set_server(admin, **login)
        assert "never sent without encryption" in words(refused) and f"127.0.0.1:{mail.port}," in words(saved)
        assert PASSWORD not in refused.text + saved.text
        for value in ("anna@farm.example", "127.0.0.1", mail.port, USER, "yieldops@farm.example"):
            assert f'value="{value}"' in saved.text
        add(admin, "anna@farm.example", all_farms="on")
        assert "was sent" in words(admin.post(f"/recipients/{newest(farm)}/test"))
    assert (mail.logins, len(mail.emails)) == ([(USER, PASSWORD, "encrypted")], 1)
    assert "as nobody has been chosen" in mail.emails[0].get_body(("html",)).get_content()
    assert "connection was refused" in words(admin.post(f"/recipients/{newest(farm)}/test"))


def test_a_webhook_is_never_shown_and_is_erased_on_removal(farm, admin):
    with serve_slack() as slack:
        assert slack.slack_url not in add(admin, slack.slack_url, all_farms="on").text
        assert "was sent" in words(admin.post(f"/recipients/{newest(farm)}/test"))
    admin.post(f"/recipients/{newest(farm)}/remove")
    assert farm.sql("SELECT webhook FROM recipient")["webhook"].isna().all()


def test_the_settings_mail_server_is_borrowed_without_its_addressees():
    url = "mailtos://me:a%2Fb@smtp.example/x@farm.example?from=y@farm.example&to=z@farm.example&BCC=w@farm.example"
    expected = "mailtos://me:a%2Fb@smtp.example?from=y@farm.example&to=a%40farm.example"
    assert addressed_to(url, "a@farm.example") == expected


def test_a_recipient_follows_its_farms_id_and_gets_nothing_once_the_farm_is_erased(home, mail):
    office = Office(home)
    office.bring("units", HOME)
    office.bring("units", HILL)
    home.configure(f'[[recipients]]\nname = "office"\nurl = "{mail.url}"')
    home("recipients", "add", "anna@farm.example", "--farm", "Home")
    with home.database.transaction() as connection:
        execute(connection, "UPDATE unit SET name = 'Home' WHERE key = 'Hill'")
        assert outbox.readers(connection, home.workspace.config)[1].parents == ("Home",)
    remove_units(home.workspace, plan_removal(home.workspace, ["Home"]))
    assert [each.name for each in list_all(home.workspace)] == ["office"]
    assert "farms that are gone" in home("recipients", "list")
