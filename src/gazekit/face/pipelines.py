"""Each revision of the way from a frame to a normalized face. A run goes on using the one that it was trained with.

To change what the pipeline gives, add a field here and a revision.
"""

from dataclasses import dataclass

import numpy as np

from gazekit.geometry.arrays import Floats, Ints

# Rounded adult means of the usual anthropometric distances: 90 mm between the outer eye corners and 33 between the
# inner, a nose 52 long, 34 wide and standing out by 19, and a mouth 52 wide. A head that faces the camera has the
# camera's axes, and the origin is the mean of the four eye corners.
FACE_MODEL_MM = np.array(
    [
        [-45.0, 0, 4],  # outer corner of the person's right eye
        [-16.5, 0, -4],  # its inner corner
        [16.5, 0, -4],  # inner corner of the left eye
        [45.0, 0, 4],  # its outer corner
        [0, -6, -17],  # root of the nose
        [0, 31, -38],  # tip of the nose
        [0, 46, -22],  # under the nose
        [-17, 38, -11],  # wings of the nose
        [17, 38, -11],
        [-26, 68, -7],  # corners of the mouth
        [26, 68, -7],
        [0, 60, -23],  # top of the upper lip
    ]
)
_MIDLINE = [10, 151, 9, 8, 168, 6, 197, 5, 4, 1, 2, 0]
_RIGHT = [33, 133, 129, 98, 64, 48, 234, 127, 93, 162, 21, 54, 103, 67, 116, 118, 50, 205, 143, 226, 188, 132]
_LEFT = [263, 362, 358, 327, 294, 278, 454, 356, 323, 389, 251, 284, 332, 297, 345, 347, 280, 425, 372, 446, 412, 361]


@dataclass(frozen=True, eq=False)
class Pipeline:
    face_model_mm: Floats
    """(12, 3): the generic face that gives the head's pose."""
    mesh_sides: Ints
    """(2, K): vertices of the face mesh that speech hardly moves, and their mirror twins. They become `landmarks`."""
    shape_radius: float
    """The RMS radius to which those are scaled, which sets their weight beside the eyes' landmarks."""
    max_supersampling: int
    red_only: bool
    """The face models and the eye patches get the red channel alone. Lens coatings and screens mirror mostly blue and
    green, and a brown iris stands out from its pupil best in red."""
    eye_points_from_mesh: bool
    """Eyelid and iris points are measured from the face mesh's eye corners, which don't move with the gaze."""
    mesh_reach: float
    """A face that has moved by less than this share of the mesh's square is followed without the detector."""


_SIDES = np.array([_RIGHT + _MIDLINE, _LEFT + _MIDLINE])
PIPELINES = {
    1: Pipeline(FACE_MODEL_MM, _SIDES, 10, 4, red_only=False, eye_points_from_mesh=False, mesh_reach=0.04),
    2: Pipeline(FACE_MODEL_MM, _SIDES, 3.5, 4, red_only=True, eye_points_from_mesh=True, mesh_reach=0.04),
    3: Pipeline(FACE_MODEL_MM, _SIDES, 3.5, 4, red_only=True, eye_points_from_mesh=True, mesh_reach=0.15),
}
NEWEST_PIPELINE = PIPELINES[max(PIPELINES)]
