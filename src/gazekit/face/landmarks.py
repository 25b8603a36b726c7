"""What a landmarker finds in a frame, whichever one it is."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from gazekit.geometry.arrays import Floats, Image


@dataclass(frozen=True, eq=False)
class Face:
    """Points in a frame. Pairs are ordered as an unmirrored image shows them: the person's right, then their left."""

    rigid_px: Floats
    """(12, 2): the points of `Pipeline.face_model_mm`, which begin with the four eye corners."""
    eyelids_px: Floats
    """(2, N, 2): each eye's outline, both from the outer corner, so that one mirrors the other."""
    irises_px: Floats
    """(2, M, 2): each iris's centre, then points on its rim. M is 0 for a landmarker that finds none."""
    centre_px: Floats
    size_px: float
    """About the face's height."""
    openness: tuple[float, float]
    """For each eye, the gap between its lids over its width: near 0.3 when open."""
    confidence: float = 1.0
    sides_px: Floats = field(default_factory=lambda: np.empty((2, 0, 3)))
    """(2, K, 3): points on one half of the face and their twins on the other, with depth on the same scale. Each
    half begins with its eye's outer and inner corner."""

    @property
    def eye_centres_px(self) -> Floats:
        """(2, 2): the middle between each eye's corners."""
        return (self.rigid_px[0:4:2] + self.rigid_px[1:4:2]) / 2

    @property
    def rough_corners_px(self) -> Floats:
        """(2, 2, 2): each eye's corners in the order of `rigid_px`, as the whole face places them.

        They are less exact than those, but stay in place when the eye is covered.
        """
        return self.sides_px[[[0, 0], [1, 1]], [[0, 1], [1, 0]], :2]


class Landmarker(Protocol):
    passed_over: list[Face] | None
    """The other faces in the frame that `find` last saw, if it had to search all of it."""

    def find(self, frame_bgr: Image) -> Face | None:
        """The face that is being followed, or else the largest one, which is followed from then on."""

    def find_all(self, frame_bgr: Image) -> list[Face]:
        """Every face, the largest first. This leaves the followed face as it is."""

    def find_near(self, frame_bgr: Image, face: Face) -> Face | None:
        """The face around the place of one from another frame. This too leaves the followed face as it is."""

    def follow(self, face: Face | None) -> None:
        """Sets where `find` looks first. None forgets the face."""
