import io

import numpy as np
import pytest
from PIL import Image

from lat.pipeline.io import images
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
