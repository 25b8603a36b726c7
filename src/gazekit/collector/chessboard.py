"""Finds a camera's intrinsics from views of a chessboard."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Floats, Image
from gazekit.progress import Progress
from gazekit.video.camera import Camera, now_ns
from gazekit.video.decoder import Video
from gazekit.video.images import list_images, read_image

MIN_VIEWS, ENOUGH_VIEWS = 6, 20
CAMERA_PATIENCE_NS = 90_000_000_000
MAX_RMS_PX = 1.5
MAX_FOCAL_UNCERTAINTY = 0.02
MIN_TILT_SPREAD_DEG = 20
_MIN_MOVE = 0.02
"""Between two views, as a share of the frame's width."""
_HOW = "Hold a flat board still in each part of the picture, tilted in several ways."


@dataclass(frozen=True)
class Lens:
    keys: dict[str, object]
    """Those of `[camera]` in `device.toml`."""
    views: int
    rms_px: float


def board_pictures(source: str, size_px: tuple[int, int] | None = None) -> Iterator[Image]:
    """From a camera's index, a video or a folder of images."""
    if source.isdecimal():
        with Camera(source, size_px) as camera:
            end_ns = now_ns() + CAMERA_PATIENCE_NS
            while (frame := camera.read()).time_ns < end_ns:
                yield frame.bgr
    elif Path(source).is_dir():
        yield from map(read_image, list_images(Path(source)))
    else:
        video = Video(Path(source))
        numbers = range(0, len(video), max(1, len(video) // 200))
        yield from (frame_bgr for _, frame_bgr in video.frames(numbers) if frame_bgr is not None)


def fit_lens(pictures: Iterable[Image], corners: tuple[int, int], progress: Progress) -> Lens:
    """`corners` counts the inner ones, across and down."""
    views, size_px = _distinct_views(pictures, corners, progress)
    if len(views) < MIN_VIEWS:
        raise GazekitError(
            f"A board of {corners[0]}×{corners[1]} inner corners was found in {len(views)} different views, and "
            f"{MIN_VIEWS} are needed. Count the corners where four squares meet. {_HOW}"
        )
    board = np.array([(x, y, 0) for y in range(corners[1]) for x in range(corners[0])], np.float32)
    rms_px, matrix, distortion, rotations, _, deviations, _, _ = cv2.calibrateCameraExtended(
        [board] * len(views), views, size_px, np.eye(3), np.zeros(5), flags=cv2.CALIB_FIX_K3
    )
    (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
    # Parallel views fit any focal length equally well.
    normals = np.array([cv2.Rodrigues(rotation)[0][:, 2] for rotation in rotations])
    varied = np.abs(normals @ normals.T).min() < np.cos(np.radians(MIN_TILT_SPREAD_DEG))
    if not (varied and rms_px < MAX_RMS_PX and deviations.ravel()[0] < MAX_FOCAL_UNCERTAINTY * fx):
        raise GazekitError(f"These views don't determine the lens (the fit is off by {rms_px:.1f} px). {_HOW}")
    keys: dict[str, object] = {"fx": fx, "fy": fy, "cx": cx, "cy": cy, "distortion": distortion.ravel().tolist()}
    return Lens(keys | {"width_px": size_px[0], "height_px": size_px[1]}, len(views), rms_px)


def _distinct_views(
    pictures: Iterable[Image], corners: tuple[int, int], progress: Progress
) -> tuple[list[Floats], tuple[int, int]]:
    views: list[Floats] = []
    size_px = None
    for picture_bgr in pictures:
        if size_px not in (None, size_px := (picture_bgr.shape[1], picture_bgr.shape[0])):
            raise GazekitError(
                "The chessboard's pictures differ in size. Take them all in the mode that you record in."
            )
        found, points_px = cv2.findChessboardCornersSB(cv2.cvtColor(picture_bgr, cv2.COLOR_BGR2GRAY), corners)
        if found and all(np.abs(points_px - view).mean() > _MIN_MOVE * size_px[0] for view in views):
            views.append(np.asarray(points_px, np.float32))
        progress("Move and tilt the chessboard", len(views), ENOUGH_VIEWS)
        if len(views) == ENOUGH_VIEWS:
            break
    return views, size_px or (0, 0)
