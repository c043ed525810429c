"""A folder of files with a size limit. Those not read for longest are deleted first."""

import os
import time
from contextlib import suppress
from pathlib import Path
from threading import Lock

BLOCK_BYTES = 4096
"""What a file takes on disk at least."""
KEPT_SHARE = 0.9
"""Of the limit, after a trim. The folder is listed again only once the rest has been written."""


class FileCache:
    """The folder may be deleted at any time. A file's modification time is when it was last used."""

    def __init__(self, folder: Path, limit_bytes: int) -> None:
        self.folder, self._limit_bytes = folder, limit_bytes
        self._lock = Lock()
        self._free_bytes = 0

    def get(self, name: str) -> bytes | None:
        try:
            content = (self.folder / name).read_bytes()
            _mark_used(self.folder / name)
        except FileNotFoundError:
            return None
        return content

    def set(self, name: str, content: bytes) -> None:
        with self._lock:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            unfinished = self.folder / f"{name}.{os.getpid()}.part"
            with unfinished.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())  # Or a power cut could leave an empty file under the name.
            _mark_used(unfinished.replace(self.folder / name))
            self._free_bytes -= len(content) + BLOCK_BYTES
            if self._free_bytes < 0:
                self._trim()

    def _trim(self) -> None:
        files = []
        for path in self.folder.iterdir():
            with suppress(FileNotFoundError):  # Another server of this home has just deleted it.
                status = path.stat()
                files.append((status.st_mtime_ns, status.st_size + BLOCK_BYTES, path))
        used_bytes = sum(size for _, size, _ in files)
        for _, size, path in sorted(files):
            if used_bytes <= KEPT_SHARE * self._limit_bytes:
                break
            path.unlink(missing_ok=True)
            used_bytes -= size
        self._free_bytes = self._limit_bytes - used_bytes


def _mark_used(path: Path) -> None:
    now = time.time_ns()
    os.utime(path, ns=(now, now))
