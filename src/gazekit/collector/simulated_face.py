"""A cartoon face in 3D whose irises sit on eyeballs, so that they really point at what it looks at.

The head's frame has the camera's axes when it faces the camera, with its origin between the eyes, in mm.
"""

import cv2
import numpy as np

from gazekit.geometry.arrays import Floats, Image
from gazekit.geometry.camera import Intrinsics

EYEBALL_RADIUS_MM, IRIS_RADIUS_MM, PUPIL_RADIUS_MM = 12.0, 5.9, 2.3
HALF_EYE_DISTANCE_MM = 31.5
_SUBPIXEL_BITS = 4
_TURN = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_SKINS_BGR = ((160, 190, 232), (135, 172, 220), (115, 152, 202), (172, 198, 238))
_IRISES_BGR = ((45, 70, 105), (120, 90, 55), (60, 95, 70))

Colour = tuple[float, ...]


def _oval(x: float, y: float, z: float, half_width: float, half_height: float, bend: float = 0) -> Floats:
    """(N, 3). `bend` lowers its two ends."""
    across, down = np.cos(_TURN), np.sin(_TURN)
    return np.column_stack([x + half_width * across, y + half_height * down + bend * across**2, np.full(len(_TURN), z)])


class CartoonFace:
    def __init__(self, rng: np.random.Generator) -> None:
        skin: Colour = _SKINS_BGR[rng.integers(len(_SKINS_BGR))]
        self._iris: Colour = _IRISES_BGR[rng.integers(len(_IRISES_BGR))]
        hair, shade, deep = (38, 48, 70), tuple(0.86 * c for c in skin), tuple(0.5 * c for c in skin)
        self._patches: list[tuple[Floats, Colour]] = [
            (_oval(0, 450, 70, 230, 310), (140, 95, 60)),
            (_oval(0, 115, 60, 42, 55), shade),
            (_oval(0, -25, 50, 84, 92), hair),
            *((_oval(side * 75, 18, 55, 10, 24), shade) for side in (-1, 1)),
            (_oval(0, 18, 22, 70, 98), skin),
            (_oval(0, -72, 18, 54, 15, 14), hair),
            *((_oval(side * 33, -21, -5, 20, 3, 4), hair) for side in (-1, 1)),
            *((_oval(side * HALF_EYE_DISTANCE_MM, -1, 0, 19, 11), shade) for side in (-1, 1)),
            (_oval(0, 24, -14, 6, 20), shade),
            (_oval(0, 39, -16, 16, 8), shade),
            (_oval(0, 34, -24, 7, 7), skin),
            *((_oval(side * 8, 43, -16, 4, 2.2), deep) for side in (-1, 1)),
            (_oval(0, 71, -8, 25, 7.5, -3), (105, 105, 190)),
            (_oval(0, 71, -8, 24, 1, -3), (50, 50, 100)),
        ]

    def draw(self, lens: Intrinsics, camera_from_head: Floats, head_camera_mm: Floats, look_camera_mm: Floats) -> Image:
        """A BGR frame of the head at this place and (3, 3) rotation, with both eyes on the point `look_camera_mm`."""

        def project(points_head_mm: Floats) -> Floats:
            return lens.project(points_head_mm @ camera_from_head.T + head_camera_mm)

        frame = np.empty((lens.size_px[1], lens.size_px[0], 3), np.uint8)
        cv2.rectangle(frame, (0, 0), lens.size_px, (214, 208, 200), cv2.FILLED)
        for points, colour in self._patches:
            _fill(frame, project(points), colour)
        look_head_mm = (look_camera_mm - head_camera_mm) @ camera_from_head
        for x in (-HALF_EYE_DISTANCE_MM, HALF_EYE_DISTANCE_MM):
            centre = np.array([x, 0, EYEBALL_RADIUS_MM - 3])
            discs = [project(_disc(centre, look_head_mm, radius)) for radius in (IRIS_RADIUS_MM, PUPIL_RADIUS_MM)]
            lids = _oval(x, 0, -2, 14.5, 6.5)
            lids[:, 1] *= np.abs(np.sin(_TURN)) ** 0.4
            self._draw_eye(frame, project(lids), *discs)
        return frame

    def _draw_eye(self, frame: Image, lids_px: Floats, iris_px: Floats, pupil_px: Floats) -> None:
        """Drawn large and scaled down, since an iris moves by fractions of a pixel."""
        corner = np.floor(lids_px.min(axis=0)).astype(int).clip(2) - 2
        far = np.ceil(lids_px.max(axis=0)).astype(int).clip(0) + 3
        region, zoom = frame[corner[1] : far[1], corner[0] : far[0]], 4
        if not region.size:
            return
        lids, iris, pupil = ((points - corner + 0.5) * zoom - 0.5 for points in (lids_px, iris_px, pupil_px))
        large = cv2.resize(region, None, fx=zoom, fy=zoom)
        ball, opening = np.full_like(large, 238), np.zeros(large.shape[:2], np.uint8)
        _fill(ball, iris, self._iris)
        _fill(ball, pupil, (15, 15, 15))
        _fill(opening, lids, (255,))
        lashes = max(1, round(np.ptp(lids[:, 0]) / 16))
        cv2.polylines(large, [_fixed_point(lids)], True, (40, 45, 65), lashes, cv2.LINE_AA, _SUBPIXEL_BITS)
        cv2.copyTo(ball, opening, large)
        region[:] = cv2.resize(large, region.shape[1::-1], interpolation=cv2.INTER_AREA)


def _disc(eyeball_mm: Floats, look_mm: Floats, radius_mm: float) -> Floats:
    """(N, 3): the circle on the eyeball around its axis."""
    axis = (look_mm - eyeball_mm) / np.linalg.norm(look_mm - eyeball_mm)
    across = np.array([axis[2], 0, -axis[0]]) / np.hypot(axis[0], axis[2])
    rim = np.outer(np.cos(_TURN), across) + np.outer(np.sin(_TURN), np.cross(axis, across))
    return np.asarray(eyeball_mm + np.sqrt(EYEBALL_RADIUS_MM**2 - radius_mm**2) * axis + radius_mm * rim)


def _fill(image: Image, points_px: Floats, colour: Colour) -> None:
    cv2.fillPoly(image, [_fixed_point(points_px)], colour, cv2.LINE_AA, _SUBPIXEL_BITS)


def _fixed_point(points_px: Floats) -> Image:
    return np.asarray(np.round(points_px * 2**_SUBPIXEL_BITS), np.int32)
