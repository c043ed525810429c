"""Who gets which alerts: the `[[recipients]]` entries of the config, and the stored recipients."""

import os
import re
from typing import Annotated, Literal, Self

from pydantic import SecretStr, StringConstraints, model_validator

from yieldops.common.declarations import Declaration
from yieldops.errors import DeliveryError
from yieldops.season.calendars import PlainName
from yieldops.season.quantities import UnitSystem

Severity = Literal["warning", "serious", "critical"]
SEVERITIES: tuple[Severity, ...] = ("warning", "serious", "critical")

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Recipient(Declaration):
    """One address, and the alerts that go to it. With no routing, it gets all of them."""

    name: Name
    """Unique. Deliveries are tracked under it, so the address may change."""
    url: SecretStr | None = None
    """An Apprise URL, or the http(s) URL of a Slack-style incoming webhook."""
    url_env: Name | None = None
    """The environment variable that holds the URL, to keep it out of the file."""
    parents: tuple[Name, ...] = ()
    """Farms or regions: these units and all below them."""
    crops: tuple[PlainName, ...] = ()
    severity: Severity = "warning"
    """The mildest severity that is sent."""
    units: UnitSystem | None = None
    """By default, the config's."""
    operator: bool = False
    """Also gets failed runs, stale sources and unseen fields."""

    @model_validator(mode="after")
    def _check_address(self) -> Self:
        if (self.url is None) == (self.url_env is None):
            raise ValueError("give either url or url_env")
        if self.url is not None and not re.match(r"[A-Za-z][\w+.-]*://", self.url.get_secret_value()):
            raise ValueError("url must start like mailtos://, slack:// or https://")
        if self.url_env is not None and not re.fullmatch(r"[A-Za-z_]\w*", self.url_env):
            raise ValueError("url_env must be the name of an environment variable, such as FARM_SLACK_URL")
        return self

    @property
    def label(self) -> str:
        """Its name as people gave it."""
        return self.name

    def address(self) -> str:
        """The URL to send to. It holds credentials: never log or store it."""
        if self.url is not None:
            return self.url.get_secret_value()
        if address := os.environ.get(self.url_env or "", "").strip():
            return address
        raise DeliveryError(f"the environment variable {self.url_env} is not set")


class StoredRecipient(Recipient):
    """One that was added in the browser or by a command.

    Its `parents` are exact ids. Its `name` ends in its number, so farms need not know each other's names.
    """

    id: int

    @property
    def label(self) -> str:
        return self.name.removesuffix(f" #{self.id}")

    def address(self) -> str:
        if self.url is None:
            raise DeliveryError("no mail server is set; an admin can set one on the Recipients page")
        return super().address()
