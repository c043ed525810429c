"""Fetch only the first rows of a GeoTIFF's block. GDAL always fetches whole blocks.

A DEFLATE stream can be decoded up to any point, so those rows lie in the first part of the block's bytes.
Whatever is unusual or fails here is left to GDAL, with its retries and its messages.
"""

from contextlib import suppress
from functools import cache
from threading import Lock

import httpx
import numpy as np
import rasterio
from isal import isal_zlib

LEAST_SAVING_BYTES = 30_000
SLACK_BYTES = 4_000
"""Rows do not all compress alike. A little more is asked for, so that a second request is seldom needed."""
TIMEOUT = httpx.Timeout(30, connect=10)
_INFLATE_ERROR: type[Exception] = isal_zlib.error  # type: ignore[assignment]  # Its stub says an instance.

_fetched_bytes, _counting = 0, Lock()


def count_bytes(size: int) -> None:
    global _fetched_bytes
    with _counting:
        _fetched_bytes += size


def fetched_bytes() -> int:
    """The bytes of imagery that this process has fetched."""
    return _fetched_bytes


@cache
def _client() -> httpx.Client:
    headers = {"User-Agent": "yieldops", "Accept-Encoding": "identity"}
    limits = httpx.Limits(max_keepalive_connections=64, keepalive_expiry=30)
    return httpx.Client(timeout=TIMEOUT, limits=limits, follow_redirects=True, headers=headers)


class BlockFile:
    """The blocks of one image, or of one of its overviews, in a file on the web. Thread-safe."""

    def __init__(self, url: str, dataset: rasterio.DatasetReader, layer: int) -> None:
        self._url, self._dataset, self._layer = url, dataset, layer
        self.block: tuple[int, int] = dataset.block_shapes[layer - 1]
        self._dtype = np.dtype(dataset.dtypes[layer - 1])
        structure = dataset.tags(ns="IMAGE_STRUCTURE") | dataset.tags(layer, ns="IMAGE_STRUCTURE")
        self._bits = int(structure.get("NBITS", 8 * self._dtype.itemsize))
        self._predictor = int(structure.get("PREDICTOR", 1))
        is_packed = self._bits != 8 * self._dtype.itemsize
        self._usable = (
            structure.get("COMPRESSION") == "DEFLATE"
            and dataset.count == 1
            and self._dtype.kind in "uif"
            and (not is_packed or (self._dtype == np.uint16 and self._predictor == 1))
        )
        self._is_checked, self._checking = False, Lock()
        self._places: dict[tuple[int, int], tuple[int, int]] = {}
        self._fetched: dict[tuple[int, int], bytes] = {}
        self._counted: set[tuple[int, int]] = set()

    def locate(self, down: int, across: int) -> None:
        """Look a block up in the file's index. Unlike the rest, this must not run beside other reads."""
        offset, size = (
            int(self._dataset.get_tag_item(f"BLOCK_{name}_{across}_{down}", "TIFF", self._layer) or 0)
            for name in ("OFFSET", "SIZE")
        )
        self._places[down, across] = offset, size

    def first_rows(self, down: int, across: int, rows: int) -> np.ndarray | None:
        """The first rows of a located block, at its full width. None if it is to be fetched whole."""
        size = self._places[down, across][1]
        if self._usable and size * (1 - rows / self.block[0]) > max(LEAST_SAVING_BYTES, size / 10):
            with suppress(httpx.HTTPError, httpx.InvalidURL, _INFLATE_ERROR, ValueError):
                if self._is_little_endian():
                    return self._numbers(self._inflate((down, across), rows), rows)
            self._usable = False
        if (down, across) not in self._counted:
            self._counted.add((down, across))
            count_bytes(size)
        return None

    def _is_little_endian(self) -> bool:
        with self._checking:
            self._is_checked = self._is_checked or self._fetch(0, 2) == b"II"
        return self._is_checked

    def _inflate(self, block: tuple[int, int], rows: int) -> bytes:
        offset, size = self._places[block]
        row_bytes = -(-self.block[1] * self._bits // 8)
        fetched, wanted = self._fetched.get(block, b""), rows * row_bytes
        stream = isal_zlib.decompressobj()
        inflated = stream.decompress(fetched, wanted)
        while len(inflated) < wanted:
            if len(fetched) == size:
                raise ValueError("the block ends early")
            share = (wanted - len(inflated)) / (self.block[0] * row_bytes - len(inflated))
            rest = size - len(fetched)
            more = min(rest, round(rest * share * (1.5 if fetched else 1.02)) + SLACK_BYTES)
            new = self._fetch(offset + len(fetched), more)
            fetched = self._fetched[block] = fetched + new
            inflated += stream.decompress(new, wanted - len(inflated))
        return inflated

    def _fetch(self, offset: int, size: int) -> bytes:
        last = offset + size - 1
        with _client().stream("GET", self._url, headers={"Range": f"bytes={offset}-{last}"}) as reply:
            is_range = reply.headers.get("Content-Range", "").startswith(f"bytes {offset}-{last}/")
            if reply.status_code != 206 or not is_range or reply.headers.get("Content-Length") != str(size):
                raise ValueError("the reply is not that range")
            content = reply.read()
        count_bytes(size)
        return content

    def _numbers(self, inflated: bytes, rows: int) -> np.ndarray:
        """Undo TIFF's packing of bits, or its predictors for whole numbers (2) and for floats (3)."""
        lines, width = np.frombuffer(inflated, np.uint8).reshape(rows, -1), self._dtype.itemsize
        if self._bits != 8 * width:
            byte, bit = np.divmod(np.arange(self.block[1], dtype=np.uint32) * self._bits, 8)
            high, middle, low = (
                lines.take(byte + n, axis=1, mode="clip").astype(np.uint32) for n in range(3)
            )
            return ((high << 16 | middle << 8 | low) >> (24 - self._bits - bit) & (2**self._bits - 1)).astype(
                "u2"
            )
        if self._predictor == 3:
            planes = lines.cumsum(axis=1, dtype=np.uint8).reshape(rows, width, -1)
            return np.ascontiguousarray(planes.transpose(0, 2, 1)).view(f">f{width}")[..., 0]
        numbers = lines.view(f"<u{width}")
        if self._predictor == 2:
            numbers = numbers.cumsum(axis=1, dtype=numbers.dtype)
        return numbers.view(self._dtype)
