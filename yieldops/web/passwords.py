"""Checking passwords, with a limit on wrong ones."""

import hmac
import ipaddress
import math
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from threading import Lock

from argon2.exceptions import VerificationError
from cachetools import LRUCache
from fastapi import HTTPException
from limits import RateLimitItem, parse
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from db.queries.web.accounts import Account, find_account
from db.workspace import Workspace
from yieldops.common.plurals import count
from yieldops.operations.accounts import LONGEST_NAME, hasher

# Wrong passwords. The limit for a name alone is high, since a stranger who reaches it locks its owner out.
FOR_NAME_AT_ADDRESS, FOR_ADDRESS, FOR_NAME = map(parse, ("5/15 minutes", "20/15 minutes", "100/hour"))
VERDICTS_KEPT = 1000


class PasswordChecker:
    """A password is hashed once, and its verdict kept, since a script sends it with every request.

    So a script that repeats an outdated password also counts as one wrong attempt only.
    """

    def __init__(self, workspace: Workspace, web_password: str | None) -> None:
        self.workspace, self.web_password = workspace, web_password
        self._limiter = MovingWindowRateLimiter(MemoryStorage())
        self._verdicts: LRUCache[bytes, bool] = LRUCache(VERDICTS_KEPT)
        self._key = secrets.token_bytes()
        self._reading, self._hashing = Lock(), Lock()

    def account(self, name: str, password: str, address: str) -> Account | None:
        """The account with this name and password. Raises a 429 after too many wrong ones."""
        account = self.find(name)
        stored = account.password_hash if account else self._decoy
        name = account.name if account else name.strip()[:LONGEST_NAME]
        is_right = self._check(name.lower(), address, (stored, password), lambda: _matches(stored, password))
        return account if is_right else None

    def find(self, name: str) -> Account | None:
        with self.workspace.transaction() as connection:
            return find_account(connection, name.strip()) if name.isprintable() else None

    def is_web_password(self, name: str, password: str, address: str) -> bool:
        """Whether it is right. A wrong one is counted when it is then tried as an account's."""
        self._refuse_if_spent(_limits(name.strip().lower(), address))
        return self.web_password is not None and secrets.compare_digest(
            password.encode(), self.web_password.encode()
        )

    @cached_property
    def _decoy(self) -> str:
        """Checked for an unknown name, which then takes as long as a known one."""
        return hasher.hash(secrets.token_hex())

    def _check(self, name: str, address: str, offer: tuple[str, str], verify: Callable[[], bool]) -> bool:
        key, limits = hmac.digest(self._key, repr((name, offer)).encode(), "sha256"), _limits(name, address)
        if (verdict := self._known(key, limits)) is not None:
            return verdict
        # One at a time: each takes 64 MB, and attempts made at once must not outrun the limit.
        with self._hashing:
            if (verdict := self._known(key, limits)) is None:
                verdict = verify()
                for limit, subject in [] if verdict else limits:
                    self._limiter.hit(limit, subject)
                with self._reading:
                    self._verdicts[key] = verdict
        return verdict

    def _known(self, key: bytes, limits: list[tuple[RateLimitItem, str]]) -> bool | None:
        self._refuse_if_spent(limits)
        with self._reading:
            return self._verdicts.get(key)

    def _refuse_if_spent(self, limits: list[tuple[RateLimitItem, str]]) -> None:
        for limit, subject in limits:
            if not self._limiter.test(limit, subject):
                wait_s = max(1, self._limiter.get_window_stats(limit, subject).reset_time - time.time())
                raise HTTPException(
                    429,
                    f"Too many wrong passwords. Try again in {count(math.ceil(wait_s / 60), 'minute')}.",
                    {"retry-after": str(math.ceil(wait_s))},
                )


def _matches(stored: str, password: str) -> bool:
    try:
        return hasher.verify(stored, password)
    except VerificationError:
        return False


def _limits(name: str, address: str) -> list[tuple[RateLimitItem, str]]:
    with suppress(ValueError):  # One subscriber has a whole /64 of IPv6 addresses.
        if not ipaddress.IPv6Address(address).ipv4_mapped:
            address = str(ipaddress.IPv6Network((address, 64), strict=False))
    return [(FOR_NAME_AT_ADDRESS, f"{address} {name}"), (FOR_ADDRESS, address), (FOR_NAME, name)]
