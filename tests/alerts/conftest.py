import pytest

from yieldops.demo.mail import MailServer


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server
