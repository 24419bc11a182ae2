import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from lat.pipeline.io import images
from lat.pipeline.io.image_files import is_image, list_images
from lat.pipeline.io.images import decode_image

GREY = np.arange(0, 240, 10, dtype=np.uint8).reshape(4, 6)


def decoded(image, kind="PNG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return np.array(decode_image(buffer.getvalue()))


@pytest.mark.parametrize(
    ("mode", "kind"), [("L", "PNG"), ("P", "PNG"), ("RGBA", "PNG"), ("LA", "PNG"), ("CMYK", "TIFF")]
)
def test_every_mode_gives_the_same_rgb(mode, kind):
    np.testing.assert_array_equal(decoded(Image.fromarray(GREY).convert(mode), kind), np.dstack([GREY] * 3))


@pytest.mark.parametrize(("mode", "kind"), [("RGB", "WEBP"), ("RGBA", "WEBP"), ("CMYK", "JPEG"), ("L", "JPEG")])
def test_lossy_formats_give_nearly_the_same_rgb(mode, kind):
    np.testing.assert_allclose(
        decoded(Image.fromarray(GREY).convert(mode), kind, quality=100), np.dstack([GREY] * 3), atol=4
    )


def test_sixteen_bits_are_scaled_not_clipped():
    np.testing.assert_array_equal(decoded(Image.fromarray(GREY.astype(np.uint16) * 257))[..., 0], GREY)


def test_transparency_shows_white():
    assert (decoded(Image.new("RGBA", (2, 2), (9, 9, 9, 0))) == 255).all()


def test_exif_rotation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6  # to be shown a quarter turn clockwise
    np.testing.assert_array_equal(decoded(Image.fromarray(GREY), exif=exif)[..., 0], np.rot90(GREY, -1))


def test_too_many_pixels_are_refused(monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 23)
    with pytest.raises(ValueError, match="6x4 is over the limit"):
        decoded(Image.fromarray(GREY))


@pytest.mark.parametrize(("name", "kind"), [("a.avif", "AVIF"), ("a.JFIF", "JPEG"), ("a.jp2", "JPEG2000")])
def test_other_formats_of_photographs_are_found_and_read(tmp_path, name, kind, capsys):
    Image.new("RGB", (32, 16), (200, 30, 30)).save(tmp_path / name, kind)
    (tmp_path / "b.cr2").write_bytes(b"raw")
    assert list_images(tmp_path) == [name]
    assert "b.cr2" in capsys.readouterr().err
    np.testing.assert_allclose(
        decode_image((tmp_path / name).read_bytes()), np.full((16, 32, 3), (200, 30, 30)), atol=4
    )


def test_a_heic_photograph_is_turned_upright_once():
    """The file has a red left half and a blue right half, and asks for a quarter turn clockwise."""
    path = Path(__file__).parent / "fixtures/turned.heic"
    pixels = np.array(decode_image(path.read_bytes()))
    assert (is_image(path.name), pixels.shape) == (True, (64, 32, 3))
    np.testing.assert_allclose(pixels[[5, -5], 16], [(200, 30, 30), (30, 30, 200)], atol=8)
    with pytest.raises(images.DECODE_ERRORS):
        decode_image(path.read_bytes()[:-40])
