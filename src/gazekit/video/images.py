"""Still images: read within limits and upright, listed, encoded and decoded."""

import warnings
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Image
from gazekit.ordering import natural_key

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
MAX_IMAGE_BYTES = 200_000_000
MAX_IMAGE_PIXELS = 80_000_000
JPEG_QUALITY = 92
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")


class UnreadableImageError(GazekitError):
    """An image file is missing, cut or garbled, or is no image."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)

    def __str__(self) -> str:
        return f"{self.args[0]} is missing, broken or no JPEG, PNG, BMP, TIFF or WebP image. Replace or remove it."


def check_image(path: Path) -> None:
    """Refuses, from its header alone, a file that is no image or is past the limits."""
    too_large = GazekitError(
        f"{path} is past the limit for an image: {MAX_IMAGE_PIXELS // 10**6} megapixels and "
        f"{MAX_IMAGE_BYTES // 10**6} MB. Scale it down."
    )
    try:
        if path.stat().st_size > MAX_IMAGE_BYTES:
            raise too_large
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(path, formats=_FORMATS) as header:
            if header.width * header.height > MAX_IMAGE_PIXELS:
                raise too_large
    except PIL.Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError) as error:
        raise UnreadableImageError(path) from error


def read_image(path: Path) -> Image:
    """(height, width, 3) BGR, turned as its EXIF data says. Grey, 16-bit and transparent images are converted."""
    check_image(path)
    image_bgr = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    if image_bgr is None:
        raise UnreadableImageError(path)
    return image_bgr


def list_images(folder: Path) -> list[Path]:
    """The images directly in `folder`, with 2.jpg before 10.jpg. Hidden files are left out."""
    paths = (path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES and path.name[0] != ".")
    return sorted(paths, key=lambda path: (natural_key(path.name), path.name))


def encode_jpeg(image: Image, quality: int = JPEG_QUALITY) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def encode_png(image: Image) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def decode_image(encoded: bytes) -> Image:
    """What `encode_jpeg` or `encode_png` was given: grey stays (height, width), and colour is BGR."""
    image = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_UNCHANGED)
    if image is None:
        raise GazekitError("A stored image is damaged. Run: gazekit check")
    return image
