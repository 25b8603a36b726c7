"""Left and right eye patches of a public data set as one kind of sample, as in the MeNets paper."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazekit.geometry.angles import pitch_yaw_from_vector
from gazekit.geometry.arrays import Floats, Image
from gazekit.recording.importing.patches import patches_files

NORMALIZED_DISTANCE_MM = 600
"""Of the virtual camera in MPIIGaze and UT Multiview."""


class Eye(NamedTuple):
    """N patches of one eye, with directions in the normalized camera's frame."""

    images: Image
    gaze: Floats
    head_rvec: Floats


def unscaled(gaze: Floats, distance_mm: Floats) -> Floats:
    """R g from the S R g of Sugano et al. (2014), whose S multiplies z by the normalized distance over the real one."""
    return np.column_stack([gaze[:, :2], gaze[:, 2] * distance_mm / NORMALIZED_DISTANCE_MM])


def eye_pair_files(pairs: Sequence[tuple[Eye, Eye]]) -> dict[str, Path | bytes]:
    """The files of a session in which each left eye is followed by its right one, mirrored, with its yaws negated."""
    images, gaze_rad, head_rad = [], [], []
    for left, right in pairs:
        images.append(_alternate(left.images, right.images[:, :, ::-1]))
        gaze_rad.append(_alternate(pitch_yaw_from_vector(left.gaze), pitch_yaw_from_vector(right.gaze) * [1, -1]))
        head_rad.append(_alternate(_head_rad(left), _head_rad(right) * [1, -1]))
    return patches_files(np.concatenate(images), np.concatenate(gaze_rad), np.concatenate(head_rad))


def _head_rad(eye: Eye) -> Floats:
    from scipy.spatial.transform import Rotation

    return pitch_yaw_from_vector(-Rotation.from_rotvec(eye.head_rvec).as_matrix()[:, :, 2])


def _alternate(left: Image, right: Image) -> Image:
    return np.stack([left, right], axis=1).reshape(-1, *left.shape[1:])
