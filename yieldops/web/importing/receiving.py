"""Writes the files of a form to a folder as they arrive, and stops at the first limit that one passes."""

import re
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from fastapi import Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from yieldops.errors import InputError
from yieldops.files import limits
from yieldops.files.table import quoted

FREE_BYTES = 500_000_000
"""What an upload must leave free on the disk, for the database's sake."""
NAME_BYTES = 240
_TEXT_BYTES = 4096
"""Of one part's headers, and of all values that are not files."""
MARKUP_SUFFIXES = (".geojson", ".json", ".kml", ".xml", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


async def receive_files(request: Request, folder: Path) -> dict[str, str]:
    """Save the form's files under their own names, and give its other values."""
    kind, parameters = parse_options_header(request.headers.get("content-type"))
    if kind != b"multipart/form-data" or not parameters.get(b"boundary"):
        raise InputError("no file was sent; choose one first")
    length = request.headers.get("content-length", "")
    limits.enforce("the upload", int(length) if length.isdecimal() else 0, limits.UNPACKED_BYTES, "bytes")
    form = _Form(folder)
    try:
        with form.open_files:
            parser = form.parser(parameters[b"boundary"])
            async for chunk in request.stream():
                form.count(len(chunk))
                await run_in_threadpool(parser.write, chunk)
    except (FormParserError, ClientDisconnect):
        form.is_complete = False
    except OSError as error:
        raise InputError(f"the upload could not be saved: {error.strerror}") from error
    if not form.is_complete:
        raise InputError("the upload was damaged or cut short; send it again")
    if not form.names:
        raise InputError("no file was sent; choose one first")
    return {name: value.decode(errors="replace") for name, value in form.values.items()}


class _Form:
    """The callbacks of the multipart parser."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.open_files = folder, ExitStack()
        self.names: set[str] = set()
        self.values: dict[str, bytearray] = {}
        self.is_complete = False
        self._room = shutil.disk_usage(folder).free - FREE_BYTES
        self._received = self._parts = 0
        self._headers = bytearray()
        self._file: BinaryIO | None = None
        self._name = ""

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": self._add_to_headers,
                "on_header_value": self._add_to_headers,
                "on_header_end": lambda: self._add_to_headers(b"\n", 0, 1),
                "on_headers_finished": self._begin_part,
                "on_part_data": self._write,
                "on_part_end": self.open_files.close,
                "on_end": lambda: setattr(self, "is_complete", True),
            },
        )

    def count(self, size: int) -> None:
        self._received += size
        limits.enforce("the upload", self._received, limits.UNPACKED_BYTES, "bytes")
        if self._received > self._room:
            raise InputError("the server's disk is too full for this upload")

    def _add_to_headers(self, data: bytes, start: int, end: int) -> None:
        self._headers += data[start:end]
        limits.enforce("the upload", len(self._headers), _TEXT_BYTES, "bytes in a header")

    def _begin_part(self) -> None:
        self._parts += 1
        limits.enforce("the upload", self._parts, limits.ARCHIVE_MEMBERS, "files")
        disposition = re.search(rb"^content-disposition(.*)$", self._headers, re.IGNORECASE | re.MULTILINE)
        about = parse_options_header(bytes(disposition[1]) if disposition else None)[1]
        self._headers, self._file = bytearray(), None
        if about.get(b"filename"):
            self._name = self._file_name(about[b"filename"].decode(errors="replace"))
            self._file = self.open_files.enter_context((self.folder / self._name).open("xb"))
        else:
            self._name = about.get(b"name", b"").decode(errors="replace")

    def _file_name(self, sent: str) -> str:
        """Without any folders, so that nothing is written elsewhere."""
        name = "".join(filter(str.isprintable, re.split(r"[/\\]", sent)[-1])).strip()
        if not name.strip(".") or len(name.encode()) > NAME_BYTES:
            raise InputError(f"{quoted(sent)} cannot be used as a file's name; rename it")
        if name.casefold() in self.names:
            raise InputError(f"{name}: two files have this name; rename one, or send them in a zip")
        self.names.add(name.casefold())
        return name

    def _write(self, data: bytes, start: int, end: int) -> None:
        if self._file is None:
            self.values.setdefault(self._name, bytearray()).extend(data[start:end])
            size = sum(len(name) + len(value) for name, value in self.values.items())
            return limits.enforce("the upload", size, _TEXT_BYTES, "bytes of text")
        limit = limits.MARKUP_BYTES if self._name.lower().endswith(MARKUP_SUFFIXES) else limits.FILE_BYTES
        if self._file.tell() + end - start > limit:
            raise InputError(f"{self._name}: it is over the limit of {limit:,} bytes")
        self._file.write(data[start:end])
