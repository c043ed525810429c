"""Files that wait for their import to be confirmed. Each upload is a folder, and belongs to one account."""

import fcntl
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from fastapi import HTTPException
from pydantic import BaseModel

from yieldops.common.hints import Message, Question
from yieldops.errors import InputError
from yieldops.files.formats.gdal_formats import SIDECARS
from yieldops.files.harvest.opening import DEERE_SUFFIX
from yieldops.web.access import Visitor
from yieldops.web.importing.sketch import Sketch

LIFETIME_S = 24 * 3600
MOST_WAITING = 10
"""For each account. A further upload takes the place of the oldest."""
_SHAPEFILE_EXTRAS = (*SIDECARS, ".shp.xml", ".qix", ".qmd", ".qpj", ".sbn", ".sbx", ".fix")
_LEADING_FILES = {
    "taskdata.xml": r"[a-z]{3}\d{5}\.(xml|bin)|linklist\.xml",
    "a00000001.gdbtable": r"a[0-9a-f]{8}\..+|gdb|timestamps",
}
"""A file that stands for a whole folder, and the names of the others in it."""


class Outcome(BaseModel):
    """The latest preview, refusal or receipt, in a page's words."""

    refusal: str = ""
    summaries: list[str] = []
    notes: list[str] = []
    harvests: list[tuple[str, ...]] = []
    sketch: Sketch | None = None
    questions: list[Question] = []
    """Those of the refusal or the notes."""
    content_hash: str = ""
    is_empty: bool = False
    replaces: bool = False
    change: int | None = None
    """Its number, once it is stored."""
    missing: list[str] = []
    helpful: list[str] = []
    """What would narrow the forecasts' ranges."""


class State(BaseModel):
    names: list[str]
    headers: list[str] = []
    answers: dict[str, str]
    """By the names of the form's controls."""
    asked: list[Question] = []
    """Every question so far, so that an answer can still be changed."""
    outcome: Outcome = Outcome()


@dataclass(frozen=True)
class Upload:
    folder: Path

    @property
    def token(self) -> str:
        return self.folder.name.partition("-")[2]

    @property
    def files(self) -> Path:
        return self.folder / "files"

    def paths(self) -> list[Path]:
        """The files to import, without those that are read along with another, such as a .dbf."""
        files = {path.name.lower(): path for path in sorted(self.files.iterdir())}
        parts = {
            name.rpartition(".")[0] + ending
            for name in files
            for ending in (*_SHAPEFILE_EXTRAS * name.endswith(".shp"), DEERE_SUFFIX.lower())
        }
        for leader, others in _LEADING_FILES.items():
            parts |= {name for name in files if leader in files and re.fullmatch(others, name)} - {leader}
        return [path for name, path in files.items() if name not in parts]

    def own_words(self, message: str) -> str:
        """A message with the files under the names that the user knows."""
        return message.replace(f"{self.files}/", "").replace(str(self.files), "the upload")

    def refused(self, error: InputError) -> Outcome:
        message = Message.of(error)
        return Outcome(refusal=self.own_words(message.page), questions=list(message.questions))

    def state(self) -> State:
        return State.model_validate_json((self.folder / "state.json").read_bytes())

    def save(self, state: State) -> None:
        state.asked = list(dict.fromkeys([*state.outcome.questions, *state.asked]))
        draft = self.folder / "draft.json"
        draft.write_text(state.model_dump_json(), encoding="utf-8")
        draft.replace(self.folder / "state.json")

    @contextmanager
    def locked(self) -> Iterator[State]:
        """The state, while any other request for this upload waits."""
        with (self.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield self.state()

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class Uploads:
    """One account's uploads for one page. Opening them clears away everyone's expired ones."""

    def __init__(self, visitor: Visitor, page: str = "import") -> None:
        assert visitor.account
        self._root, self._prefix = visitor.workspace.home / "uploads", f"{page}{visitor.account.id}-"
        self._root.mkdir(mode=0o700, exist_ok=True)
        self._own: list[Upload] = []
        for changed_at, folder in sorted(self._folders(), reverse=True):
            if changed_at < time.time() - LIFETIME_S:
                Upload(folder).remove()
            elif folder.name.startswith(self._prefix):
                self._own.append(Upload(folder))

    def _folders(self) -> Iterator[tuple[float, Path]]:
        for folder in self._root.iterdir():
            with suppress(FileNotFoundError):  # Another request has just removed it.
                yield folder.stat().st_mtime, folder

    def new(self) -> Upload:
        for upload in self._own[MOST_WAITING - 1 :]:
            upload.remove()
        upload = Upload(self._root / f"{self._prefix}{secrets.token_hex(16)}")
        upload.files.mkdir(parents=True)
        return upload

    def ready(self) -> list[Upload]:
        """Those that have arrived whole, newest first."""
        return [upload for upload in self._own if (upload.folder / "state.json").exists()]

    def find(self, token: str) -> Upload:
        for upload in self.ready():
            if upload.token == token:
                return upload
        raise HTTPException(404, "There is no such upload. One that is left for a day is deleted.")
