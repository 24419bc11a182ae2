"""Reading the picture that a user asks about."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from ..io.images import DECODE_ERRORS, decode_image
from ..runtime.errors import LatError

Pixels = Image.Image | np.ndarray
Picture = str | int | Path | Pixels  # with a store, it is an image's name or id


class UnreadableImage(LatError):
    pass


def picture_name(image: Picture) -> str:
    return "the image" if isinstance(image, Pixels) else str(image)


def image_bytes(image: Picture) -> bytes:
    if isinstance(image, np.ndarray):
        image = _from_array(image)
    if not isinstance(image, Image.Image):
        if not (path := Path(str(image))).is_file():
            raise UnreadableImage(f"{path} is not a file.")
        return path.read_bytes()
    image.save(data := io.BytesIO(), "TIFF" if image.mode == "CMYK" else "PNG", exif=image.getexif(), compress_level=0)
    return data.getvalue()


def _from_array(array: np.ndarray) -> Image.Image:
    is_grey = array.ndim == 2 or array.shape[2:] == (1,)
    if not array.size or not (is_grey or array.shape[2:] in ((3,), (4,))):
        raise UnreadableImage(
            f"The array has the shape {array.shape}. An image is (height, width, 3) in RGB order, or grey or RGBA."
        )
    if np.issubdtype(array.dtype, np.floating) and array.min() >= 0 and array.max() <= 1:
        array = (array * 255).round().astype(np.uint8)
    if array.dtype != np.uint8:
        raise UnreadableImage(f"The array must hold uint8, or floats from 0 to 1. Convert its {array.dtype} values.")
    return Image.fromarray(array.reshape(array.shape[:2]) if is_grey else array)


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
