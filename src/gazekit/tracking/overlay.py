"""A video of the frames, each with its gaze: lines from the eyes, and a dot on a small screen in the corner."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import cv2
import numpy as np

from gazekit.face.normalization import gaze_in_camera
from gazekit.geometry.arrays import Floats, Image
from gazekit.storage import staged
from gazekit.tracking.gaze import Gaze
from gazekit.tracking.outputs import MARK
from gazekit.tracking.predictor import Predictor
from gazekit.tracking.smoothing import FixationFilter
from gazekit.video.encoder import MAX_GAP_NS, Encoder

SHORTENED_GAP_NS = 10**9
"""Stands for a pause that is longer than a video can hold."""
LINE_MM = 120
INSET_SHARE = 0.28
_BLUE_BGR, _PAPER_BGR, _INK_BGR = (232, 98, 47), (247, 244, 243), (48, 34, 27)


@contextmanager
def overlay_video(path: Path, predictor: Predictor) -> Iterator[Callable[[Image, Gaze], None]]:
    """Gives a function to call with each frame, right after the predictor has seen it."""
    with staged(path) as aside, ExitStack() as stack:
        encoder, smooth, last_ns, cut_ns = None, FixationFilter(), -1000, 0

        def draw(frame_bgr: Image, gaze: Gaze) -> None:
            nonlocal encoder, last_ns, cut_ns
            if encoder and (gap_ns := (gaze.time_ns or 0) - cut_ns - last_ns) > MAX_GAP_NS:
                cut_ns += gap_ns - SHORTENED_GAP_NS
            encoder = encoder or stack.enter_context(
                closing(Encoder(aside, (frame_bgr.shape[1], frame_bgr.shape[0]), 23, MARK))
            )
            last_ns = max((gaze.time_ns or 0) - cut_ns, last_ns + 1000)
            encoder.write(with_gaze(frame_bgr, smooth(gaze), predictor), last_ns)

        yield draw


def with_gaze(frame_bgr: Image, gaze: Gaze, predictor: Predictor) -> Image:
    """A copy of the frame that the predictor saw last, drawn on."""
    picture = cv2.flip(frame_bgr, 1) if predictor.device.camera.mirrored else frame_bgr.copy()
    height, width = picture.shape[:2]
    unit_px = max(1, round(max(width, height) / 500))
    if predictor.face and (observation := predictor.observation) and gaze.point_px:
        direction = gaze_in_camera(observation.normalized_from_camera, np.array([gaze.pitch_rad, gaze.yaw_rad]))
        start_px, end_px = predictor.lens_for((width, height)).project(
            observation.origin_camera_mm + np.outer([0, LINE_MM], direction)
        )
        for eye_px in predictor.face.irises_px[list(predictor.eyes_seen), 0]:
            cv2.arrowedLine(
                picture, _whole(eye_px), _whole(eye_px + end_px - start_px), _BLUE_BGR, unit_px, cv2.LINE_AA, 0, 0.2
            )

    screen_px, margin_px = np.array(predictor.screen.size_px), 6 * unit_px
    scale = INSET_SHARE * min(width / screen_px[0], height / screen_px[1])
    corners = (margin_px, margin_px), _whole(margin_px + scale * screen_px)
    cv2.rectangle(picture, *corners, _PAPER_BGR, cv2.FILLED)
    cv2.rectangle(picture, *corners, _INK_BGR, unit_px)
    if gaze.point_px:
        dot_px = margin_px + scale * np.clip(gaze.point_px, 0, screen_px)
        cv2.circle(picture, _whole(dot_px), 4 * unit_px, _BLUE_BGR, cv2.FILLED, cv2.LINE_AA)
    else:
        words, place = gaze.status.replace("_", " "), (2 * margin_px, 3 * margin_px)
        cv2.putText(picture, words, place, cv2.FONT_HERSHEY_SIMPLEX, 0.35 * unit_px, _INK_BGR, 1, cv2.LINE_AA)
    return picture


def _whole(point_px: Floats) -> tuple[int, int]:
    return round(point_px[0]), round(point_px[1])
