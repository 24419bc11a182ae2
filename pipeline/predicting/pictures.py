"""Reading the picture that a user asks about."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

from ..io.images import DECODE_ERRORS, decode_image
from ..runtime.errors import LatError

Picture = str | int | Path | Image.Image  # with a store, it is an image's name or id


class UnreadableImage(LatError):
    pass


def picture_name(image: Picture) -> str:
    return "the image" if isinstance(image, Image.Image) else str(image)


def image_bytes(image: Picture) -> bytes:
    if not isinstance(image, Image.Image):
        if not (path := Path(str(image))).is_file():
            raise UnreadableImage(f"{path} is not a file.")
        return path.read_bytes()
    image.save(data := io.BytesIO(), "TIFF" if image.mode == "CMYK" else "PNG", exif=image.getexif(), compress_level=0)
    return data.getvalue()


def open_picture(image: Picture) -> Image.Image:
    with reading(image):
        return decode_image(image_bytes(image))


@contextmanager
def reading(image: Picture) -> Iterator[None]:
    """Turns the errors of the image decoders into one that names the picture."""
    try:
        yield
    except DECODE_ERRORS as error:
        raise UnreadableImage(f"{picture_name(image)} can't be read: {error}.") from None
