"""BlazeFace: where in a frame there may be faces. The face mesh has the last word on each."""

import math
from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np

from gazekit.face.landmarkers.litert import Network, Square
from gazekit.geometry.arrays import Image

MIN_SCORE = 0.4
MESH_MARGIN = 1.5
"""The face mesh was trained on squares this much larger than the face."""
AROUND_MARGIN = 2.2
TILE_SHARE = 0.4
"""A tile's side as a share of the frame's long side. A face must be about a twelfth of a tile to be found."""


class _BlazeFace:
    def __init__(self, file_name: str, grids: list[tuple[int, int]]) -> None:
        """`grids` has the cells a side and the anchors a cell of each output layer."""
        self._network = Network(file_name, lowest_input=-1)
        centres = [np.repeat((np.argwhere(np.ones((n, n)))[:, ::-1] + 0.5) / n, count, axis=0) for n, count in grids]
        self._anchors_px = np.concatenate(centres) * self._network.input_px

    def __call__(self, frame_bgr: Image, tile: Square) -> list[Square]:
        """The surest first."""
        offsets, logits = self._network(frame_bgr, tile)
        kept = np.flatnonzero(logits.ravel() > math.log(MIN_SCORE / (1 - MIN_SCORE)))
        offsets, scores = offsets[0, kept], 1 / (1 + np.exp(-logits.ravel()[kept]))
        centres_px, sizes_px = self._anchors_px[kept] + offsets[:, :2], offsets[:, 2:4]
        boxes = np.column_stack([centres_px - sizes_px / 2, sizes_px])
        squares = []
        for index in cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), MIN_SCORE, 0.3):
            x_px, y_px = self._network.in_frame_px(centres_px[index], tile)
            across_x, across_y = offsets[index, 6:8] - offsets[index, 4:6]  # from eye to eye
            side_px = MESH_MARGIN * float(sizes_px[index].max()) * tile.side_px / self._network.input_px
            squares.append(Square(x_px, y_px, side_px, tile.roll_rad + math.atan2(across_y, across_x)))
        return squares


class Detector:
    @cached_property
    def _near(self) -> _BlazeFace:
        return _BlazeFace("face_detection_short_range.tflite", [(16, 2), (8, 6)])

    @cached_property
    def _far(self) -> _BlazeFace:
        return _BlazeFace("face_detection_full_range_sparse.tflite", [(48, 1)])

    def around(self, frame_bgr: Image, square: Square) -> Square | None:
        """The face nearest to where `square` is."""
        found = self._near(frame_bgr, square._replace(side_px=AROUND_MARGIN * square.side_px))
        return min(found, key=lambda other: math.dist(other[:2], square[:2]), default=None)

    def searches(self, frame_bgr: Image) -> Iterator[list[Square]]:
        """What is found in the whole frame; for a caller who goes on, as a face that fills it; then in its tiles."""
        height, width = frame_bgr.shape[:2]
        whole = Square((width - 1) / 2, (height - 1) / 2, max(width, height))
        yield self._near(frame_bgr, whole) + self._far(frame_bgr, whole)
        yield self._near(frame_bgr, whole._replace(side_px=AROUND_MARGIN * whole.side_px))
        tiles = _tiles(width, height, TILE_SHARE * whole.side_px)
        yield [square for tile in tiles for square in self._far(frame_bgr, tile)]


def _tiles(width: int, height: int, side_px: float) -> list[Square]:
    """Squares that cover the frame, and overlap by a fifth or more so that a small face is whole in one."""

    def centres(extent_px: int) -> list[float]:
        count = max(1, math.ceil((extent_px - side_px) / (0.8 * side_px)) + 1)
        return np.linspace(side_px / 2, extent_px - side_px / 2, count).tolist() if count > 1 else [extent_px / 2]

    return [Square(x_px, y_px, side_px) for y_px in centres(height) for x_px in centres(width)]
