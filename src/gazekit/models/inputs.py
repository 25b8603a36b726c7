"""What a model is shown.

A face's two eyes are two views of one gaze. With the right eye mirrored they look alike, so one function serves both,
and the answer is the mean of the two with the mirrored yaw negated. That doubles the data, and cancels most of what
a light from one side does to the eyes. A lone patch, or a face image, is a single view. An eye that was not
seen keeps its place, with no share in the answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from gazekit.choices import InputKind
from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Floats, Image, Mask
from gazekit.storage import Settings

VIEW_SIGNS = np.array([[1, 1], [1, -1]], np.float32)
"""For each view, what its pitch and yaw are multiplied by."""
FACE_MEAN_RGB, FACE_DEVIATION_RGB = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)
"""ImageNet's, by which networks get faces standardized."""


class Preprocessing(Settings):
    """From stored images and angles to what a model computes on. Each fit keeps its own, so the defaults may change."""

    max_patch_area_px: int = 48 * 64
    """Larger patches are shrunk to this."""
    dark_level: float = 10
    """Added before the logarithm, so that noise in the shadows is not amplified."""
    light_sigma_px: float = 4
    """Changes of brightness that are wider than this count as light."""
    edge_sigma_px: float = 1.1
    window_sigma: float = 0.3
    """As a share of the patch: the eye counts for more than the rims and skin around it."""
    angle_scale: float = 8
    """Networks take and give angles as radians times this, which is near 1 for a usual screen."""
    device_layer_share: float = 0.1
    """A device's layer is the shared one plus this share of its own weights, which therefore learn more slowly."""


class InputSpec(Settings):
    kind: InputKind
    size_px: tuple[int, int]
    """Width and height of the stored images."""
    landmarks: int = 0
    """Values for each view."""
    preprocessing: Preprocessing = Preprocessing()

    @property
    def shown_px(self) -> tuple[int, int]:
        width, height = self.size_px
        area_px = self.preprocessing.max_patch_area_px
        scale = min(1, (area_px / (width * height)) ** 0.5) if self.kind == "eyes" else 1
        return max(1, round(width * scale)), max(1, round(height * scale))

    def views(self, images: Sequence[Image]) -> Image:
        """(V, height, width) from the left eye and perhaps the right, or (1, height, width, 3) from a face."""
        if (size_px := images[0].shape[1::-1]) != self.size_px:
            raise GazekitError(
                f"The model takes {self.kind} of {self.size_px[0]}×{self.size_px[1]} px, but these are "
                f"{size_px[0]}×{size_px[1]}. Train it on samples of one normalization, the same as its input's."
            )
        if self.kind == "face":
            return images[0][None]
        eyes = [cv2.cvtColor(eye, cv2.COLOR_BGR2GRAY) if eye.ndim == 3 else eye for eye in images]
        if self.shown_px != self.size_px:
            eyes = [cv2.resize(eye, self.shown_px, interpolation=cv2.INTER_AREA) for eye in eyes]
        return np.array([eye[:, ::-1] if mirrored else eye for mirrored, eye in enumerate(eyes)])

    def halves(self, landmarks: Floats | None) -> Floats:
        """(2, `self.landmarks`): the left side's, then the right's."""
        if not self.landmarks:
            return np.empty((2, 0), np.float32)
        if landmarks is None or len(landmarks) != 2 * self.landmarks:
            raise GazekitError(
                "The model was trained on camera frames, with their landmarks, and these samples have none or another "
                "landmarker's. Train a run on samples like these."
            )
        return landmarks.reshape(2, -1)[::-1]


@dataclass(frozen=True, eq=False)
class Inputs:
    """N samples of V views each."""

    images: Image
    """(N, V, height, width) or (N, 1, height, width, 3)."""
    head_rad: Floats
    """(N, V, 2), as each view shows it."""
    landmarks: Floats
    """(N, V, M)."""
    shares: Floats
    """(N, V), summing to 1 for each sample. A view that only pads the batch, or was not seen, has none."""

    @classmethod
    def of(
        cls, views: Sequence[Image], head_pitch_yaw_rad: Floats, halves: Sequence[Floats], seen: Mask | None = None
    ) -> "Inputs":
        """From what `InputSpec.views` and `InputSpec.halves` give for each sample.

        `seen` is (N, 2), for the left eye and the right. What stands in the place of one that was not seen is ignored.
        """
        count = max(map(len, views))
        counted = np.array([(True, len(each) == 2) for each in views])
        counted = (counted if seen is None else counted & seen)[:, :count]
        images = np.array([each if len(each) == count else each.repeat(count, axis=0) for each in views])
        landmarks = np.array(halves, np.float32)[:, :count]
        if not counted.all():
            for values in (images, landmarks):
                values[~counted] = values[:, ::-1][~counted]
        return cls(
            images=images,
            head_rad=head_pitch_yaw_rad.astype(np.float32)[:, None] * VIEW_SIGNS[:count],
            landmarks=landmarks,
            shares=(counted / counted.sum(axis=1, keepdims=True)).astype(np.float32),
        )

    def __len__(self) -> int:
        return len(self.images)

    @property
    def flat_images(self) -> Image:
        """(N V, ...): each view as a sample of its own."""
        return self.images.reshape(-1, *self.images.shape[2:])

    def mean(self, of_views: Floats) -> Floats:
        """(N, V, k) values to (N, k), over the views that were seen."""
        return np.asarray((self.shares[..., None] * of_views).sum(axis=1))

    def combine(self, of_views: Floats) -> Floats:
        """(N V, q) values of single views to (N, 2, q): those that tell pitch, and those that tell yaw."""
        count, views = self.shares.shape
        return (self.shares[:, None] * VIEW_SIGNS[:views].T) @ of_views.reshape(count, views, of_views.shape[-1])
