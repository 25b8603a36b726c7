"""Features that take no network."""

import numpy as np

from gazekit.batching import chunks, evenly
from gazekit.models.descriptors import pixels_and_head
from gazekit.models.features import Features, FeatureSpec
from gazekit.samples.loading import Samples

BASIS_ROWS = 4000
FOURIER_COMPONENTS = 50
FOURIER_FREQUENCY = 0.8
"""In radians for the whole spread of the pixels, and the same for that of the head's angles."""
FOURIER_NORM = 4
"""Of all together. It is near that of a hidden layer, since EM starts with one variance for every slope."""

COMPONENTS = 100
"""Of the MeNets paper's baselines."""


def principal_components(samples: Samples, most: int) -> Features:
    """The pixels' principal components, and beside them the head's two angles, as strong as the first of those."""
    values = np.concatenate(
        [
            pixels_and_head(samples.inputs(rows), samples.spec.preprocessing)
            for rows in chunks(evenly(len(samples), BASIS_ROWS))
        ]
    )
    centre = values.mean(axis=0)
    centred = (values - centre).transpose(1, 0, 2)
    variances, vectors = np.linalg.eigh(centred[..., :-2].transpose(0, 2, 1) @ centred[..., :-2] / len(values))
    count = min(most, variances.shape[1], max(1, len(values) // 4))
    basis = np.zeros((2, values.shape[2], count + 2), np.float32)
    basis[:, :-2, :count] = vectors[..., -count:] / np.sqrt(variances[:, -1:, None] + 1e-6)
    basis[:, -2:, count:] = np.eye(2) / (values[..., -2:].std() + 1e-3)
    spec = FeatureSpec(inputs=samples.spec, blocks=("components",))
    return Features(spec, {"components.centre": centre, "components.basis": basis})


def random_fourier_features(samples: Samples, count: int, seed: int) -> Features:
    """Random Fourier features (Rahimi and Recht 2007). A sum of them is any smooth function of pixels and head."""
    components = principal_components(samples, FOURIER_COMPONENTS)
    values = components(samples.inputs(evenly(len(samples), BASIS_ROWS // 4)), None)[..., 1:]
    variances = values.var(axis=0).mean(axis=0) + 1e-6
    of_parts = np.repeat([variances[:-2].sum(), variances[-2:].sum()], [len(variances) - 2, 2])
    frequencies = np.random.default_rng(seed).normal(size=(len(variances), count // 2)) / np.sqrt(of_parts)[:, None]
    tensors = {
        "waves.frequencies": (FOURIER_FREQUENCY * frequencies).astype(np.float32),
        "waves.height": np.array(FOURIER_NORM / np.sqrt(count / 2), np.float32),
    }
    return Features(components.spec.model_copy(update={"blocks": ("waves",)}), components.tensors | tensors)
