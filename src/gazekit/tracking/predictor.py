"""From a frame to a point on the screen."""

import statistics
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from gazekit.dataset.quality import BLINK_SHARE, CLOSED_OPENNESS
from gazekit.errors import GazekitError
from gazekit.face.head_pose import fit_head_pose
from gazekit.face.landmarks import Face, open_landmarker
from gazekit.face.normalization import gaze_in_camera, normalize
from gazekit.geometry.arrays import Floats, Image
from gazekit.geometry.camera import Intrinsics
from gazekit.parallel import OneThread
from gazekit.recording.device import Device
from gazekit.tracking.gaze import Gaze
from gazekit.training.inputs import Inputs
from gazekit.training.run import Run

OPENNESS_FRAMES = 90
"""The eyes' usual openness is the median of this many frames."""


class Sighting(NamedTuple):
    """What is kept of a frame, to learn from once it is known where the person looked."""

    features: Floats
    normalized_from_camera: Floats
    origin_camera_mm: Floats


class Predictor:
    """For one participant's stream of frames on one device. It follows the face, so it is not thread-safe.

    `described` stands in for the study's description of the device.
    """

    def __init__(
        self,
        run: Run,
        *,
        participant: str | None = None,
        device: str | None = None,
        described: Device | None = None,
        fixed_effects: bool = False,
    ) -> None:
        run.require_normalization()
        self.who = run.who(participant, device)
        estimator = run.estimator(self.who)
        self.device = run.device(self.who, described)
        self.screen = self.device.screen_geometry()
        self.readout, self._features, self._fixed_effects = estimator.readout, estimator.features, fixed_effects
        if self._features.spec.backbone != "compact":
            _ = self._features.network  # torchvision must be loaded before any window is; see training/optimizer.py
        self.face: Face | None = None
        self.sighting: Sighting | None = None
        """This and `face` are of the last frame."""
        self._normalization, self._landmarker = run.info.build.normalization, open_landmarker(run.info.build.landmarks)
        self._one_thread = OneThread("blas")
        self._lens: Intrinsics | None = None
        self._openness: deque[float] = deque(maxlen=OPENNESS_FRAMES)

    def predict(self, frame_bgr: Image, time_ns: int | None = None, frame: int | str = 0) -> Gaze:
        """`frame_bgr` is (height, width, 3) uint8, as the camera gives it. `time_ns` and `frame` are only passed on."""
        if not isinstance(frame_bgr, np.ndarray) or frame_bgr.dtype != np.uint8 or frame_bgr.shape[2:] != (3,):
            raise GazekitError("A frame must be a uint8 array of shape (height, width, 3), in OpenCV's BGR order.")
        lens = self.lens_for((frame_bgr.shape[1], frame_bgr.shape[0]))
        with self._one_thread():  # on work this small, more threads only spin
            return self._predict(frame_bgr, lens, Gaze(frame, time_ns))

    def lens_for(self, size_px: tuple[int, int]) -> Intrinsics:
        """Refuses frames of another shape than the device's camera."""
        if self._lens is None or self._lens.size_px != size_px:
            self._lens = self.device.intrinsics(size_px)
            self._landmarker.follow(None)
        return self._lens

    def _predict(self, frame_bgr: Image, lens: Intrinsics, gaze: Gaze) -> Gaze:
        frame_bgr = cv2.flip(frame_bgr, 1) if self.device.camera.mirrored else frame_bgr
        self.face, self.sighting = self._landmarker.find(frame_bgr), None
        if self.face is None:
            return gaze._replace(status="no_face")
        self._openness.append(self.face.openness)
        usual = statistics.median(self._openness)
        closed = max(CLOSED_OPENNESS, BLINK_SHARE * usual)
        if self.face.openness <= closed:
            return gaze._replace(status="blink")

        self.sighting = features, normalized_from_camera, origin_camera_mm = self._sight(frame_bgr, self.face, lens)
        pitch_yaw_rad = self.readout(features, None if self._fixed_effects else self.who).astype(np.float64)
        point_px = self.screen.intersect_px(origin_camera_mm, gaze_in_camera(normalized_from_camera, pitch_yaw_rad))
        if np.isnan(point_px[0]):
            return gaze._replace(status="looking_away")
        (x_px, y_px), (pitch_rad, yaw_rad) = point_px.tolist(), pitch_yaw_rad.tolist()
        confidence = self.face.confidence * min(1, (self.face.openness - closed) / max(0.85 * usual - closed, 0.01))
        return Gaze(gaze.frame, gaze.time_ns, x_px, y_px, pitch_rad, yaw_rad, "ok", confidence, x_px, y_px)

    def _sight(self, frame_bgr: Image, face: Face, lens: Intrinsics) -> Sighting:
        spec = self._features.spec.inputs
        seen = normalize(frame_bgr, face, fit_head_pose(face, lens), lens, self._normalization, spec.kind == "face")
        views = spec.views([seen.left_eye, seen.right_eye] if seen.face is None else [seen.face])
        inputs = Inputs.of([views], seen.head_pitch_yaw_rad[None], [spec.halves(seen.landmarks)])
        features = self._features(inputs, None if self._fixed_effects else self.who.device)[0]
        return Sighting(features, seen.normalized_from_camera, seen.origin_camera_mm)
