import io

import pytest
from PIL import Image, ImageCms

from tests.web.scouted_farm import assert_upright_and_plain, sideways_photo
from yieldops.errors import InputError
from yieldops.files.photos import read_photo


def saved(image, kind, **options):
    image.save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def read(content):
    return read_photo("photo 1", io.BytesIO(content))


def test_a_large_photo_is_shrunk_and_turned_upright_without_its_metadata():
    photo = read(sideways_photo((4032, 3024)) + b"<script>Secret</script>")
    assert_upright_and_plain(photo.jpeg, (1536, 2048))
    assert_upright_and_plain(photo.thumbnail, (240, 320))


def test_an_iphones_jpeg_with_a_second_picture_inside_gives_the_first():
    image = Image.open(io.BytesIO(sideways_photo()))
    content = saved(
        image, "MPO", exif=image.getexif(), save_all=True, append_images=[Image.new("L", (40, 30))]
    )
    assert Image.open(io.BytesIO(content)).format == "MPO"
    assert_upright_and_plain(read(content).jpeg, (300, 400))


def test_colours_are_converted_from_their_profile():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    for icc, colour in ((swapped, (0, 0, 255)), (b"damaged", (255, 0, 0))):
        photo = read(saved(Image.new("RGB", (8, 8), "red"), "JPEG", icc_profile=icc))
        assert Image.open(io.BytesIO(photo.jpeg)).getpixel((0, 0)) == pytest.approx(colour, abs=20)


@pytest.mark.parametrize(
    ("mode", "kind"), [("RGBA", "PNG"), ("LA", "PNG"), ("RGBA", "WEBP"), ("CMYK", "JPEG")]
)
def test_what_is_transparent_or_has_no_ink_is_white(mode, kind):
    photo = read(saved(Image.new(mode, (4000, 2)), kind))
    assert Image.open(io.BytesIO(photo.thumbnail)).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"\0\0\0\x18ftypheic" + bytes(100), "is a HEIC photo; save it as a JPEG"),
        (lambda: sideways_photo()[:1500], "is damaged"),
        (lambda: saved(Image.new("RGB", (8, 8)), "TIFF"), "is not a JPEG"),
        (lambda: sideways_photo() + bytes(20_000_000), "limit of 20 MB"),
        (lambda: saved(Image.new("1", (9000, 8000)), "PNG"), "limit of 64 megapixels"),
        (lambda: saved(Image.new("1", (10000, 10000)), "PNG"), "limit of 64 megapixels"),
    ],
)
def test_a_bad_photo_is_refused_with_its_cause(content, cause):
    with pytest.raises(InputError, match=f"photo 1 .*{cause}"):
        read(content())
