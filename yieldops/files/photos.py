"""Photos from phones, made into plain JPEGs of a bounded size."""

import io
from contextlib import suppress
from threading import Lock
from typing import BinaryIO, NamedTuple

from PIL import Image, ImageCms, ImageOps

from yieldops.errors import InputError

LARGEST_MB, MOST_MEGAPIXELS = 20, 64
LONGEST_SIDE, THUMBNAIL_SIDE = 2048, 320
_FORMATS = ("JPEG", "PNG", "WEBP")
_HEIC_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif1")
_ONE_AT_A_TIME = Lock()
"""The largest PNG takes about half a gigabyte to decode."""


class Photo(NamedTuple):
    jpeg: bytes
    thumbnail: bytes


def read_photo(name: str, file: BinaryIO) -> Photo:
    """A photo upright, in sRGB and without any metadata, such as where it was taken."""
    content = file.read(LARGEST_MB * 10**6 + 1)
    if len(content) > LARGEST_MB * 10**6:
        raise InputError(f"{name} is larger than the limit of {LARGEST_MB} MB")
    if content.startswith(_HEIC_BRANDS, 4):
        raise InputError(f"{name} is a HEIC photo; save it as a JPEG, or set the camera to take JPEGs")
    too_large = InputError(f"{name} has more than the limit of {MOST_MEGAPIXELS} megapixels")
    try:
        with _ONE_AT_A_TIME, Image.open(io.BytesIO(content), formats=_FORMATS) as image:
            if image.width * image.height > MOST_MEGAPIXELS * 10**6:
                raise too_large
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE), reducing_gap=1)
            plain = _in_srgb(ImageOps.exif_transpose(image))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_large from None
    except (OSError, ValueError, SyntaxError):
        raise InputError(f"{name} is damaged, or is not a JPEG, PNG or WebP photo") from None
    jpeg = _jpeg(plain)
    plain.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    return Photo(jpeg, _jpeg(plain))


def _in_srgb(image: Image.Image) -> Image.Image:
    """The pixels alone, on white. An iPhone's are in Display P3, and would look dull unconverted."""
    with_alpha = image.convert("RGBA")
    plain = Image.new("RGB", image.size, "white")
    plain.paste(with_alpha, mask=with_alpha)
    if profile := image.info.get("icc_profile"):
        with suppress(ImageCms.PyCMSError):  # A profile that is damaged, or not for RGB.
            ImageCms.profileToProfile(
                plain, io.BytesIO(profile), ImageCms.createProfile("sRGB"), inPlace=True
            )
    return plain


def _jpeg(image: Image.Image) -> bytes:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=85)
    return content.getvalue()
