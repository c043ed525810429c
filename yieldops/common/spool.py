"""Results that are too many to hold in memory together."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def spooled(items: Iterable[T]) -> Iterator[Iterator[T]]:
    """Make all the items first, and then give them one at a time, from a file that no other process sees."""
    with TemporaryFile() as file:
        count = 0
        for item in items:
            pickle.dump(item, file, pickle.HIGHEST_PROTOCOL)
            count += 1
        file.seek(0)
        yield (pickle.load(file) for _ in range(count))
