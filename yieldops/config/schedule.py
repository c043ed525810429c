"""The `[schedule]` table of the config, and when the weekly run is due."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import Annotated, Literal, NamedTuple, get_args
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, SecretStr, field_validator
from tzlocal import get_localzone_name

from yieldops.common.declarations import Declaration, web_address

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]

QUICK_RESTARTS = 3


class Attempt(NamedTuple):
    """One attempt at the live weekly run. It is `clean` if it ended without a problem."""

    started_at: datetime
    finished: bool
    clean: bool


class Schedule(Declaration):
    weekday: Annotated[Weekday, BeforeValidator(lambda name: str(name).strip().lower())] = "monday"
    at: time = time(5)
    timezone: ZoneInfo = Field(default_factory=lambda: ZoneInfo(get_localzone_name() or "UTC"))
    heartbeat_url: SecretStr | None = None
    """Fetched every hour, for a service that raises the alarm when that stops."""

    @field_validator("at", mode="before")
    @classmethod
    def _clock_time(cls, value: object) -> time:
        # A bare number would otherwise be read as seconds after midnight.
        try:
            return value if isinstance(value, time) else datetime.strptime(str(value).strip(), "%H:%M").time()
        except ValueError:
            raise ValueError('must be a time of day such as "05:00" or "17:30"') from None

    @field_validator("heartbeat_url")
    @classmethod
    def _web_address(cls, url: SecretStr | None) -> SecretStr | None:
        if url:
            web_address(url.get_secret_value())
        return url

    def now(self) -> datetime:
        return datetime.now(self.timezone)

    def cron(self, days_later: int = 0) -> str:
        return f"{self.at.minute} {self.at.hour} * * {(self._day_number + 1 + days_later) % 7}"

    def last_due(self, now: datetime) -> datetime:
        local = now.astimezone(self.timezone)
        day = local.date() - timedelta(days=(local.weekday() - self._day_number) % 7)
        due = datetime.combine(day, time(self.at.hour, self.at.minute), self.timezone)
        return due if _has_come(due, now) else due - timedelta(weeks=1)

    def next_due(self, now: datetime) -> datetime:
        return self.last_due(now) + timedelta(weeks=1)

    def last_daily(self, now: datetime) -> datetime:
        """The last time that the clock showed `at`."""
        local = now.astimezone(self.timezone)
        due = datetime.combine(local.date(), time(self.at.hour, self.at.minute), self.timezone)
        return due if _has_come(due, now) else due - timedelta(days=1)

    @property
    def _day_number(self) -> int:
        return get_args(Weekday).index(self.weekday)


def _has_come(due: datetime, now: datetime) -> bool:
    """Python compares times of one zone by their clock faces, which misleads when the clocks change."""
    return due.timestamp() <= now.timestamp()


def is_due(attempts: Sequence[Attempt], now: datetime) -> bool:
    """Whether to run, given this week's attempts, oldest first. Retries wait 1, 2, 4… hours."""
    if not attempts:
        return True
    last = attempts[-1]
    if last.clean:
        return False
    if not last.finished and len(attempts) <= QUICK_RESTARTS:
        return True
    return now - last.started_at >= timedelta(hours=2 ** min(len(attempts) - 1, 6))
