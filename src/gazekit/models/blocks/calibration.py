"""What the default model's regression reads of the eyes, less its mean over the calibration."""

import numpy as np

from gazekit.geometry.arrays import Floats
from gazekit.models.descriptors import edges, eye_window, pixels
from gazekit.models.features import Features
from gazekit.models.inputs import VIEW_SIGNS, Inputs

NETWORK, HEAD, SPREAD, APART = range(1, 5)
"""The columns that come first, after the constant. The last two only tell how sure the answer is."""


def calibration_parts(features: Features, inputs: Inputs) -> dict[str, Floats]:
    """Each is (N, 2, k). Without a pretrained network, its parts are zero or empty."""
    eyes, preprocessing, (count, views) = inputs.flat_images, features.spec.inputs.preprocessing, inputs.shares.shape
    hidden: Floats = np.zeros((len(eyes), 0), np.float32)
    gaze_rad: Floats = np.zeros((len(eyes), 2), np.float32)
    log_spread = gaze_rad
    if frozen := features.frozen:
        hidden, gaze_rad = frozen.run_network(inputs, None)
        log_spread = hidden @ frozen.tensors["spread.weight"].T + frozen.tensors["spread.bias"]
    of_views_rad = gaze_rad.reshape(count, views, 2) * VIEW_SIGNS[:views]
    angles = {
        "network": inputs.mean(of_views_rad),
        "head": inputs.head_rad[:, 0],
        "spread": inputs.mean(log_spread.reshape(count, views, 2)),
        "apart": (of_views_rad[:, 0] - of_views_rad[:, -1]) * inputs.shares.all(axis=1, keepdims=True),
    }
    of_eyes = {
        "edges": eye_window(edges(eyes, preprocessing), eyes, preprocessing, coarser=2),
        "pixels": eye_window(pixels(eyes, preprocessing), eyes, preprocessing),
        "landmarks": inputs.landmarks.reshape(len(eyes), -1),
        "hidden": hidden[:, :-2],
    }
    return {name: values[..., None] for name, values in angles.items()} | {
        name: inputs.combine(values) for name, values in of_eyes.items()
    }


def calibration_widths(features: Features) -> dict[str, int]:
    """Of each part, with the constant first."""
    spec = features.spec.inputs
    blank = Inputs.of([np.zeros((2, *spec.shown_px[::-1]), np.uint8)], np.zeros((1, 2)), [spec.halves(None)])
    return {"offset": 1} | {name: part.shape[2] for name, part in calibration_parts(features, blank).items()}


def calibration(features: Features, inputs: Inputs, device: str | None) -> Floats:
    parts = calibration_parts(features, inputs)
    return np.asarray(np.concatenate(list(parts.values()), axis=2) - features.tensors["calibration.centre"])


FEATURE_BLOCK = calibration
