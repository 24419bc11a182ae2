"""Decoding image files."""

import io
import warnings
from pathlib import Path

import numpy as np
import pi_heif
from PIL import Image, ImageOps

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "HEIF", "JPEG2000", "PPM")
MAX_PIXELS = 100_000_000
# Pillow's decoders report damage as any of these.
DECODE_ERRORS = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)

pi_heif.register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS refuses them instead


def channels_first(image: Image.Image) -> np.ndarray:
    """A writable (3, height, width) view of an RGB image's pixels."""
    return np.array(image).transpose(2, 0, 1)


def open_image(source: Path | io.BytesIO) -> Image.Image:
    """Reads only the header."""
    try:
        image = Image.open(source, formats=FORMATS)
    except Image.UnidentifiedImageError:
        raise ValueError(f"not one of {', '.join(FORMATS)}") from None
    except RuntimeError as error:  # from the AVIF and HEIF decoders
        raise ValueError(error) from None
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise ValueError(f"{image.width}x{image.height} is over the limit of {MAX_PIXELS:,} pixels")
    return image


def decode_image(data: bytes) -> Image.Image:
    """Gives 8-bit RGB, rotated by its EXIF tag, and white where it was transparent. Boxes refer to this image."""
    try:
        image = ImageOps.exif_transpose(open_image(io.BytesIO(data)))
    except RuntimeError as error:  # as in `open_image`
        raise ValueError(error) from None
    if image.mode.startswith("I;16"):  # converting would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode in ("I", "F"):
        raise ValueError("32-bit pixels have no set range; save it with 8 or 16 bits")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
