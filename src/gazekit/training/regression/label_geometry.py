"""How each device's labels are off: a wrong camera place shifts them, and a wrong lens or screen size scales them.

The reference is the compact network as pretrained, which the camera's angle misleads less than the wide one. Light and
blur make it differ between devices too, so only what exceeds that is taken for a fault of the description.
"""

import numpy as np

from gazekit.geometry.arrays import Floats, Ints
from gazekit.models.regression import tukey_weights

USUAL_OFFSET_RAD, USUAL_SCALE_ERROR = np.radians(2.3), 0.07
"""How much rightly described devices seem to differ."""
SAMPLE_SCALE_ERROR = 0.6
"""And more where they have few samples: this, over the square root of their number."""
MIN_SAMPLES = 6


def label_corrections(
    reference_rad: Floats, labels_rad: Floats, weights: Floats, devices: Ints
) -> tuple[Floats, Floats]:
    """Each device's gain and offsets, where label = gain × gaze + offset. What all share is the person's own."""
    count = devices.max() + 1
    gains, offsets_rad, known = np.ones(count), np.zeros((count, 2)), np.bincount(devices) >= MIN_SAMPLES
    if known.sum() < 2:
        return gains, offsets_rad
    rows = [devices == device for device in np.flatnonzero(known)]
    fits = (_line(reference_rad[own], labels_rad[own], weights[own]) for own in rows)
    slopes, mean_references_rad, mean_labels_rad = map(np.array, zip(*fits, strict=True))
    common = np.exp(np.median(np.log(slopes)))
    usual = np.hypot(USUAL_SCALE_ERROR, SAMPLE_SCALE_ERROR / np.sqrt(np.bincount(devices)[known, None]))
    gains[known] = np.exp(_beyond(np.log(slopes / common)[:, None], usual))[:, 0]
    apart_rad = mean_labels_rad / gains[known, None] - common * mean_references_rad
    offsets_rad[known] = gains[known, None] * _beyond(apart_rad - np.median(apart_rad, axis=0), USUAL_OFFSET_RAD)
    return gains, offsets_rad


def _line(reference_rad: Floats, labels_rad: Floats, weights: Floats) -> tuple[float, Floats, Floats]:
    """One slope for pitch and yaw, and the two means, without wild labels. The reference is the noisier of the two."""
    trusted = weights
    for _ in range(3):
        means = [np.average(values, axis=0, weights=trusted) for values in (reference_rad, labels_rad)]
        reference, labels = reference_rad - means[0], labels_rad - means[1]
        inverse = np.clip(
            (trusted @ (reference * labels).sum(axis=1) + 1e-4) / (trusted @ (labels**2).sum(axis=1) + 1e-4), 0.3, 3
        )
        sizes_rad = np.linalg.norm(reference - inverse * labels, axis=1)
        trusted = weights * tukey_weights(sizes_rad, np.median(sizes_rad) / 2 + 1e-3) + 1e-9
    return float(1 / inverse), means[0], means[1]


def _beyond(differences: Floats, usual: Floats | float) -> Floats:
    """Nothing of a row that is no longer than `usual`, and nearly all of a far longer one."""
    return np.asarray(differences * np.maximum(1 - usual**2 / ((differences**2).sum(axis=1, keepdims=True) + 1e-12), 0))
