"""The array types of the whole package."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Image = NDArray[Any]
"""uint8, (height, width) or (height, width, 3) in OpenCV's BGR order."""
