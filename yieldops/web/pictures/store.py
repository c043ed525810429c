"""Pictures are made by a few background threads and kept on disk, so that no request waits for a scene."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from cachetools import TTLCache

from yieldops.errors import SourceError, YieldOpsError
from yieldops.http.signing import without_secrets
from yieldops.web.pictures.cache import FileCache

FOLDER = "pictures"
THREADS, MOST_WAITING = 4, 32
FETCHES_PER_HOUR = 600
"""For each account. Pictures from the cache do not count."""
ABANDONED_AFTER_S = 10
RETRY_AFTER_S = 15
INCOMPLETE_FOR_S, MOST_INCOMPLETE = 600, 200

_log = logging.getLogger(__name__)


class Picture(NamedTuple):
    image: bytes
    """WebP, or empty where the scenes show nothing."""
    days: str
    """The first and last day that it shows, as in 2024-07-01/2024-07-06."""


class Made(NamedTuple):
    pictures: Mapping[str, Picture]
    """By kind."""
    is_complete: bool
    """False if a scene was left out that may be readable later."""


class FetchLimitError(YieldOpsError):
    """An account has asked for too many new pictures."""


class PictureStore:
    def __init__(self, home: Path, size_mb: float) -> None:
        self._files = FileCache(home / FOLDER, int(size_mb * 10**6))
        """Each holds a picture's days, a line break and its image."""
        self._incomplete: TTLCache[str, Made] = TTLCache(MOST_INCOMPLETE, INCOMPLETE_FOR_S)
        self._threads = ThreadPoolExecutor(THREADS, thread_name_prefix="pictures")
        self._lock = Lock()
        self._asked_at: dict[str, float] = {}
        """When each subject that waits or is being made was last asked for."""
        self._failures: TTLCache[str, str] = TTLCache(1000, RETRY_AFTER_S)
        self._fetches: TTLCache[str | None, Iterator[int]] = TTLCache(100_000, 3600)

    def get(self, subject: str, kind: str, make: Callable[[], Made], account: str | None) -> Picture | None:
        """The cached picture. Otherwise None, and `make` is called in the background: ask again soon.

        `subject` names all that the pictures depend on. Raises `YieldOpsError` if `make` has just failed.
        """
        # Looked at first, as a picture may be finished between the two looks.
        was_waiting = subject in self._asked_at
        try:
            content = self._files.get(f"{subject}-{kind}")
        except OSError as error:
            raise self._cache_failure(error) from None
        if content:
            days, _, image = content.partition(b"\n")
            return Picture(image, days.decode())
        with self._lock:
            if made := self._incomplete.get(subject):
                return made.pictures[kind]
            if failure := self._failures.get(subject):
                raise YieldOpsError(failure)
            if subject in self._asked_at:
                self._asked_at[subject] = time.monotonic()
            elif not was_waiting and len(self._asked_at) < MOST_WAITING:
                if next(self._fetches.setdefault(account, count())) >= FETCHES_PER_HOUR:
                    raise FetchLimitError(
                        "You have opened many new pictures. More can be fetched within an hour."
                    )
                self._asked_at[subject] = time.monotonic()
                self._threads.submit(self._make, subject, make)
        return None

    def _make(self, subject: str, make: Callable[[], Made]) -> None:
        failure = None
        try:
            if time.monotonic() - self._asked_at[subject] < ABANDONED_AFTER_S:
                self._keep(subject, make())
        except SourceError as error:
            _log.warning("No picture: %s", without_secrets(str(error)))
            failure = "The satellite scene could not be fetched. Try again later."
        except YieldOpsError as error:
            failure = str(error)
        except Exception as error:  # noqa: BLE001 - Nobody awaits this thread, so it would pass in silence.
            _log.error("No picture: %s", without_secrets(repr(error)))
            failure = "The picture could not be made."
        with self._lock:
            del self._asked_at[subject]
            if failure:
                self._failures[subject] = failure

    def _keep(self, subject: str, made: Made) -> None:
        if not made.is_complete:
            with self._lock:
                self._incomplete[subject] = made
            return
        try:
            for kind, (image, days) in made.pictures.items():
                self._files.set(f"{subject}-{kind}", f"{days}\n".encode() + image)
        except OSError as error:
            raise self._cache_failure(error) from None

    def _cache_failure(self, error: OSError) -> YieldOpsError:
        _log.warning("The picture cache in %s failed: %s", self._files.folder, error)
        return YieldOpsError("The server could not use its store of pictures. Its disk may be full.")
