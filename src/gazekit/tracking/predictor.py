"""From a frame to a point: the face pipeline, then the model, then the screen."""

import copy
import math
from datetime import UTC, datetime
from functools import partial
from typing import Any, Self

import cv2
import numpy as np

from gazekit.calibration.looks import Observation
from gazekit.errors import GazekitError
from gazekit.face.landmarks import Face
from gazekit.face.normalization import NormalizedFace, gaze_in_camera
from gazekit.face.stream import FaceStream
from gazekit.face.visibility.people import People
from gazekit.geometry.arrays import Floats, Image
from gazekit.geometry.camera import Intrinsics
from gazekit.models.estimator import Estimator
from gazekit.models.features import Features
from gazekit.models.inputs import Inputs
from gazekit.models.uncertainty import confidence
from gazekit.parallel import OneThread
from gazekit.recording.devices.device import Device
from gazekit.runs import sitting
from gazekit.runs.devices import device_for
from gazekit.runs.run import Run
from gazekit.tracking.advice import Adviser
from gazekit.tracking.gaze import Gaze
from gazekit.tracking.lone_eye import LoneEye


class Predictor:
    """For one participant's stream of frames on one device. It follows the face, so it is not thread-safe.

    `described` stands in for the study's description of the device, and `mirrored` for what is known of its camera.
    With `stills`, each frame stands for a moment of its own, as in a session, so that even one repeat is `frozen`.
    """

    def __init__(
        self,
        run: Run,
        *,
        participant: str | None = None,
        device: str | None = None,
        described: Device | None = None,
        mirrored: bool | None = None,
        fixed_effects: bool = False,
        stills: bool = False,
    ) -> None:
        self.run, self.grouping = run, run.grouping(participant, device)
        self._fixed_effects, self._stills = fixed_effects, stills
        self.estimator = run.estimator(self.grouping)
        self.device = device_for(run, self.grouping, described, mirrored)
        self.screen = self.device.screen_geometry()
        self._set_up()
        self._begin()

    def _begin(self, people: People | None = None) -> None:
        self.face: Face | None = None
        self.eyes_seen = (False, False)
        """The person's right eye, then their left."""
        self.observation: Observation | None = None
        """This, `face` and `eyes_seen` are of the last frame."""
        self.advice: str | None = None
        """What the person could change, where the latest frames have been hard to read."""
        self.faces = FaceStream(self.run.info.build.landmarks, self.run.info.build.normalization, self._stills, people)
        self._one_thread = OneThread("blas")
        self._lens: Intrinsics | None = None

    def predict(self, frame_bgr: Image, time_ns: int | None = None, frame: int | str = 0) -> Gaze:
        """`frame_bgr` is (height, width, 3) uint8, as the camera gives it. `frame` is only passed on.

        A picture that stands still is `frozen` after 0.4 s of `time_ns`, or without that after 30 repeats.
        """
        if not isinstance(frame_bgr, np.ndarray) or frame_bgr.dtype != np.uint8 or frame_bgr.shape[2:] != (3,):
            raise GazekitError("A frame must be a uint8 array of shape (height, width, 3), in OpenCV's BGR order.")
        lens = self.lens_for((frame_bgr.shape[1], frame_bgr.shape[0]))
        with self._one_thread():  # on work this small, more threads only spin
            return self._predict(frame_bgr, lens, Gaze(frame, time_ns))

    def use(self, estimator: Estimator) -> None:
        """In place of the run's. It must take the same normalization."""
        self.estimator = estimator
        if estimator.features is not self._features:
            self._set_up()

    def _set_up(self) -> None:
        self._features: Features = self.estimator.features
        if self._features.has_network:
            self._features.forward(None)  # torchvision must be loaded before any window is; see training/optimizer.py
        self._adviser = Adviser(self.estimator.uncertainty)
        features = partial(self._features, device=None if self._fixed_effects else self.grouping.device)
        self._lone_eye = LoneEye(self.run, self.grouping, self._features.spec.inputs, features)

    def for_stretch(self, people: People | None = None) -> Self:
        """One with the same model and device that has seen no frame. `people` are those of the stretches before."""
        fresh = copy.copy(self)
        fresh._set_up()
        fresh._begin(people)
        return fresh

    def __getstate__(self) -> dict[str, Any]:
        """A copy, as a worker gets it, has no stream. It serves for `for_stretch`."""
        kept = ("run", "grouping", "device", "screen", "estimator", "_fixed_effects", "_stills")
        return {name: getattr(self, name) for name in kept}

    def drop_session(self) -> None:
        self.use(self.estimator.without_session(self.grouping))

    def drop_stale_session(self) -> None:
        """For live frames: what `adapt` corrected for another day's session would make today's worse."""
        if not sitting.has_moment(self.run, datetime.now(UTC)):
            self.drop_session()

    def lens_for(self, size_px: tuple[int, int]) -> Intrinsics:
        """Refuses frames of another shape than the device's camera."""
        if self._lens is None or self._lens.size_px != size_px:
            self._lens = self.device.intrinsics(size_px)
        return self._lens

    def _predict(self, frame_bgr: Image, lens: Intrinsics, gaze: Gaze) -> Gaze:
        frame_bgr = cv2.flip(frame_bgr, 1) if self.device.camera.mirrored else frame_bgr
        checked, normalized = self.faces(frame_bgr, lens, gaze.time_ns, self._features.spec.inputs.kind == "face")
        self.face, self.eyes_seen, self.observation = checked.face, checked.seen, None
        if normalized is None:
            return gaze._replace(status=checked.status)
        self.observation = self._observe(normalized, lens)
        if self.observation is None:
            return gaze._replace(status="eyes_covered")
        features, normalized_from_camera, origin_camera_mm = self.observation
        whose = None if self._fixed_effects else self.grouping
        pitch_yaw_rad = self.estimator.readout(features, whose).astype(np.float64)
        point_px = self.screen.intersect_px(origin_camera_mm, gaze_in_camera(normalized_from_camera, pitch_yaw_rad))
        if np.isnan(point_px[0]):
            return gaze._replace(status="looking_away")
        (x_px, y_px), (pitch_rad, yaw_rad) = point_px.tolist(), pitch_yaw_rad.tolist()
        error_deg = self._error_deg(features, checked.confidence)
        return Gaze(*gaze[:2], x_px, y_px, pitch_rad, yaw_rad, "ok", confidence(error_deg), x_px, y_px, error_deg)

    def _error_deg(self, features: Floats, visibility: float) -> float:
        """Two eyes average their errors. A model that can't tell how well it reads them goes by their `visibility`."""
        if self.estimator.uncertainty.novelty_scale is not None:
            visibility = sum(self.eyes_seen) / 2
        return float(self.estimator.error_deg(features, self.grouping)) / math.sqrt(max(visibility, 0.1))

    def _observe(self, seen: NormalizedFace, lens: Intrinsics) -> Observation | None:
        """None where one eye is hidden, and the model can't do without it."""
        spec = self._features.spec.inputs
        views = spec.views([seen.left_eye, seen.right_eye] if seen.face is None else [seen.face])
        halves, shown = spec.halves(seen.landmarks), np.array([self.eyes_seen[::-1]])
        inputs = Inputs.of([views], seen.head_pitch_yaw_rad[None], [halves], shown)
        if (features := self._lone_eye.features(inputs)) is None:
            return None
        px_per_mm = lens.matrix[0, 0] / math.hypot(*seen.origin_camera_mm)
        self.advice = self._adviser(features, seen.left_eye if self.eyes_seen[1] else seen.right_eye, px_per_mm)
        return Observation(features, seen.normalized_from_camera, seen.origin_camera_mm)
