"""Directions as unit vectors and as (pitch, yaw). (0, 0) looks into the camera; pitch is positive upwards."""

import numpy as np

from gazekit.geometry.arrays import Floats


def unit(vectors: Floats) -> Floats:
    """(..., 3) vectors scaled to length one."""
    scaled: Floats = vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True))
    return scaled


def pitch_yaw_from_vector(vectors: Floats) -> Floats:
    """(..., 3) directions of any length to (..., 2) radians: pitch = asin(-y), yaw = atan2(-x, -z)."""
    x, y, z = vectors[..., 0], vectors[..., 1], vectors[..., 2]
    pitch_yaw_rad = np.empty((*x.shape, 2))
    pitch_yaw_rad[..., 0], pitch_yaw_rad[..., 1] = np.arctan2(-y, np.hypot(x, z)), np.arctan2(-x, -z)
    return pitch_yaw_rad


def vector_from_pitch_yaw(pitch_yaw_rad: Floats) -> Floats:
    """(..., 2) radians to (..., 3) unit vectors."""
    cos, sin, vectors = np.cos(pitch_yaw_rad), np.sin(pitch_yaw_rad), np.empty((*pitch_yaw_rad.shape[:-1], 3))
    vectors[..., 0], vectors[..., 1], vectors[..., 2] = (
        cos[..., 0] * sin[..., 1],
        sin[..., 0],
        cos[..., 0] * cos[..., 1],
    )
    return -vectors


def angle_between_deg(a: Floats, b: Floats) -> Floats:
    """The angle between (..., 3) vectors of any length. Unlike acos, this stays exact near zero."""
    angle_deg: Floats = np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), (a * b).sum(-1)))
    return angle_deg
