"""Pixels that are not square, as in DV, HDV and DVD video. Frames are stretched sideways, as players do it."""

from typing import NamedTuple

import cv2

from gazekit.geometry.arrays import Image


class PixelShape(NamedTuple):
    stored_px: tuple[int, int]
    """A frame's width and height in the file, before it is turned upright."""
    aspect: float
    """A pixel's width over its height: the sample aspect ratio."""

    @property
    def square_px(self) -> tuple[int, int]:
        return max(1, round(self.stored_px[0] * self.aspect)), self.stored_px[1]

    @property
    def is_square(self) -> bool:
        return self.square_px == self.stored_px

    @property
    def most_pixels(self) -> int:
        return max(self.stored_px[0], self.square_px[0]) * self.stored_px[1]


def with_square_pixels(image: Image, aspect: float) -> Image:
    shape = PixelShape((image.shape[1], image.shape[0]), aspect)
    return image if shape.is_square else cv2.resize(image, shape.square_px, interpolation=cv2.INTER_CUBIC)
