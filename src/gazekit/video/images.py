"""Still images: read within limits, upright and with square pixels; and listed, encoded and decoded."""

import hashlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Image
from gazekit.ordering import natural_key
from gazekit.video.pixel_shape import PixelShape, with_square_pixels

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".heic", ".heif", ".hif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
)
MAX_IMAGE_BYTES = 200_000_000
MAX_IMAGE_PIXELS = 80_000_000
JPEG_QUALITY = 92
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF", "HEIF")
_NOT_IN_OPENCV = ("AVIF", "HEIF")


class UnreadableImageError(GazekitError):
    """An image file is missing, cut or garbled, or is no image."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)

    def __str__(self) -> str:
        kinds = "JPEG, PNG, HEIC, AVIF, BMP, TIFF or WebP"
        return f"{self.args[0]} is missing, broken or no {kinds} image. Replace or remove it."


def check_image(path: Path) -> PixelShape:
    """Refuses, from its header alone, a file that is no image or is past the limits."""
    with opened_image(path) as image:
        return _pixel_shape(image)


def read_image(path: Path) -> Image:
    """(height, width, 3) BGR, turned as its metadata says. Grey, 16-bit and transparent images are converted."""
    with opened_image(path) as image:
        if image.format in _NOT_IN_OPENCV:
            return cv2.cvtColor(np.asarray(PIL.ImageOps.exif_transpose(image).convert("RGB")), cv2.COLOR_RGB2BGR)
        shape = _pixel_shape(image)
    image_bgr = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    if image_bgr is None:
        raise UnreadableImageError(path)
    if shape.is_square or image_bgr.shape[1] == shape.stored_px[0]:
        return with_square_pixels(image_bgr, shape.aspect)
    return cv2.transpose(with_square_pixels(cv2.transpose(image_bgr), shape.aspect))  # it was turned on its side


@contextmanager
def opened_image(path: Path, more_formats: tuple[str, ...] = ()) -> Iterator[PIL.Image.Image]:
    """A failure to decode it, also within the block, is reported as an unreadable image."""
    _register_heif()
    too_large = GazekitError(
        f"{path} is past the limit for an image: {MAX_IMAGE_PIXELS // 10**6} megapixels and "
        f"{MAX_IMAGE_BYTES // 10**6} MB. Scale it down."
    )
    try:
        if path.stat().st_size > MAX_IMAGE_BYTES:
            raise too_large
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(path, formats=_FORMATS + more_formats) as image:
            if _pixel_shape(image).most_pixels > MAX_IMAGE_PIXELS:
                raise too_large
            yield image
    except PIL.Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError, EOFError, SyntaxError, RuntimeError) as error:  # libheif's failures take all of these
        raise UnreadableImageError(path) from error


@cache
def _register_heif() -> None:
    """Late, so that commands that open no image don't load libheif."""
    from pillow_heif import register_heif_opener

    register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def _pixel_shape(image: PIL.Image.Image) -> PixelShape:
    """Frames that FFmpeg has saved from a video keep its pixels' shape, as a density without a unit."""
    density = image.info.get("jfif_density") if image.info.get("jfif_unit") == 0 else image.info.get("aspect")
    across, down = density if density and all(density) else (1, 1)
    return PixelShape(image.size, across / down)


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


def picture_hash(image: Image) -> str:
    """The same for the same pixels, whatever file holds them. Some rows are enough, since no two frames share them."""
    rows = np.ascontiguousarray(image[:: max(1, len(image) // 64)])
    return hashlib.sha256(rows.data).hexdigest()[:16]
