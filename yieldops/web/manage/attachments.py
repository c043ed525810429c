"""Files that are written for one download."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from fastapi.responses import StreamingResponse

from yieldops.common.hints import page_text
from yieldops.config.settings import Config
from yieldops.errors import InputError

FORMATS = {
    "xlsx": "Excel",
    "csv": "CSV",
    "gpkg": "GeoPackage, with outlines",
    "geojson": "GeoJSON, with outlines",
    "parquet": "Parquet",
}
CHUNK_BYTES = 1 << 20


def attachment(config: Config, name: str, write: Callable[[Path], object]) -> StreamingResponse:
    """Send the file that `write` makes. It is deleted once open, so a broken download leaves nothing."""
    with TemporaryDirectory(prefix="yieldops-") as folder:
        path = Path(folder) / f"{'simulated-' * config.simulated}{name}"
        try:
            write(path)
        except InputError as error:
            raise InputError(page_text(error).replace(f"{folder}/", "")) from error
        headers = {
            "content-disposition": f'attachment; filename="{path.name}"',
            "content-length": str(path.stat().st_size),
        }
        return StreamingResponse(_chunks(path.open("rb")), 200, headers, "application/octet-stream")


def _chunks(stream: BinaryIO) -> Iterator[bytes]:
    with stream:
        while chunk := stream.read(CHUNK_BYTES):
            yield chunk
