"""A picture as every front end shows it alike: still, upright, opaque, in sRGB and no larger than a screen."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps
from PIL import ImageCms

from gazekit.errors import GazekitError
from gazekit.video.images import IMAGE_SUFFIXES, opened_image

PICTURE_SUFFIXES = IMAGE_SUFFIXES | {".gif", ".jfif"}
MAX_SHOWN_PX = 3840
_PHOTOGRAPHS = ("JPEG", "MPO", "AVIF", "HEIF")
_SCREEN_GAMMA = 2.2
_TIFF_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0
_SAVE_AGAIN = "Save it as an 8-bit PNG in sRGB that looks as you want it."


def shown_size(path: Path) -> tuple[int, int]:
    """Its own width and height, upright. The whole file is decoded, so that one that can't be shown is refused."""
    with _opened_still(path) as image:
        return _upright_in_srgb(image, path).size


def for_showing(path: Path, background: str) -> tuple[str, bytes]:
    """The suffix and the content of the file that the front ends get."""
    with _opened_still(path) as image:
        suffix = ".jpg" if image.format in _PHOTOGRAPHS else ".png"
        if _is_ready(image):
            return suffix, path.read_bytes()
        upright, content = _upright_in_srgb(image, path), io.BytesIO()
        shown = PIL.Image.new("RGBA", upright.size, background)
        shown.alpha_composite(upright)
        shown.thumbnail((MAX_SHOWN_PX, MAX_SHOWN_PX), PIL.Image.Resampling.LANCZOS)
        shown.convert("RGB").save(content, "JPEG" if suffix == ".jpg" else "PNG", quality=95, subsampling=0)
        return suffix, content.getvalue()


@contextmanager
def _opened_still(path: Path) -> Iterator[PIL.Image.Image]:
    with opened_image(path, ("GIF",)) as image:
        # A photograph's further frames are its previews and depth maps.
        if getattr(image, "is_animated", False) and image.format not in ("MPO", "HEIF"):
            raise GazekitError(f"{path} has several frames, and a trial shows a still picture. Save one frame as PNG.")
        yield image


def _is_ready(image: PIL.Image.Image) -> bool:
    is_plain = image.format in ("JPEG", "PNG") and image.mode in ("RGB", "L") and not image.has_transparency_data
    has_own_colours = image.info.get("icc_profile") or _own_gamma(image)
    return is_plain and not has_own_colours and not image.getexif() and max(image.size) <= MAX_SHOWN_PX


def _upright_in_srgb(image: PIL.Image.Image, path: Path) -> PIL.Image.Image:
    """RGBA, with 8 bits a channel."""
    upright = PIL.ImageOps.exif_transpose(image)
    if upright.mode.startswith(("I", "F")):
        is_inverted = getattr(image, "tag_v2", {}).get(_TIFF_PHOTOMETRIC) == _WHITE_IS_ZERO
        upright = _with_eight_bits(upright, path)
        upright = PIL.ImageOps.invert(upright) if is_inverted else upright
    shown = upright.convert("RGBA")
    if profile := image.info.get("icc_profile"):
        colours = _from_profile(upright, profile, path)
    elif gamma := _own_gamma(image):
        colours = shown.convert("RGB").point(lambda level: round(255 * (level / 255) ** (1 / (gamma * _SCREEN_GAMMA))))
    else:
        return shown
    colours.putalpha(shown.getchannel("A"))
    return colours


def _with_eight_bits(grey: PIL.Image.Image, path: Path) -> PIL.Image.Image:
    """Such a file does not say which level is white, so its levels must fit one of the usual ranges."""
    levels = np.asarray(grey, np.float32)
    darkest, brightest = float(levels.min()), float(levels.max())
    if brightest <= 1 and grey.mode == "F":
        white = 1
    elif brightest <= 255 and not grey.mode.startswith("I;16"):
        white = 255
    else:
        white = 65535
    is_nearly_black = 0 < brightest < white / 15 and white > 1  # as a camera's 12 bits are among 16
    if is_nearly_black or not 0 <= darkest <= brightest <= white:
        raise GazekitError(
            f"{path} has levels from {darkest:g} to {brightest:g}, which does not tell what is black and what is "
            f"white. {_SAVE_AGAIN}"
        )
    return PIL.Image.fromarray((levels * (255 / white)).round().astype(np.uint8))


def _from_profile(image: PIL.Image.Image, content: bytes, path: Path) -> PIL.Image.Image:
    try:
        profile = ImageCms.getOpenProfile(io.BytesIO(content))
        mode = {"GRAY": "L", "CMYK": "CMYK", "Lab": "LAB"}.get(profile.profile.xcolor_space.strip(), "RGB")
        converted = ImageCms.profileToProfile(
            image.convert(mode), profile, ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    except ImageCms.PyCMSError as error:
        raise GazekitError(f"{path} has a colour profile that can't be read. {_SAVE_AGAIN}") from error
    assert converted is not None
    return converted


def _own_gamma(image: PIL.Image.Image) -> float | None:
    """That of a PNG, where it differs from a screen's."""
    gamma = None if "srgb" in image.info else image.info.get("gamma")
    return gamma if gamma and abs(gamma * _SCREEN_GAMMA - 1) > 0.01 else None
